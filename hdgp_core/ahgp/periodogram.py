"""Each input's periodogram of what a draft kernel missed, and the peaks in it."""

from dataclasses import dataclass

import torch
from torch import Tensor

OVERSAMPLING = 4  # frequencies for each cycle across an input's range
FEWEST_CYCLES = 3  # fewer are a bend in the trend
VALUES_A_CYCLE = 3  # with fewer distinct values to a cycle, a frequency has aliases
FEWEST_BINS = 64
WINDOW = (-8, -6, -4, -2, -1, 0, 1, 2, 4, 6, 8)  # the frequencies that are read around a peak
SIGNALS = 4
PEAK_FEATURES = SIGNALS * (len(WINDOW) + 4) + 5


@dataclass(frozen=True)
class Peaks:
    """The highest peak of each signal along each input. All are (b, d, SIGNALS, ...)."""

    frequencies: Tensor  # cycles for each standard deviation
    exists: Tensor
    features: Tensor


@dataclass(frozen=True)
class Periodograms:
    """Powers are scaled so that those of white noise average 1."""

    powers: Tensor  # (b, d, SIGNALS, f), at 0, 1, 2, ... times 1 / OVERSAMPLING cycles in a span
    spans: Tensor  # (b, d)
    distinct: Tensor  # (b, d), the number of values that an input takes
    rows: int

    @classmethod
    def of(cls, X: Tensor, signals: Tensor, distinct: Tensor) -> "Periodograms":
        """`signals` is (b, d, SIGNALS, n). Rows are put in narrow bins, so an FFT serves."""
        rows = X.shape[1]
        bins = max(1 << (rows - 1).bit_length(), FEWEST_BINS)
        low, high = X.mT.aminmax(dim=-1, keepdim=True)
        spans = (high - low).clamp(min=1e-9)
        places = ((X.mT - low) * (bins / spans)).round().long()[:, :, None, :]
        signals = signals - signals.mean(-1, keepdim=True)
        signals = signals / (signals.norm(dim=-1, keepdim=True) + 1e-20)
        binned = signals.new_zeros(*signals.shape[:-1], OVERSAMPLING * bins)
        binned.scatter_add_(-1, places.expand_as(signals), signals)
        highest = OVERSAMPLING * max(rows // VALUES_A_CYCLE, FEWEST_CYCLES) + max(WINDOW)
        spectrum = torch.fft.rfft(binned)[..., : highest + 1]
        return cls(spectrum.real.square() + spectrum.imag.square(), spans[..., 0], distinct, rows)

    @property
    def cycles(self) -> Tensor:
        return torch.arange(self.powers.shape[-1], device=self.powers.device).float() / OVERSAMPLING

    def peaks(self) -> Peaks:
        powers, cycles, distinct = self.powers, self.cycles, self.distinct[..., None].float()
        in_band = (cycles >= FEWEST_CYCLES) & (cycles <= distinct // VALUES_A_CYCLE)
        banded = powers * in_band[:, :, None, :]
        is_top = (powers >= powers.roll(1, -1)) & (powers >= powers.roll(-1, -1))
        heights, places = (banded * is_top).max(-1)
        at = cycles[places]

        # Each peak is read in every signal: a true period leaves the errors and enters the slopes.
        around = (places[..., None] + places.new_tensor(WINDOW)).clamp(min=0).flatten(2)
        windows = powers.gather(-1, around[:, :, None, :].expand(-1, -1, SIGNALS, -1))
        windows = windows.unflatten(-1, (SIGNALS, -1)).transpose(2, 3).flatten(3)
        rival = (banded * ((cycles - at[..., None]).abs() > 1.5)).amax(-1)
        floor = banded.sum(-1) / in_band.sum(-1, keepdim=True).clamp(min=1)
        levels = torch.cat([heights, rival, floor], -1)[:, :, None, :].expand(-1, -1, SIGNALS, -1)
        which = torch.eye(SIGNALS, device=at.device, dtype=at.dtype).expand(*at.shape, -1)
        own = (
            at.log1p() - 2.5,
            ((at + 1) / distinct).log() / 2 + 1,
            (distinct / self.rows).log().expand_as(at),
            2 * (2 * heights / self.rows).sqrt() - 1,  # from the share that the period explains
            ((heights + 1) / (rival + 1)).log(),
        )
        read = torch.cat([windows, levels], -1).log1p() / 1.5 - 1
        features = torch.cat([read, which, torch.stack(own, -1)], -1)
        return Peaks(at / self.spans[..., None], heights > 0, features)
