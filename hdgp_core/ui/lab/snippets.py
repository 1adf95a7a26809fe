"""Code that gives the numbers on the optimization and quadrature pages."""

import inspect
from collections.abc import Mapping

from hdgp_core.lab.problems.integrands import Integrand
from hdgp_core.lab.runs import NOISE_STREAM, Run

RUN_FILE = "hdgp-run.json"


def runs_snippet(runs: Mapping[str, Run], step: int) -> str:
    first = next(iter(runs.values()))
    setup, opening = first.setup, first.study.initial_points
    imports = "import numpy as np, torch, hdgp_core as hd"
    problem = f"f = hd.problem({setup.problem_name!r})  # or any function from (n, d) to (n,)"
    if setup.table is not None:
        imports = "import json, pathlib, " + imports.removeprefix("import ")
        problem = (
            f'saved = json.loads(pathlib.Path("{RUN_FILE}").read_bytes())  # from "Save this run"\n'
            f'f = hd.problem("{setup.problem_name}", saved["setup"]["table"])'
        )
    arms = "".join(f"    {name!r}: {dict(run.arm)},\n" for name, run in runs.items())
    loop = f"""
    study.optimize(f, budget={opening + step})
    print(f"{{name}}: best {{study.best_y:.4g}}")"""
    if setup.noise:
        loop = f"""
    X = study.ask({opening})
    truths = [f(x[None])[0] for x in X]
    rng = np.random.default_rng({[setup.seed, 0, 0, NOISE_STREAM]})
    errors = {setup.noise!r} * np.std(truths) * rng.normal(size={opening + step})
    study.tell(X, truths + errors[:{opening}])
    for error in errors[{opening}:]:
        X = study.ask()
        truths.append(f(X)[0])
        study.tell(X, truths[-1] + error)
    print(f"{{name}}: best {{truths[np.nanargmax(study.y)]:.4g}}")  # without its noise"""
    return f"""{imports}

torch.set_num_threads(1)  # as on the page, so that the digits agree
{problem}
arms = {{
{arms}}}
for name, options in arms.items():
    study = hd.Study(f.bounds, seed={setup.seed}, initial_points={opening}, **options){loop}
"""


def quadrature_snippet(
    integrand: Integrand, seed: int, evaluations: int, decimals: dict[str, int]
) -> str:
    body = inspect.getsource(integrand.function).partition("\n")[2]
    return f"""import numpy as np, hdgp_core as hd

def f(X):  # or any function from (n, d) to (n,)
{body}
for method, decimals in {decimals}.items():
    result = hd.integrate(f, {integrand.bounds.tolist()}, {evaluations}, {seed}, method=method)
    mean, low, high = (f"{{x:.{{decimals}}f}}" for x in (result.mean, *result.interval))
    print(f"{{method}}: {{mean}}, 95% from {{low}} to {{high}}")
"""
