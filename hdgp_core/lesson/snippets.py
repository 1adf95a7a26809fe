"""Code that gives the numbers on the lesson's pages, from public names alone."""

from collections.abc import Sequence

from hdgp_core.lesson.samples import FEWEST_INPUTS, Points
from hdgp_core.starts import NAMED_STARTS, Start
from hdgp_core.vanishing.bounds import Vanishing
from hdgp_core.vanishing.gradients import KernelStart

TABLE_FILE = "hdgp-inputs.csv"
DRAWS = {
    "Uniform": "X = rng.random(({width}, {rows})).T",
    "Sobol": "X = qmc.Sobol({width}, rng=rng).random({rows})",
    "Latin hypercube": "order, offsets = rng.random(({width}, 2, {rows})).transpose(1, 2, 0)\n"
    "    X = (order.argsort(0) + offsets) / {rows}",
}
DESIGN = """import numpy as np, hdgp_core as hd{imports}

def sample(seed):
    rng = np.random.default_rng(seed)
    {draw}
    return X, hd.problem("hartmann6")(X[:, :6])
"""
TABLE = """import numpy as np, hdgp_core as hd

def sample(seed):
    table = np.loadtxt("{file}", delimiter=",", skiprows=1, encoding="utf-8")
    rows = table[np.random.default_rng(seed).permutation(len(table))[:{rows}]]
    return rows[:, :-1], rows[:, -1]
"""
GRADIENT = """
def log10_gradient(X, y, **options):  # -inf where float64 ends; the page goes on in logarithms
    fit = hd.fit(X, y, "optimized", bounds=[(0, 1)] * X.shape[1], steps=1, **options)
    return np.log10(fit.trace[0].gradient_norm)

samples = [sample(seed) for seed in {seeds}]
for kernel, start in {arms}:
    for d in {dimensions}:
        logs = [log10_gradient(X[:, :d], y, kernel=kernel, start=start) for X, y in samples]
        print(kernel, start, d, 10 ** np.median(logs))
"""
CURVES = """import hdgp_core as hd

dimensions = {dimensions}
kernels, starts = {kernels}, {starts}
measured = hd.gradients(dimensions, kernels, starts, {options})
print(measured)  # the medians; a gradient under 1e-308 prints as 0
figure = measured.plot()  # figure.show() opens it in a browser
"""
DIMENSIONS = """import hdgp_core as hd

start, probabilities = {lengthscale:g}, {probabilities}
for exact in (False, True):
    for kernel in ("se", "matern"):
        options = dict(exact=exact, convention="{event.convention}", xi={event.xi!r})
        print(kernel, *(hd.vanishing_dimension(kernel, start, p, **options) for p in probabilities))
"""


def gradient_snippet(points: Points, arms: Sequence[KernelStart], dimensions: Sequence[int]) -> str:
    """Returns a program that prints each arm's median gradient at those dimensions."""
    if points.table is not None:
        sample = TABLE.format(file=TABLE_FILE, rows=points.rows)
    else:
        width = max(points.dimension, FEWEST_INPUTS)
        draw = DRAWS[points.design].format(width=width, rows=points.rows)
        imports = "\nfrom scipy.stats import qmc" * (points.design == "Sobol")
        sample = DESIGN.format(imports=imports, draw=draw)
    return sample + GRADIENT.format(
        seeds=list(range(points.seed, points.seed + points.seeds)),
        arms=[(arm.kernel, _spelled(arm.start)) for arm in arms],
        dimensions=list(dimensions),
    )


def curves_snippet(points: Points, arms: Sequence[KernelStart], dimensions: Sequence[int]) -> str:
    """Returns a program that measures whole curves, for every kernel from every start.

    `hd.gradients` draws its own points, from seed 0 on. For other points, the program is the
    longer one of `gradient_snippet`, at two of the dimensions.
    """
    if points.table is not None or points.seed:
        middle_and_last = sorted({dimensions[len(dimensions) // 2], dimensions[-1]})
        return gradient_snippet(points, arms, middle_and_last)
    return CURVES.format(
        dimensions=list(dimensions),
        kernels=list(dict.fromkeys(arm.kernel for arm in arms)),
        starts=list(dict.fromkeys(_spelled(arm.start) for arm in arms)),
        options=f"rows={points.rows}, seeds={points.seeds}, design={points.design.lower()!r}",
    )


def dimensions_snippet(event: Vanishing, lengthscale: float, probabilities: Sequence[float]) -> str:
    """Returns a program that prints the table of vanishing dimensions."""
    return DIMENSIONS.format(
        event=event, lengthscale=lengthscale, probabilities=list(probabilities)
    )


def _spelled(start: Start) -> str | float:
    name = next((name for name, named in NAMED_STARTS.items() if named == start), None)
    return name or (f"{start.factor!r}*sqrt_d" if start.grows else start.factor)
