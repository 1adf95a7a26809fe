"""Three plain faults of smoothness, each in one input on [0, 1]."""

import numpy as np

from hdgp_core.lab.problems.integrands import Integrand

FAULTS = "steep end", "kink", "jump"


def rough(fault: str, seed: int) -> Integrand:
    """The seed places the kink or the jump."""
    at = np.random.default_rng([seed, FAULTS.index(fault)]).uniform(0.2, 0.8)
    function, integral = {
        "steep end": (lambda X: np.sqrt(X[:, 0]), 2 / 3),
        "kink": (lambda X: np.abs(X[:, 0] - at), (at**2 + (1 - at) ** 2) / 2),
        "jump": (lambda X: 1.0 * (X[:, 0] > at), 1 - at),
    }[fault]
    return Integrand(fault, function, 1, integral, (0.0, 1.0))
