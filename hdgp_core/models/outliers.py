"""Outliers: what is said of them, and the doubt that they leave behind."""

from collections.abc import Sequence
from dataclasses import dataclass

from torch import Tensor

LISTED = 5


@dataclass(frozen=True)
class Outlier:
    """A row that was left out, and what the other rows predict for it."""

    row: int  # its position in X
    observed: float
    predicted: float
    std: float
    is_record: bool  # it lies beyond every value that was fitted


@dataclass(frozen=True)
class Dispute:
    """No test can tell a lone true value from a mistake, so its own setting stays in doubt.

    The doubt ends at the nearest fitted row. A saved fit keeps these fields.
    """

    setting: tuple[float, ...]
    reach: tuple[float, ...]  # along each input
    error: float  # in the target's units

    def __call__(self, X: Tensor) -> Tensor:
        """How far the truth may lie from the prediction."""
        setting, reach = X.new_tensor([self.setting, self.reach])
        return self.error * (1 - ((X - setting) / reach).square().sum(-1)).relu().square()


def outlier_warning(outliers: Sequence[Outlier], names: Sequence[str]) -> str:
    listed = [
        f"{name} (measured {each.observed:.4g}, while the other rows predict {each.predicted:.4g})"
        for each, name in zip(outliers, names, strict=True)
    ]
    more = f", and {len(listed) - LISTED:,} more" if len(listed) > LISTED else ""
    what, which = ("an outlier", "the value") if len(listed) == 1 else ("outliers", "each value")
    return (
        f"Left out as {what}: {', '.join(listed[:LISTED])}{more}. Check {which} for a typing "
        "error. If there is none, repeat that experiment."
    )
