"""The parts of the periodic network that find periodic components, and add them to a mixture."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from hdgp_core.ahgp.layers import confine, head, mlp, transformer
from hdgp_core.ahgp.periodic_components import PeriodicComponents, PeriodicFit
from hdgp_core.ahgp.periodogram import PEAK_FEATURES, SIGNALS, Periodograms
from hdgp_core.ahgp.probe import Draft, Evidence, evenly_spaced

LARGEST_ERROR = 4.0  # standard deviations; a wild row would raise the power at every frequency
PRIOR_LOG_ODDS = -5.0
PEAK_WIDTH = 1.0  # cycles across an input's range
PERIODIC_FEATURES = 9
START_ENVELOPE = 15.0  # standard deviations, over which a component keeps its phase
LOG_ENVELOPE_RANGE, LOG_ODDS_RANGE = (math.log(0.2), math.log(1e4)), (-25.0, 8.0)


@dataclass(frozen=True)
class Reading:
    """What the stages saw of a batch, and what they made of it."""

    X: Tensor
    tokens: Tensor
    draft: Draft
    evidence: tuple[Evidence, ...]

    def periodograms(self) -> Periodograms:
        """Of the errors of the first, second and last drafts, and of the last one's slopes.

        An early draft is too smooth to follow a period. A late one has the other effects out of the
        way, and one that does follow the period shows it in its slopes.
        """
        (tasks, rows, inputs), last = self.X.shape, self.evidence[-1]
        signals = last.slopes.new_zeros(tasks, inputs, SIGNALS, rows)
        for index, stage in enumerate([self.evidence[0], self.evidence[:2][-1], last]):
            read = evenly_spaced(stage.errors.shape[1], rows, self.X.device)
            signals[:, :, index, read] = stage.errors.clamp(-LARGEST_ERROR, LARGEST_ERROR)[:, None]
        signals[:, :, -1] = last.slopes
        return Periodograms.of(self.X, signals, last.distinct)


@dataclass(frozen=True)
class ScoredPeaks:
    """The tensors are (b, d, SIGNALS)."""

    periodograms: Periodograms
    frequencies: Tensor
    exists: Tensor
    log_odds: Tensor  # that the peak is a true period

    def near(self, periodic: PeriodicComponents, cycles: float) -> Tensor:
        gaps = self.frequencies[..., None] - periodic.frequencies[:, None, None, :]
        is_close = gaps.abs() * self.periodograms.spans[..., None, None] < cycles
        return (is_close & periodic.membership(gaps.shape[1])[:, :, None, :]).any(-1)

    def apart_from(self, periodic: PeriodicComponents | None) -> Tensor:
        return self.exists if periodic is None else self.exists & ~self.near(periodic, PEAK_WIDTH)


class PeakScorer(nn.Module):
    """Scores each peak from its shape, its rivals, and the token of its input."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.embed_peaks = nn.Linear(PEAK_FEATURES + 3, width)
        self.embed_tokens = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width))
        self.score = nn.Sequential(nn.SiLU(), nn.Linear(width, width), nn.SiLU(), head(width, 1))

    def forward(self, reading: Reading) -> ScoredPeaks:
        with torch.no_grad():
            periodograms = reading.periodograms()
            peaks = periodograms.peaks()
            reach = peaks.frequencies.log1p() + reading.draft.log_lengthscales[..., None]
            sizes = reading.evidence[-1].task[:, None, None, :2].expand(*reach.shape, -1)
            features = torch.cat([peaks.features, reach.asinh().float()[..., None], sizes], -1)
        tokens = self.embed_tokens(reading.tokens[:, 1:].detach())[:, :, None, :]
        log_odds = PRIOR_LOG_ODDS + 3 * self.score(self.embed_peaks(features) + tokens / 2)[..., 0]
        return ScoredPeaks(periodograms, peaks.frequencies, peaks.exists, log_odds)


class PeriodicStage(nn.Module):
    """Gives each periodic component a weight and an envelope, and revises the draft."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.embed_waves = mlp(PERIODIC_FEATURES, width, width)
        self.across = transformer(width, 2, heads)
        self.wave, self.lengthscale, self.level = head(width, 2), head(width, 1), head(width, 2)
        self.revise = head(width, width)

    def forward(
        self, reading: Reading, fit: PeriodicFit, log_amplitude: Tensor, variance: Tensor
    ) -> tuple[Tensor, Draft, Tensor, Tensor]:
        """New tokens and draft, the components' odds against the trend, and their log envelopes.

        `reading`, `log_amplitude` and `variance` are of what the components leave.
        """
        draft, periodic = reading.draft, fit.periodic
        log_odds = fit.variances.log() - log_amplitude[:, None]
        features = [
            log_odds / 4,
            (fit.variances / variance[:, None]).log() / 4,
            (log_odds - draft.log_noise_ratio[:, None]) / 6,
            draft.log_noise_ratio[:, None].expand_as(log_odds) / 4 + 1,
            periodic.frequencies.abs().log1p() - 1.5,
            draft.log_lengthscales.gather(1, periodic.inputs) / 2,
            fit.strengths.log1p() / 3 - 2,
            fit.drifts.log1p() - 1.5,
            ((fit.drifts + 1) / (fit.strengths + 1)).log() / 3 + 1,
        ]
        news = self.embed_waves(torch.stack(features, -1).float())
        inputs = draft.log_lengthscales.shape[1]
        membership, tokens = periodic.membership(inputs).float(), self.norm(reading.tokens)
        task = tokens[:, :1] + news.mean(1, keepdim=True)
        columns, own = tokens[:, 1:] + membership @ news, news + membership.mT @ tokens[:, 1:]
        tokens, own = self.across(torch.cat([task, columns, own], 1)).tensor_split([1 + inputs], 1)

        weight, envelope = 3 * self.wave(own).double().movedim(-1, 0)
        noise, trend = 2 * self.level(tokens[:, 0]).double().mT  # a greater trend lowers all odds
        change = 2 * self.lengthscale(tokens[:, 1:]).double()[..., 0]
        return (
            reading.tokens + self.revise(tokens),
            Draft(draft.log_lengthscales + change, draft.log_noise_ratio + noise - trend),
            confine(log_odds + weight - trend[:, None], *LOG_ODDS_RANGE).exp(),
            confine(math.log(START_ENVELOPE) + envelope, *LOG_ENVELOPE_RANGE),
        )
