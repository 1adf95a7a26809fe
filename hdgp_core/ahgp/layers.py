"""The layers that the networks are made of."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

MOST_ATTENDED, SAMPLED = 1024, 192


class Chain(nn.Sequential):
    """Skips the modules' hooks, and idle dropout: on a few tokens they cost a third of the time."""

    def forward(self, values: Tensor) -> Tensor:
        for layer in self:
            if not isinstance(layer, nn.Dropout) or layer.p:
                values = layer.forward(values)
        return values


class Block(nn.Module):
    """Self-attention and a feed-forward layer, each normalized first and added back."""

    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.project = Chain(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.merge = Chain(nn.Linear(width, width), nn.Dropout(dropout))
        self.feed = Chain(nn.LayerNorm(width), mlp(width, 2 * width, width, drop=dropout))

    def split_heads(self, tokens: Tensor) -> Tensor:
        """(b, t, width) to queries, keys and values: (3, b, heads, t, width / heads)."""
        return self.project(tokens).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)

    def forward(self, tokens: Tensor) -> Tensor:
        queries, keys, values = self.split_heads(tokens)
        log_weights = None
        if tokens.shape[1] > MOST_ATTENDED:
            chosen, log_weights = _representatives(keys)
            keys, values = keys.take_along_dim(chosen, 2), values.take_along_dim(chosen, 2)
        mixed = functional.scaled_dot_product_attention(queries, keys, values, log_weights)
        tokens = tokens + self.merge(mixed.transpose(1, 2).flatten(2))
        return tokens + self.feed(tokens)


def _representatives(keys: Tensor) -> tuple[Tensor, Tensor]:
    """The most unusual keys, and an even sample of the rest, with the log of what each stands for.

    Attention over thousands of inputs is then no longer quadratic. Nearly all of them are idle,
    and alike.
    """
    order = (keys - keys.mean(2, keepdim=True)).square().sum(3, keepdim=True).argsort(2, True)
    stride = keys.shape[2] // SAMPLED
    chosen = torch.cat([order[:, :, :SAMPLED], order[:, :, SAMPLED + stride // 2 :: stride]], 2)
    is_sampled = torch.arange(chosen.shape[2], device=keys.device) >= SAMPLED
    return chosen, (math.log(stride) * is_sampled).to(keys)[None]


def mlp(*widths: int, drop: float = 0.0) -> Chain:
    layers: list[nn.Module] = [nn.Linear(widths[0], widths[1])]
    for inputs, outputs in pairwise(widths[1:]):
        layers += [nn.SiLU(), nn.Dropout(drop), nn.Linear(inputs, outputs)]
    return Chain(*layers)


def transformer(width: int, layers: int, heads: int, dropout: float = 0.0) -> nn.Sequential:
    return nn.Sequential(*(Block(width, heads, dropout) for _ in range(layers)))


def head(width: int, outputs: int) -> Chain:
    """An output layer that starts at zero, so that an untrained stage changes nothing."""
    last = nn.Linear(width, outputs)
    nn.init.zeros_(last.weight)
    nn.init.zeros_(last.bias)
    return Chain(nn.LayerNorm(width), nn.Linear(width, width), nn.SiLU(), last)


def confine(values: Tensor, low: float, high: float) -> Tensor:
    """A clamp with rounded corners, so that a value at the limit can still learn."""
    return low + functional.softplus(values - low, 2) - functional.softplus(values - high, 2)
