"""What the saved fit of a long table holds besides its rows and the trend's kernel."""

import base64
import zlib
from typing import Self

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat
from torch import Tensor

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import Dataset
from hdgp_core.gp.inducing import Basis, Trend
from hdgp_core.gp.kernels import Kernel
from hdgp_core.gp.long import LongPosterior
from hdgp_core.gp.neighbours import LocalKernel, Shape
from hdgp_core.storage.documents import Part, require_shape

MOST_INDUCING, MOST_CELLS = 4096, 100_000_000  # a small file must not ask for all the memory


class StoredLocal(Part):
    type: Shape
    lengthscales: list[PositiveFloat]
    amplitude: PositiveFloat


class StoredLong(Part):
    inducing_rows: list[NonNegativeInt] = Field(min_length=1, max_length=MOST_INDUCING)
    trend_noise: PositiveFloat
    slope_variance: PositiveFloat
    lengthscales: list[PositiveFloat]
    local: StoredLocal | None
    setting_variance: NonNegativeFloat
    usual_unexplained: NonNegativeFloat
    widening: PositiveFloat

    @classmethod
    def of(cls, model: LongPosterior) -> Self:
        local = None
        if kernel := model.local:
            lengthscales = kernel.lengthscales.tolist()
            local = StoredLocal(
                type=kernel.shape, lengthscales=lengthscales, amplitude=kernel.amplitude
            )
        return cls(
            inducing_rows=model.inducing_rows.tolist(),
            trend_noise=model.trend.noise,
            slope_variance=model.trend.slope_variance,
            lengthscales=model.lengthscales.tolist(),
            local=local,
            setting_variance=model.setting_variance,
            usual_unexplained=model.usual_unexplained,
            widening=model.widening,
        )

    def require_size(self, rows: int, dimension: int) -> None:
        require_shape("lengthscales", self.lengthscales, dimension)
        if self.local:
            require_shape("local.lengthscales", self.local.lengthscales, dimension)
        if max(self.inducing_rows) >= rows:
            raise ValueError("an inducing point is none of the rows")
        if self.setting_variance and not self.local:
            raise ValueError("setting_variance needs a local kernel")

    def built(
        self, data: Dataset, kernel: Kernel, noise: float, bends: Tensor | None
    ) -> LongPosterior:
        view, local = data if bends is None else data.bent(bends), None
        basis = Basis(kernel, view.inputs[self.inducing_rows])
        if stored := self.local:
            lengthscales = data.tensor(np.array(stored.lengthscales))
            local = LocalKernel(stored.type, lengthscales, stored.amplitude)
        return LongPosterior(
            data,
            Trend.of(basis, view, self.trend_noise, self.slope_variance),
            data.tensor(np.array(self.lengthscales)),
            noise,
            bends,
            local,
            self.setting_variance,
            self.usual_unexplained,
            self.widening,
        )


def packed(inputs: Array) -> str:
    """Little-endian doubles, column by column, through zlib and base64: under half their text."""
    return base64.b64encode(zlib.compress(inputs.astype("<f8").tobytes("F"), 1)).decode()


def unpacked(text: str, rows: int, columns: int) -> Array | None:
    """None if the text is damaged."""
    try:
        size = 8 * min(rows * columns, MOST_CELLS)
        content = (reader := zlib.decompressobj()).decompress(base64.b64decode(text), size + 1)
        inputs = np.frombuffer(content, "<f8").reshape(columns, rows).T.astype(float, "C")
    except (ValueError, zlib.error):
        return None
    return inputs if reader.eof and np.isfinite(inputs).all() else None
