"""The comparison of starts as a script that needs only public names."""

import textwrap

import pandas as pd

from hdgp_core.lesson import tasks
from hdgp_core.tables.encoding import Encoding
from hdgp_core.tables.writing import to_csv
from hdgp_core.ui.lesson.start_comparison import HARTMANN, SCALED, SINE, UNSCALED, ComparisonSetup

ENCODED_FILE = "hdgp-encoded.csv"


def encoded_csv(table: Encoding) -> bytes:
    """The visitor's table as the numbers that the code reads."""
    names = [f"input {k + 1}" for k in range(table.X.shape[1])]
    return to_csv(pd.DataFrame(table.X, columns=names).assign(target=table.y))


def comparison_snippet(setup: ComparisonSetup) -> str:
    arms = "".join(
        f"    dict(kernel={arm.kernel!r}, start={arm.start!r}, optimizer={arm.optimizer!r}, "
        f"prior={arm.prior!r}),\n"
        for arm in setup.entries
    )
    training = """
        for arm in arms:
            fit = hd.fit(X[:n], y[:n], "optimized", bounds=bounds, **arm)
            errors = fit.predict(X[n:])[0] - y[n:]
            test_mse = np.mean(errors**2) / np.mean((y[n:] - y[:n].mean()) ** 2)
            print(f"Test MSE {test_mse:.3g}: {fit.stop_reason}")
        """
    opening = "import numpy as np\nimport hdgp_core as hd\n\n"
    opening += f"rng = np.random.default_rng({setup.seed})"
    data, training = textwrap.dedent(_data(setup)), textwrap.dedent(training)
    return f"{opening}{data}arms = [\n{arms}]{training}"


def _data(setup: ComparisonSetup) -> str:
    """Code that sets X, y, the unit cube's bounds, and n: the first n rows train."""
    count = f"n + {tasks.TEST_ROWS}"
    if setup.data == HARTMANN:
        return f"""
            n, d = {setup.rows}, {setup.dimension}
            X, bounds = rng.random((d, {count})).T, [(0, 1)] * d
            y = hd.problem("hartmann6")(X[:, :6])
            """
    if setup.data == SINE:
        return f"""
            n, bounds = {setup.rows}, [(0, 1)]
            X = rng.random(({count}, 1))
            y = np.sin(2 * np.pi * {tasks.SINE_CYCLES} * X[:, 0])
            y += {tasks.SINE_NOISE} * rng.normal(size=len(X))
            """
    if setup.data in (SCALED, UNSCALED):
        bounds = tasks.UNSCALED_RANGES if setup.data == SCALED else tasks.unit_cube(2)
        return f"""
            n, bounds = {setup.rows}, {bounds.tolist()}
            cube = rng.random(({count}, 2))
            X = cube * {tasks.UNSCALED_RANGES[:, 1].tolist()}
            y = np.sin(5 * cube[:, 0]) + np.cos(4 * cube[:, 1])
            """
    held = tasks.table_test_rows(len(setup.table.y))
    return f"""
        table = np.loadtxt("{ENCODED_FILE}", delimiter=",", skiprows=1, encoding="utf-8")
        table = table[rng.permutation(len(table))[:{setup.rows + held}]]
        X, y, n, bounds = table[:, :-1], table[:, -1], len(table) - {held}, None
        """
