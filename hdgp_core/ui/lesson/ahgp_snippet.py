"""The tasks of Inside AHGP as scripts that need only public names."""

from collections.abc import Sequence

from hdgp_core.lesson.inspection import COPY_COLUMN, IRRELEVANT_LENGTHSCALE, NOISE, NOISE_COLUMN
from hdgp_core.lesson.period_finding import ROWS, SLOPE


def known_task_snippet(rows: int, inputs: int, seed: int, extras: Sequence[str]) -> str:
    columns = {NOISE_COLUMN: f"np.random.default_rng([1, {seed}]).normal(size=n)", COPY_COLUMN: "y"}
    appended = f"""
        extras = [{", ".join(columns[extra] for extra in extras)}]
        X = np.column_stack([X, *(column / column.std() for column in extras)])
        print(hd.fit(X, y, "ahgp", **unchanged).lengthscales)"""
    return f"""
        import numpy as np
        import hdgp_core as hd

        n, d, rng = {rows}, {inputs}, np.random.default_rng({seed})
        ell = d**0.5 * np.exp(rng.normal([0.4, -1.0], 0.4, (d, 2)))  # a broad and a fine component
        ell[d - d // 3 :] = {IRRELEVANT_LENGTHSCALE}
        fine = rng.uniform(0.02, 0.5 / d**0.5, d)  # the fine one's weight
        X = rng.random((n, d))
        X = (X - X.mean(0)) / X.std(0)
        se = np.exp(-0.5 * ((X[:, None] - X)[..., None] / ell) ** 2)
        K = ((1 - fine) * se[..., 0] + fine * se[..., 1]).prod(-1)
        y = np.linalg.cholesky(K + {NOISE} * np.eye(n)) @ rng.normal(size=n)

        unchanged = dict(scale="linear", keep="all")  # no log scale, and no outlier left out
        print(hd.fit(X, y, "ahgp", **unchanged).lengthscales){appended if extras else ""}
        """


def periodic_snippet(cycles: int, noise: float, seed: int) -> str:
    return f"""
        import numpy as np
        import hdgp_core as hd

        rng = np.random.default_rng({seed})
        X = rng.random(({ROWS}, 2))
        y = np.sin(2 * np.pi * {cycles} * X[:, 0]) + {SLOPE} * X[:, 0]
        y += {noise} * rng.normal(size={ROWS})

        fit = hd.fit(X, y, "ahgp", scale="linear", keep="all")
        means = np.array(fit.hyperparameters["members"][0]["kernel"]["means"])
        print(means[means != 0])  # the spectral means, in cycles per unit
        """
