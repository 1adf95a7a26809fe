"""Gaussian processes in high dimensions.

These names are public. Every submodule is internal, except `lesson.homework`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hdgp_core.errors import InputError

if TYPE_CHECKING:
    from hdgp_core.analysis.analysis import Analysis, analyze
    from hdgp_core.bench.comparison import Comparison, compare
    from hdgp_core.bench.gradients import Gradients, gradients
    from hdgp_core.bench.sweep import sweep
    from hdgp_core.campaign.campaign import Campaign
    from hdgp_core.campaign.optuna_sampler import OptunaSampler as OptunaSampler
    from hdgp_core.campaign.records.plates import plate_map
    from hdgp_core.campaign.study import Study
    from hdgp_core.campaign.suggestions import suggest
    from hdgp_core.lab.problems.catalogue import problem
    from hdgp_core.models.ahgp_kernel import ahgp_kernel
    from hdgp_core.models.estimator import Regressor
    from hdgp_core.models.fit import Fit
    from hdgp_core.models.methods import fit
    from hdgp_core.quadrature.integration import integrate
    from hdgp_core.space.parameters import Choice, Integer, Real, Substance
    from hdgp_core.tables.table import Table, read_table
    from hdgp_core.vanishing.bounds import vanishing_dimension
    from hdgp_core.vanishing.diagnosis import Diagnosis, diagnose

__version__ = "0.1.0"
# OptunaSampler is left out, so that `import *` works without its optional library.
__all__ = [
    "Analysis",
    "Campaign",
    "Choice",
    "Comparison",
    "Diagnosis",
    "Fit",
    "Gradients",
    "InputError",
    "Integer",
    "Real",
    "Regressor",
    "Study",
    "Substance",
    "Table",
    "ahgp_kernel",
    "analyze",
    "compare",
    "diagnose",
    "fit",
    "gradients",
    "integrate",
    "plate_map",
    "problem",
    "read_table",
    "suggest",
    "sweep",
    "vanishing_dimension",
]

# Imported on first use, so that `import hdgp_core` and `hdgp --help` load no torch.
_HOMES = {
    "Analysis": "analysis.analysis",
    "Campaign": "campaign.campaign",
    "Choice": "space.parameters",
    "Comparison": "bench.comparison",
    "Diagnosis": "vanishing.diagnosis",
    "Fit": "models.fit",
    "Gradients": "bench.gradients",
    "Integer": "space.parameters",
    "OptunaSampler": "campaign.optuna_sampler",
    "Real": "space.parameters",
    "Regressor": "models.estimator",
    "Study": "campaign.study",
    "Substance": "space.parameters",
    "Table": "tables.table",
    "ahgp_kernel": "models.ahgp_kernel",
    "analyze": "analysis.analysis",
    "compare": "bench.comparison",
    "diagnose": "vanishing.diagnosis",
    "fit": "models.methods",
    "gradients": "bench.gradients",
    "integrate": "quadrature.integration",
    "plate_map": "campaign.records.plates",
    "problem": "lab.problems.catalogue",
    "read_table": "tables.table",
    "suggest": "campaign.suggestions",
    "sweep": "bench.sweep",
    "vanishing_dimension": "vanishing.bounds",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hdgp_core' has no attribute {name!r}")
    return getattr(import_module(f"hdgp_core.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*_HOMES, "InputError", "__version__"]
