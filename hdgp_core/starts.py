"""Where lengthscales start, on the unit cube."""

import math
from dataclasses import dataclass

from hdgp_core.errors import InputError, require_between

SHORTEST_LENGTHSCALE, LONGEST_LENGTHSCALE = 1e-4, 1e5
AHGP_START = "ahgp"  # no number: each input starts where the network predicts


@dataclass(frozen=True)
class Start:
    """ℓ₀ = factor, or factor·√d."""

    factor: float
    grows: bool = False

    def lengthscale(self, dimension: int) -> float:
        return self.factor * math.sqrt(dimension) if self.grows else self.factor

    def __str__(self) -> str:
        if not self.grows:
            return "ln 2" if self.factor == math.log(2) else f"{self.factor:.4g}"
        return "√d" if self.factor == 1 else f"{self.factor:.4g}√d"


NAMED_STARTS = {
    "ln2": Start(math.log(2)),  # GPyTorch's default, softplus(0)
    "sqrt_d": Start(1.0, grows=True),  # Xu et al. 2025
    "msr": Start(0.1, grows=True),  # Papenmeier et al. 2025
    "hvarfner": Start(math.exp(math.sqrt(2) - 3), grows=True),  # the mode of BoTorch's prior
}


def parse_start(start: object) -> Start:
    """Read a number, a name, or a multiple of √d such as "0.5*sqrt_d" or "0.5√d"."""
    factor, grows = start, False
    if isinstance(start, str):
        text = start.lower().replace(" ", "").replace("√d", "sqrt_d")
        if text in NAMED_STARTS:
            return NAMED_STARTS[text]
        grows = text.endswith("sqrt_d")
        try:
            factor = float(text.removesuffix("sqrt_d").removesuffix("*"))
        except ValueError:
            raise InputError(
                f"Unknown start {start!r}. Give a number such as 0.693, a multiple such as "
                f"'0.5*sqrt_d', or one of: {', '.join(NAMED_STARTS)}."
            ) from None
    return Start(require_between("start", factor, SHORTEST_LENGTHSCALE, LONGEST_LENGTHSCALE), grows)
