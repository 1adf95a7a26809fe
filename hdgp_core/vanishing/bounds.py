"""Xu et al.'s thresholds and probability bounds, for two points uniform on the unit cube."""

import math
from bisect import bisect_left
from dataclasses import dataclass

from hdgp_core.errors import InputError, require_between, require_choice
from hdgp_core.starts import LONGEST_LENGTHSCALE

MACHINE_EPSILON = 2.0**-53
THRESHOLDS = {
    "float64": MACHINE_EPSILON,
    "float32": 2.0**-24,
    "Adam's ε": 1e-8,
    "L-BFGS-B's tolerance": 1e-5,
}
KERNEL_NAMES = ("se", "matern")
CONVENTIONS = ("gpytorch", "xu")
SLIDE_PROBABILITIES = (0.95, 0.99, 0.995, 0.999, 0.9995, 0.9999)
LARGEST_XI = 0.5  # Proposition 4.3's square root needs ξ ≤ e/5


@dataclass(frozen=True)
class Vanishing:
    """The event ρ ≥ τ, past which a pair's term in the gradient is below ξ."""

    kernel: str
    xi: float = MACHINE_EPSILON
    convention: str = "gpytorch"

    def __post_init__(self) -> None:
        require_choice("kernel", self.kernel, KERNEL_NAMES)
        require_choice("convention", self.convention, CONVENTIONS)
        require_between("threshold ξ", self.xi, 0, LARGEST_XI)

    @property
    def tau(self) -> float:
        """Propositions 4.1 and 4.3, with ρ in Xu's convention."""
        if self.kernel == "se":
            return 0.5 + math.sqrt(0.25 - math.log(self.xi))
        return (1 + math.sqrt(1 + math.log(1 / 5) - math.log(self.xi))) ** 2 / math.sqrt(5)

    def log_term(self, rho: float) -> float:
        """Returns the logarithm of ρ²·exp(-ρ²) or ρ²·exp(-√5ρ), which the propositions bound."""
        return 2 * math.log(rho) - (rho**2 if self.kernel == "se" else math.sqrt(5) * rho)

    @property
    def reach(self) -> float:
        """τ in lengthscales of the chosen convention: Xu's SE lengthscale is √2 of GPyTorch's."""
        converted = self.kernel == "se" and self.convention == "gpytorch"
        return self.tau * (math.sqrt(2) if converted else 1)

    def critical_dimension(self, lengthscale: float) -> float:
        """Returns 6ℓ₀²τ². Lemma 4.2 speaks only of larger d."""
        return 6 * (lengthscale * self.reach) ** 2

    def lower_bound(self, lengthscale: float, dimension: int) -> float:
        """Returns Lemma 4.2's lower bound on P(ρ ≥ τ), or 0 where the lemma says nothing."""
        excess = max(dimension - self.critical_dimension(lengthscale), 0)
        return max(1 - 2 * math.exp(-(excess**2) / (18 * dimension)), 0)

    def certain_dimension(self, lengthscale: float, probability: float) -> int:
        """Returns the smallest d at which Lemma 4.2 reaches `probability`."""
        margin = math.sqrt(18 * math.log(2 / (1 - probability)))
        root = (margin + math.sqrt(margin**2 + 4 * self.critical_dimension(lengthscale))) / 2
        return math.ceil(root**2)

    @property
    def critical_factor(self) -> float:
        """1/(√6τ): Lemma 5.1 speaks only of larger c."""
        return 1 / (math.sqrt(6) * self.reach)

    def log_upper_bound(self, factor: float, dimension: int) -> float:
        """Returns Lemma 5.1's bound on ln P(ρ ≥ τ) for ℓ₀ = c√d, or 0 where it says nothing."""
        excess = max((factor * self.reach) ** 2 - 1 / 6, 0)
        return min(math.log(2) - 2 * excess**2 * dimension, 0)

    def exact_probability(self, lengthscale: float, dimension: int) -> float:
        """Returns P(ρ ≥ τ) by the exact law of the distance."""
        from hdgp_core.vanishing.exact import distance_tail  # SciPy is slow to import

        return distance_tail((lengthscale * self.reach) ** 2, dimension)

    def exact_dimension(self, lengthscale: float, probability: float) -> int:
        """Returns the smallest d at which the exact law reaches `probability`."""
        from hdgp_core.vanishing.exact import rough_dimension

        def reaches(dimension: int) -> bool:
            return self.exact_probability(lengthscale, dimension) >= probability

        guess = rough_dimension((lengthscale * self.reach) ** 2, probability)
        if guess > 1 and reaches(guess) and not reaches(guess - 1):
            return guess
        candidates = range(1, self.certain_dimension(lengthscale, probability) + 1)
        return 1 + bisect_left(candidates, True, key=reaches)


def vanishing_dimension(
    kernel: str,
    lengthscale: float = math.log(2),
    probability: float = 0.95,
    *,
    convention: str = "gpytorch",
    exact: bool = False,
    xi: float = MACHINE_EPSILON,
) -> int:
    """Returns the number of inputs from which a pair of points stops giving a gradient.

    Two points are drawn uniformly from the unit cube. The result is the smallest dimension at which
    their term in the lengthscale gradient is below `xi`, with the given probability.

    Args:
        kernel: "se" (squared exponential) or "matern" (Matérn-5/2).
        lengthscale: The starting lengthscale. The default is GPyTorch's, ln 2.
        probability: How sure it must be that the term is below `xi`.
        convention: "gpytorch" writes the SE kernel as exp(-ρ²/2), and "xu" as exp(-ρ²).
        exact: Whether to use the exact law of the distance. The default, Lemma 4.2 of Xu et al.,
            is a cautious bound, and so gives a larger dimension.
        xi: The size below which a term counts as vanished. The default is float64's precision.

    Returns:
        The dimension.

    Examples:
        >>> hd.vanishing_dimension("se", 0.5, convention="xu")
        172
        >>> hd.vanishing_dimension("se", 0.5, convention="xu", exact=True)
        83
    """
    event = Vanishing(kernel, xi, convention)
    lengthscale = require_between("lengthscale", lengthscale, 0, LONGEST_LENGTHSCALE)
    probability = require_between("probability", probability, 0, 1)
    if not exact:
        return event.certain_dimension(lengthscale, probability)
    if event.critical_dimension(lengthscale) > 1e9:
        raise InputError("Past a billion dimensions the exact law loses its digits. Use the lemma.")
    return event.exact_dimension(lengthscale, probability)
