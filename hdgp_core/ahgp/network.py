"""Networks from a table to a spectral mixture: the paper's, a staged one, and a periodic one.

All pass each column through a local transformer, pool it to one token, and let a global
transformer attend across columns. None has a positional encoding.
"""

import math
from dataclasses import dataclass, replace
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from hdgp_core.ahgp.layers import confine, head, mlp, transformer
from hdgp_core.ahgp.periodic_components import PeriodicComponents, fit_periodic, without_wiggles
from hdgp_core.ahgp.periodic_stage import PeakScorer, PeriodicStage, Reading, ScoredPeaks
from hdgp_core.ahgp.pooling import PooledDraft, PoolingStage
from hdgp_core.ahgp.probe import (
    COLUMN_FEATURES,
    LOG_LENGTHSCALE_RANGE,
    PATCH_FEATURES,
    TASK_FEATURES,
    TINY,
    Draft,
    Evidence,
    Probe,
    evenly_spaced,
)
from hdgp_core.gp.randomness import borrowed_generator
from hdgp_core.gp.spectral import SpectralMixture

PAPER_INPUT_SCALE = 0.1
PAPER_NOISE = 0.01
LOG_NOISE_RATIO_RANGE = (math.log(1e-9), math.log(1e3))


@dataclass(frozen=True)
class Architecture:
    family: Literal["paper", "staged", "periodic"]
    components: int
    local_width: int
    local_layers: int
    global_width: int
    global_layers: int
    heads: int = 4
    dropout: float = 0.0
    stages: int = 1
    mixed_inputs: int = 16  # the other inputs get one component, which is far cheaper
    max_rows: int = 512  # longer tables are subsampled


@dataclass(frozen=True)
class Prediction:
    mixture: SpectralMixture  # batched, on standardized inputs, with amplitude 1
    log_amplitude: Tensor  # (b,)
    log_noise_ratio: Tensor  # (b,), noise variance over amplitude
    drafts: tuple[Draft, ...] = ()  # all but the last, for training
    reading: Reading | None = None


