"""Gaussian processes in high dimensions. These names are public; every submodule is internal."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hdgp_core.errors import InputError

if TYPE_CHECKING:
    from hdgp_core.analysis.analysis import Analysis, analyze
    from hdgp_core.campaign.study import Study
    from hdgp_core.campaign.suggestions import suggest
    from hdgp_core.lab.problems.catalogue import problem
    from hdgp_core.models.estimator import Regressor
    from hdgp_core.models.fit import Fit
    from hdgp_core.models.methods import fit
    from hdgp_core.quadrature.integration import integrate
    from hdgp_core.tables.table import Table, read_table
    from hdgp_core.vanishing.bounds import vanishing_dimension

__version__ = "0.1.0"
__all__ = [
    "Analysis",
    "Fit",
    "InputError",
    "Regressor",
    "Study",
    "Table",
    "analyze",
    "fit",
    "integrate",
    "problem",
    "read_table",
    "suggest",
    "vanishing_dimension",
]

# Imported on first use, so that `import hdgp_core` and `hdgp --help` load no torch.
_HOMES = {
    "Analysis": "analysis.analysis",
    "Campaign": "campaign.campaign",
    "Choice": "space.parameters",
    "Integer": "space.parameters",
    "Real": "space.parameters",
    "OptunaSampler": "campaign.optuna_sampler",
    "diagnose": "vanishing.diagnosis",
    "problem": "lab.problems.catalogue",
    "Fit": "models.fit",
    "Regressor": "models.estimator",
    "Study": "campaign.study",
    "Table": "tables.table",
    "analyze": "analysis.analysis",
    "fit": "models.methods",
    "integrate": "quadrature.integration",
    "read_table": "tables.table",
    "suggest": "campaign.suggestions",
    "vanishing_dimension": "vanishing.bounds",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hdgp_core' has no attribute {name!r}")
    return getattr(import_module(f"hdgp_core.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
