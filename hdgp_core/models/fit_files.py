"""The `hdgp-fit` file. It holds rows and kernels as the GP sees them, so no digit is lost."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Self

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from hdgp_core.errors import InputError
from hdgp_core.gp.algebra import one_blas_thread
from hdgp_core.gp.average import AveragedPosterior
from hdgp_core.gp.dataset import BY_ROW, Dataset, as_array
from hdgp_core.gp.device import falling_back, pick_device
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.fitted import TracePoint
from hdgp_core.gp.long import LongPosterior
from hdgp_core.gp.minimizer import Stop
from hdgp_core.gp.posterior import Posterior
from hdgp_core.models.findings import Findings
from hdgp_core.models.kernel_files import StoredKernel
from hdgp_core.models.long_files import MOST_CELLS, StoredLong, packed, unpacked
from hdgp_core.models.outliers import Outlier
from hdgp_core.models.target_scale import TargetScale
from hdgp_core.storage.documents import Document, Part, require_shape
from hdgp_core.tables.features import Features

MOST_ROWS, MOST_MEMBERS = 10_000, 64  # loading factors a matrix for each member
NUMBERS = ("y_mean", "y_scale", "typical_noise", "batch_variance")  # of a Dataset
AS_STORED = (  # of a Fit
    *("stop_reason", "seconds", "method", "features", "target_scale"),
    *("widens", "caveat", "verdict", "findings"),
)


class StoredMember(Part):
    weight: PositiveFloat
    kernel: StoredKernel = Field(discriminator="type")
    amplitude: PositiveFloat
    noise: NonNegativeFloat
    bends: list[float] | None
    fixed_scale: bool

    def built(self, data: Dataset) -> ExactPosterior:
        if self.bends is not None:
            data = data.bent(data.tensor(np.array(self.bends)))
        return ExactPosterior.of(data, self.kernel.built(data, self.amplitude), self.noise)


class StoredRows(Part):
    """X = inputs·scale + offset, and y on the target's scale is targets·y_scale + y_mean."""

    inputs: list[list[float]] | str  # a long table's are packed
    targets: list[float] = Field(min_length=1)
    offset: list[float] = Field(min_length=1)
    scale: list[PositiveFloat]
    y_mean: float
    y_scale: PositiveFloat
    known_noise: list[NonNegativeFloat] | None
    typical_noise: NonNegativeFloat
    noise_factors: list[PositiveFloat] | None = None
    batches: list[Annotated[int, Field(ge=0, lt=MOST_CELLS)]] | None = None
    batch_variance: NonNegativeFloat = 0.0
    tidy_targets: list[float] | None = None

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if not isinstance(self.inputs, str):
            require_shape("inputs", self.inputs, len(self.targets), len(self.offset))
        require_shape("scale", self.scale, len(self.offset))
        for name, values in self._by_row.items():
            require_shape(name, values, len(self.targets))
        return self

    @property
    def _by_row(self) -> dict[str, list[float]]:
        return {name: part for name in BY_ROW[1:] if (part := getattr(self, name)) is not None}

    def built(self) -> Dataset:
        device = pick_device(len(self.targets))
        shape, cube = (len(self.targets), len(self.offset)), self.inputs
        if (rows := unpacked(cube, *shape) if isinstance(cube, str) else cube) is None:
            raise StoredFit.damaged("rows.inputs cannot be unpacked")
        by_row = {"inputs": rows, **self._by_row}
        parts: Any = {k: torch.as_tensor(np.array(v), device=device) for k, v in by_row.items()}
        parts |= {"offset": np.array(self.offset), "scale": np.array(self.scale)}
        return Dataset(**self.model_dump(include=set(NUMBERS)), **parts)


class StoredStep(Part):
    loss: float
    gradient_norm: float
    lengthscales: list[float]
    jitter: float