class PaperNetwork(nn.Module):
    """Liu et al., Tables 2 and 3: a token for each (x, y) pair, and fixed noise and amplitude."""

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.shape = shape
        width, drop = shape.global_width, shape.dropout
        self.embed = nn.Linear(2, width)
        self.local = transformer(width, shape.local_layers, shape.heads, drop)
        self.across = transformer(width, shape.global_layers, shape.heads, drop)
        self.norm = nn.LayerNorm(width)
        self.weights, self.variances, self.means = (
            mlp(width, width, width // 2, shape.components, drop=drop) for _ in range(3)
        )

    def forward(self, X: Tensor, y: Tensor) -> Prediction:
        columns = PAPER_INPUT_SCALE * X.mT
        pairs = torch.stack([columns, y[:, None, :].expand_as(columns)], -1).float()  # (b, d, n, 2)
        pooled = [self.local(self.embed(task)).mean(1) for task in pairs]  # each (d, width)
        tokens = self.norm(self.across(torch.stack(pooled)))
        mixture = SpectralMixture(
            self.weights(tokens).double().softmax(-1),
            self.variances(tokens).double().exp() * PAPER_INPUT_SCALE**2,
            self.means(tokens).double() * PAPER_INPUT_SCALE,
        )
        zero = y.new_zeros(len(y))
        return Prediction(mixture, zero, zero + math.log(PAPER_NOISE))

    def pooled(self, prediction: Prediction, X: Tensor) -> PooledDraft:
        """The paper predicts no pooling. This is only a start, which claims no gain."""
        ones = torch.ones_like(X[:, 0])
        joint = Draft(
            prediction.mixture.summary_lengthscales(ones).log(), prediction.log_noise_ratio
        )
        return PooledDraft(0 * ones[:, 0], joint, ones / (2 * X.shape[2]), ones, 0 * ones[:, 0])


class Stage(nn.Module):
    """Reads how a draft kernel fits, updates one token for each column, and writes a new draft."""

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        local, width = shape.local_width, shape.global_width
        self.embed_patches = nn.Linear(PATCH_FEATURES, local)
        self.local = transformer(local, shape.local_layers, heads=1)
        self.embed_columns = mlp(local + COLUMN_FEATURES + TASK_FEATURES, 2 * width, width)
        self.embed_task = mlp(TASK_FEATURES, width, width)
        self.across = transformer(width, shape.global_layers, shape.heads)
        self.lengthscale = head(width, 1)
        self.level = head(width, 3)

    def forward(
        self, tokens: Tensor, evidence: Evidence, draft: Draft
    ) -> tuple[Tensor, Draft, Tensor]:
        """Tokens are (b, 1 + d, width); the first stands for the whole task."""
        tasks, inputs = evidence.columns.shape[:2]
        patches = self.local(self.embed_patches(evidence.patches.flatten(0, 1)))  # (b·d, patch, w)
        pooled = patches.mean(1).unflatten(0, (tasks, inputs))
        task = evidence.task[:, None, :]
        columns = torch.cat([pooled, evidence.columns, task.expand(-1, inputs, -1)], -1)
        news = torch.cat([self.embed_task(task), self.embed_columns(columns)], 1)
        tokens = self.across(tokens + news)

        shift, noise, amplitude = self.level(tokens[:, 0]).double().unbind(-1)
        change = 2 * self.lengthscale(tokens[:, 1:]).double().squeeze(-1) + shift[:, None]
        revised = Draft(
            confine(draft.log_lengthscales + change, *LOG_LENGTHSCALE_RANGE),
            confine(draft.log_noise_ratio + 3 * noise, *LOG_NOISE_RATIO_RANGE),
        )
        return tokens, revised, evidence.log_amplitude + amplitude


class StagedNetwork(nn.Module):
    """A fixed number of stages from ℓ = √d, then heads that turn the last draft into a mixture."""

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.shape = shape
        self.stages = nn.ModuleList(Stage(shape) for _ in range(shape.stages))
        self.weights = head(shape.global_width, shape.components - 1)
        self.variances = head(shape.global_width, shape.components - 1)
        self.pooling = PoolingStage(shape.global_width, shape.heads)

    def forward(self, X: Tensor, y: Tensor) -> Prediction:
        """Beyond `max_rows`, each earlier stage reads half as many rows, evenly spaced."""
        tasks, rows, inputs = X.shape
        probe, evidence = None, []
        tokens = X.new_zeros(tasks, 1 + inputs, self.shape.global_width, dtype=torch.float32)
        start = X.new_full((tasks, inputs), math.log(inputs) / 2)
        drafts = [Draft(start, X.new_full((tasks,), math.log(0.1)))]
        for index, stage in enumerate(self.stages, start=1):
            read = min(rows, max(self.shape.max_rows, rows >> (len(self.stages) - index)))
            if probe is None or read > probe.X.shape[1]:
                chosen = evenly_spaced(read, rows, X.device)
                probe = Probe(X[:, chosen], y[:, chosen])
            with torch.no_grad():
                evidence.append(probe.examine(drafts[-1]))
            tokens, draft, log_amplitude = stage(tokens, evidence[-1], drafts[-1].detach())
            drafts.append(draft)
        mixture = self._mixture(tokens[:, 1:], draft.log_lengthscales)
        reading = Reading(X, tokens, draft, tuple(evidence))
        return Prediction(
            mixture, log_amplitude, draft.log_noise_ratio, tuple(drafts[1:-1]), reading
        )

    def pooled(self, prediction: Prediction, X: Tensor) -> PooledDraft:
        """The kernel with main effects, for rows that span as much as X does."""
        assert prediction.reading
        return self.pooling(prediction.reading.tokens, prediction.reading.draft.detach(), X)

    def _mixture(self, tokens: Tensor, log_lengthscales: Tensor) -> SpectralMixture:
        """The draft is the first component; the others add finer detail, in step with 1/ℓ²."""
        main = log_lengthscales[..., None]
        finer = torch.linspace(
            0, 1, self.shape.components - 1, dtype=main.dtype, device=main.device
        )
        detail = 0.2 - 2.8 * finer + 2 * torch.tanh(self.variances(tokens).double() / 2)
        log_odds = 3 * self.weights(tokens).double() - 2 - 3 * finer - functional.softplus(2 * main)
        odds = log_odds.clamp(-30, 8).exp() * self._detail_gate(log_lengthscales.detach())
        odds = torch.cat([torch.ones_like(main), odds], -1)
        variances = torch.exp(-2 * torch.cat([main, detail], -1)) / (2 * math.pi) ** 2
        weights = odds / odds.sum(-1, keepdim=True)
        return SpectralMixture(weights, variances, torch.zeros_like(variances))

    def _detail_gate(self, log_lengthscales: Tensor) -> Tensor:
        """1 for the most relevant inputs, fading to 0 at the cut so that ties do no harm."""
        if log_lengthscales.shape[1] <= self.shape.mixed_inputs:
            return torch.ones_like(log_lengthscales)[..., None]
        cut = log_lengthscales.kthvalue(self.shape.mixed_inputs + 1, dim=1, keepdim=True).values
        return (5 * (cut - log_lengthscales)).clamp(0, 1)[..., None]


class PeriodicNetwork(StagedNetwork):
    """It also scores the peaks of periodograms, and turns chosen ones into spectral means."""

    def __init__(self, shape: Architecture) -> None:
        super().__init__(shape)
        # The names of these two are keys in stored weights.
        self.listener = PeakScorer(shape.global_width)
        self.wave_stage = PeriodicStage(shape.global_width, shape.heads)

    def score_peaks(self, prediction: Prediction) -> ScoredPeaks:
        """Scores the peaks of periods that `prediction` lacks."""
        assert prediction.reading
        return self.listener(prediction.reading)

    def with_periodic(
        self, X: Tensor, y: Tensor, periodic: PeriodicComponents, earlier: Prediction
    ) -> Prediction:
        """The stages read what the periodic components leave of y. Each then joins the mixture."""
        assert earlier.reading
        with torch.no_grad():
            fit = fit_periodic(X, y, periodic, without_wiggles(earlier.reading.draft, periodic))
            rest = y - fit.values
            variance = rest.var(1, correction=0) + TINY
            rest = (rest - rest.mean(1, keepdim=True)) / variance.sqrt()[:, None]
            plain = self(X, rest)
            reading, log_amplitude = plain.reading, plain.log_amplitude + variance.log()
            fit = replace(fit, periodic=fit_periodic(X, y, fit.periodic, reading.draft).periodic)
        tokens, draft, odds, log_envelopes = self.wave_stage(reading, fit, log_amplitude, variance)
        log_lengthscales = confine(draft.log_lengthscales, *LOG_LENGTHSCALE_RANGE)
        trend = self._mixture(tokens[:, 1:], log_lengthscales)
        is_member = periodic.membership(X.shape[2])
        odds = odds[:, None, :] * is_member
        total = 1 + odds.sum(-1, keepdim=True)
        widths = (torch.exp(-2 * log_envelopes) / (2 * math.pi) ** 2)[:, None, :].expand_as(odds)
        mixture = SpectralMixture(
            torch.cat([trend.weights, odds], -1) / total,
            torch.cat([trend.variances, widths], -1),
            torch.cat([trend.means, fit.periodic.frequencies[:, None, :] * is_member], -1),
        )
        log_noise = log_amplitude + reading.draft.log_noise_ratio
        log_ratio = confine(draft.log_noise_ratio - total.log().sum((1, 2)), *LOG_NOISE_RATIO_RANGE)
        return Prediction(mixture, log_noise - log_ratio, log_ratio, (), reading)


Network = PaperNetwork | StagedNetwork
FAMILIES: dict[str, type[Network]] = {
    "paper": PaperNetwork,
    "staged": StagedNetwork,
    "periodic": PeriodicNetwork,
}


def build_network(shape: Architecture, seed: int = 0) -> Network:
    with borrowed_generator(seed):  # for the layers' first weights
        network = FAMILIES[shape.family](shape)
    return network.float()  # new layers take torch's default dtype, which users change
