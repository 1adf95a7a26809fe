"""The task with a known kernel as a script that needs only public names."""

from collections.abc import Sequence

from hdgp_core.lesson.inspection import COPY_COLUMN, IRRELEVANT_LENGTHSCALE, NOISE, NOISE_COLUMN


def known_task_snippet(rows: int, inputs: int, seed: int, extras: Sequence[str]) -> str:
    columns = {NOISE_COLUMN: f"np.random.default_rng([1, {seed}]).normal(size=n)", COPY_COLUMN: "y"}
    appended = f"""
        extras = [{", ".join(columns[extra] for extra in extras)}]
        X = np.column_stack([X, *(column / column.std() for column in extras)])
        print(hd.fit(X, y, "ahgp", **as_it_is).lengthscales)"""
    return f"""
        import numpy as np
        import hdgp_core as hd

        n, d, rng = {rows}, {inputs}, np.random.default_rng({seed})
        ell = d**0.5 * np.exp(rng.normal([0.4, -1.0], 0.4, (d, 2)))  # a broad and a fine component
        ell[d - d // 3 :] = {IRRELEVANT_LENGTHSCALE}
        fine = rng.uniform(0.02, 0.5 / d**0.5, d)  # the fine one's weight
        X = rng.random((n, d))
        X = (X - X.mean(0)) / X.std(0)
        bells = np.exp(-0.5 * ((X[:, None] - X)[..., None] / ell) ** 2)
        K = ((1 - fine) * bells[..., 0] + fine * bells[..., 1]).prod(-1)
        y = np.linalg.cholesky(K + {NOISE} * np.eye(n)) @ rng.normal(size=n)

        as_it_is = dict(scale="linear", keep="all")  # no log scale, and no row set aside
        print(hd.fit(X, y, "ahgp", **as_it_is).lengthscales){appended if extras else ""}
        """