class StoredFit(Document):
    FORMAT, VERSION, KIND = "hdgp-fit", 3, "saved fit"

    method: str
    stop_reason: Stop
    seconds: float
    notes: list[str]
    names: list[str] | None
    features: Features | None
    target_scale: TargetScale
    outliers: list[Outlier]
    widens: bool
    caveat: str
    verdict: str = ""
    findings: Findings
    members: list[StoredMember] = Field(min_length=1, max_length=MOST_MEMBERS)
    trace: list[StoredStep]
    long: StoredLong | None = None  # the one member is then the trend's.
    rows: StoredRows

    @model_validator(mode="after")
    def _agree(self) -> Self:
        dimension = len(self.rows.offset)
        labels = self.features.labels if self.features else None
        for by_input in (self.names, labels, *(member.bends for member in self.members)):
            if by_input is not None:
                require_shape("a list with one entry an input", by_input, dimension)
        for member in self.members:
            member.kernel.require_width(dimension)
        self._require_fitting_findings(len(self.rows.targets), dimension)
        if self.long:
            require_shape("members", self.members, 1)
            self.long.require_size(len(self.rows.targets), dimension)
        elif len(self.rows.targets) > MOST_ROWS:
            raise ValueError("there are too many rows for an exact GP")
        if abs(sum(member.weight for member in self.members) - 1) > 1e-9:
            raise ValueError("the members' weights must sum to 1")
        if all(member.fixed_scale for member in self.members):
            raise ValueError("one member must have fitted lengthscales")
        return self

    def _require_fitting_findings(self, rows: int, dimension: int) -> None:
        found, batches = self.findings, self.findings.batches
        inputs = [each.along or 0 for each in found.curves] + [k for _, k in found.gaps]
        if not set(inputs).union(batches.confounded if batches else ()) <= set(range(dimension)):
            raise ValueError("findings name an input that is not there")
        if not all(0 <= row < rows for row, _ in found.gaps):
            raise ValueError("a gap is in none of the rows")
        for curve in found.curves:
            require_shape("log_factors", curve.log_factors, max(len(curve.knots), 1))
            if not (np.diff(curve.knots) > 0).all():
                raise ValueError("a noise curve's knots must rise")
        for dispute in found.disputes:
            require_shape("disputes", [dispute.setting, dispute.reach], 2, dimension)
        if batches:
            require_shape("offsets", batches.offsets, len(batches.labels))

    def posterior(self) -> Posterior:
        data = self.rows.built()
        if self.long:
            (member,) = self.members
            bends = None if member.bends is None else data.tensor(np.array(member.bends))
            kernel = member.kernel.built(data, member.amplitude)
            return self.long.built(data, kernel, member.noise, bends)
        members = tuple(member.built(data) for member in self.members)
        if len(members) == 1 and members[0].data is data:
            return members[0]
        weights = tuple(member.weight for member in self.members)
        fixed = tuple(k for k, member in enumerate(self.members) if member.fixed_scale)
        return AveragedPosterior(data, members, weights, fixed)


def to_bytes(fit: Mapping[str, Any]) -> bytes:
    """From a Fit's fields."""
    data = (model := fit["posterior"]).data
    long = StoredLong.of(model) if isinstance(model, LongPosterior) else None
    if data.inputs.numel() > MOST_CELLS:
        raise InputError(f"A saved fit holds {MOST_CELLS:,} cells at most. Fit with max_rows.")
    model = AveragedPosterior.of(model)
    members = [
        {"weight": weight, "fixed_scale": k in model.fixed_scale_members, **_member(member)}
        for k, (weight, member) in enumerate(zip(model.weights, model.members, strict=True))
    ]
    arrays = {name: getattr(data, name) for name in (*BY_ROW[1:], "offset", "scale")}
    rows = {name: None if each is None else each.tolist() for name, each in arrays.items()}
    rows |= {name: getattr(data, name) for name in NUMBERS}
    rows["inputs"] = packed(as_array(data.inputs)) if long else data.inputs.tolist()
    stored = StoredFit.of(
        long=long,
        **{name: fit[name] for name in (*AS_STORED, "notes", "names", "outliers")},
        members=members,
        trace=[
            vars(replace(step, lengthscales=step.lengthscales.tolist())) for step in fit["trace"]
        ],
        rows=rows,
    )
    return stored.to_bytes()


def _member(member: Posterior) -> dict[str, Any]:
    assert isinstance(member, ExactPosterior | LongPosterior)
    data, kernel = member.data, member.kernel
    bends = member.bends if isinstance(member, LongPosterior) else data.bends
    return {
        "kernel": kernel.describe(data.tensor(np.ones(data.dimension))),
        "amplitude": kernel.amplitude,
        "noise": member.noise,
        "bends": None if bends is None else bends.tolist(),
    }


@one_blas_thread()
def fields_from(content: bytes) -> dict[str, Any]:
    """A Fit's fields. The kernel matrices are factored again, and nothing is refitted."""
    stored = StoredFit.parse(content)
    return {
        **{name: getattr(stored, name) for name in AS_STORED},
        "posterior": falling_back(stored.posterior)[0],
        "trace": tuple(
            TracePoint(step.loss, step.gradient_norm, np.array(step.lengthscales), step.jitter)
            for step in stored.trace
        ),
        "notes": tuple(stored.notes),
        "names": None if stored.names is None else tuple(stored.names),
        "outliers": tuple(stored.outliers),
    }
