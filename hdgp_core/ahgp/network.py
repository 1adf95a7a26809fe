"""Two networks from a table to a spectral mixture: the paper's, and the one that HDGP ships.

Both pass each column through a local transformer, pool it to one token, and let a global
transformer attend across columns. Neither has a positional encoding.
"""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from hdgp_core.ahgp.probe import COLUMN_FEATURES, PATCH_FEATURES, TASK_FEATURES, Draft, Probe
from hdgp_core.gp.randomness import borrowed_generator
from hdgp_core.gp.spectral import SpectralMixture

PAPER_INPUT_SCALE = 0.1
PAPER_NOISE = 0.01
LOG_LENGTHSCALE_RANGE = (math.log(0.01), math.log(1e4))
LOG_NOISE_RATIO_RANGE = (math.log(1e-9), math.log(1e3))


@dataclass(frozen=True)
class Architecture:
    family: Literal["paper", "staged"]
    components: int
    local_width: int
    local_layers: int
    global_width: int
    global_layers: int
    heads: int = 4
    dropout: float = 0.0
    stages: int = 1
    mixed_inputs: int = 16  # staged only: the other inputs get one component, which is far cheaper
    max_rows: int = 512  # longer tables are subsampled


@dataclass(frozen=True)
class Prediction:
    mixture: SpectralMixture  # batched, on standardized inputs, with amplitude 1
    log_amplitude: Tensor  # (b,)
    log_noise_ratio: Tensor  # (b,), noise variance over amplitude
    drafts: tuple[Draft, ...] = ()


class Block(nn.Module):
    """Self-attention and a feed-forward layer, each normalized first and added back."""

    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.merge = nn.Sequential(nn.Linear(width, width), nn.Dropout(dropout))
        self.feed = nn.Sequential(nn.LayerNorm(width), mlp(width, 2 * width, width, drop=dropout))

    def split_heads(self, tokens: Tensor) -> Tensor:
        """(b, t, width) to queries, keys and values: (3, b, heads, t, width / heads)."""
        return self.project(tokens).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)

    def forward(self, tokens: Tensor) -> Tensor:
        queries, keys, values = self.split_heads(tokens)
        mixed = functional.scaled_dot_product_attention(queries, keys, values)
        tokens = tokens + self.merge(mixed.transpose(1, 2).flatten(2))
        return tokens + self.feed(tokens)


def mlp(*widths: int, drop: float = 0.0) -> nn.Sequential:
    layers: list[nn.Module] = [nn.Linear(widths[0], widths[1])]
    for inputs, outputs in pairwise(widths[1:]):
        layers += [nn.SiLU(), nn.Dropout(drop), nn.Linear(inputs, outputs)]
    return nn.Sequential(*layers)


def transformer(width: int, layers: int, heads: int, dropout: float = 0.0) -> nn.Sequential:
    return nn.Sequential(*(Block(width, heads, dropout) for _ in range(layers)))


def head(width: int, outputs: int) -> nn.Sequential:
    """An output layer that starts at zero, so that an untrained stage changes nothing."""
    last = nn.Linear(width, outputs)
    nn.init.zeros_(last.weight)
    nn.init.zeros_(last.bias)
    return nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.SiLU(), last)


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

    def forward(self, tokens: Tensor, probe: Probe, draft: Draft) -> tuple[Tensor, Draft, Tensor]:
        """Tokens are (b, 1 + d, width); the first stands for the whole task."""
        with torch.no_grad():
            evidence = probe.examine(draft)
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
            _confine(draft.log_lengthscales + change, *LOG_LENGTHSCALE_RANGE),
            _confine(draft.log_noise_ratio + 3 * noise, *LOG_NOISE_RATIO_RANGE),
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

    def forward(self, X: Tensor, y: Tensor) -> Prediction:
        """Beyond `max_rows`, each earlier stage reads half as many rows, evenly spaced."""
        tasks, rows, inputs = X.shape
        probe = None
        tokens = X.new_zeros(tasks, 1 + inputs, self.shape.global_width, dtype=torch.float32)
        start = X.new_full((tasks, inputs), math.log(inputs) / 2)
        drafts = [Draft(start, X.new_full((tasks,), math.log(0.1)))]
        for index, stage in enumerate(self.stages, start=1):
            read = min(rows, max(self.shape.max_rows, rows >> (len(self.stages) - index)))
            if probe is None or read > probe.X.shape[1]:
                chosen = torch.arange(read, device=X.device) * rows // read
                probe = Probe(X[:, chosen], y[:, chosen])
            tokens, draft, log_amplitude = stage(tokens, probe, drafts[-1].detach())
            drafts.append(draft)
        mixture = self._mixture(tokens[:, 1:], draft.log_lengthscales)
        return Prediction(mixture, log_amplitude, draft.log_noise_ratio, tuple(drafts[1:-1]))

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
        # Like the authors' released model, this one keeps every spectral mean at zero.
        weights = odds / odds.sum(-1, keepdim=True)
        return SpectralMixture(weights, variances, torch.zeros_like(variances))

    def _detail_gate(self, log_lengthscales: Tensor) -> Tensor:
        """1 for the most relevant inputs, fading to 0 at the cut so that ties do no harm."""
        if log_lengthscales.shape[1] <= self.shape.mixed_inputs:
            return torch.ones_like(log_lengthscales)[..., None]
        cut = log_lengthscales.kthvalue(self.shape.mixed_inputs + 1, dim=1, keepdim=True).values
        return (5 * (cut - log_lengthscales)).clamp(0, 1)[..., None]


def _confine(values: Tensor, low: float, high: float) -> Tensor:
    """A clamp with rounded corners, so that a value at the limit can still learn."""
    return low + functional.softplus(values - low, 2) - functional.softplus(values - high, 2)


Network = PaperNetwork | StagedNetwork


def build_network(shape: Architecture, seed: int = 0) -> Network:
    with borrowed_generator(seed):  # for the layers' first weights
        network = PaperNetwork(shape) if shape.family == "paper" else StagedNetwork(shape)
    return network.float()  # new layers take torch's default dtype, which users change
