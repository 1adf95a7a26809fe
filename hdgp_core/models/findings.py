"""What a fit learned of its measurements, besides the function. A saved fit keeps these fields."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.errors import quoted
from hdgp_core.gp.dataset import Dataset
from hdgp_core.gp.noise_curves import NoiseCurve
from hdgp_core.models.expected_error import BASE_COST
from hdgp_core.models.outliers import LISTED, Dispute
from hdgp_core.models.replicates import confounded
from hdgp_core.models.sites import Sites

MOST_DISPUTES = 10  # where more rows are left out, mistakes are plainly common


@dataclass(frozen=True)
class Batches:
    """Offsets are on the scale that is modelled."""

    column: str
    labels: tuple[str, ...]
    offsets: tuple[float, ...]
    std: float  # of a new batch's offset, with the doubt that few batches leave
    confounded: tuple[int, ...]  # inputs that hardly vary within a batch


@dataclass(frozen=True)
class Findings:
    rows: int  # that were fitted, before replicates were pooled
    limits: int = 0  # how many of them hold a limit
    gaps: tuple[tuple[int, int], ...] = ()  # the blank cells of the dataset's inputs
    batches: Batches | None = None
    curves: tuple[NoiseCurve, ...] = ()
    disputes: tuple[Dispute, ...] = ()

    @classmethod
    def of(cls, sites: Sites, offsets: Array, curves: tuple[NoiseCurve, ...]) -> "Findings":
        """`offsets` has that of each kept row's batch."""
        rows, batches = sites.observations.take(sites.kept), None
        if rows.group is not None and (groups := rows.groups) is not None:
            codes, first = np.unique(groups, return_index=True)
            batches = Batches(
                rows.group,
                tuple(rows.batches[rows.group].categories[codes]),
                tuple(offsets[first].tolist()),
                math.sqrt(sites.batch_variance * math.exp(BASE_COST / len(codes))),
                tuple(np.flatnonzero(confounded(rows.filled, groups)).tolist()),
            )
        gaps = tuple((row, column) for row, column in np.argwhere(rows.gaps).tolist())
        return cls(len(rows.y), int((rows.censored != 0).sum()), gaps, batches, curves)

    @property
    def batch_column(self) -> str | None:
        return self.batches.column if self.batches else None

    def disputing(self, settings: Array, errors: Array, data: Dataset) -> "Findings":
        """With the doubt that rows left out leave at settings that no fitted row repeats."""
        if len(errors) > MOST_DISPUTES:
            return self
        disputes = []
        for setting, error in zip(settings, errors.tolist(), strict=True):
            gaps = (data.inputs - data.to_cube(setting)) / data.spread
            if error and (nearest := float(gaps.norm(dim=1).min())) > 0:
                reach = nearest * data.spread.numpy(force=True) * data.scale
                disputes.append(Dispute(tuple(setting.tolist()), tuple(reach.tolist()), error))
        return replace(self, disputes=tuple(disputes))

    def statements(self, labels: Sequence[str], is_log: bool) -> list[str]:
        said = []
        if self.limits:
            said.append(
                f"{self.limits:,} of the {self.rows:,} values are limits, and not exact. Each is "
                "fitted as lying somewhere beyond its limit. A prediction beyond a limit is "
                "therefore an extrapolation."
            )
        if count := len({row for row, _ in self.gaps}):
            said.append(
                f"{count:,} row(s) have a blank input. The more that input matters, the less "
                "weight such a row gets."
            )
        if batches := self.batches:
            spread = float(np.std(batches.offsets, ddof=1))
            size = f"{math.expm1(spread):.0%}" if is_log else f"{spread:.3g}"
            said.append(
                f"The {len(batches.labels):,} batches of {batches.column!r} have offsets, with a "
                f"standard deviation of {size}. The offsets were taken out, and intervals are "
                "those for a new batch."
            )
        if batches and (names := [labels[k] for k in batches.confounded]):
            said.append(
                f"Confounded with {batches.column!r}: {quoted(names[:LISTED])}. Such an input "
                "hardly varies within a batch, so only a trend across many batches can show its "
                "effect. Vary it within each batch."
            )
        for curve in self.curves:
            logs, along = np.array(curve.log_factors), "the predicted value"
            along = along if curve.along is None else repr(labels[curve.along])
            side = "high" if logs.argmax() > logs.argmin() else "low"
            said.append(
                f"The noise varies with {along}: it is up to {math.exp(np.ptp(logs) / 2):,.1f} "
                f"times as large towards {side}er values. The intervals are wider there."
            )
        return said
