"""The network's second answer: a kernel of pooled lengthscales, plus main effects."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from hdgp_core.ahgp.layers import confine, head, transformer
from hdgp_core.ahgp.probe import LOG_LENGTHSCALE_RANGE, Draft
from hdgp_core.gp.structured.fourier import spectrum

LOG_NOISE_RATIO_RANGE = (math.log(1e-7), math.log(1e3))
FINEST_SHARE = 1 / 14  # of an input's range. A shorter lengthscale would slow training.
MAIN_LENGTHSCALE = 1.5  # standard deviations, where an untrained stage puts it
LOG_MAIN_LENGTHSCALE_RANGE = (math.log(0.1), math.log(20.0))


@dataclass(frozen=True)
class PooledDraft:
    """A kernel with amplitude 1, on standardized inputs. Tensors are (b,) or (b, d)."""

    pooling: Tensor  # 0 leaves each input its own relevance, and 1 gives all the same
    joint: Draft  # the SE kernel of all inputs together, and the noise
    main_variances: Tensor  # they sum to the main effects' share of the amplitude
    main_lengthscales: Tensor
    log_odds: Tensor  # that it predicts better than the spectral mixture

    def correlations(self, X: Tensor) -> Tensor:
        frequencies, weights = spectrum(X.amax(1) - X.amin(1), self.main_lengthscales)
        angles = (X[..., None] * frequencies[:, None]).flatten(2)
        features = torch.cat([angles.cos(), angles.sin()], 2)
        weights = (weights * self.main_variances[..., None]).flatten(1).repeat(1, 2)
        joint = (1 - self.main_variances.sum(1))[:, None, None] * self.joint.correlations(X)
        return joint.baddbmm(features * weights[:, None], features.mT)


class PoolingStage(nn.Module):
    """Reads the last tokens, and moves the inputs' relevances toward their mean."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.across = transformer(width, 1, heads)
        self.task, self.columns = head(width, 6), head(width, 3)

    def forward(self, tokens: Tensor, draft: Draft, X: Tensor) -> PooledDraft:
        tokens = self.across(tokens)
        task = 2 * self.task(tokens[:, :1]).double()
        pooling, stretch, main_odds, main_stretch, noise, log_odds = task.unbind(-1)
        own_stretch, own_weight, own_main_stretch = self.columns(tokens[:, 1:]).double().unbind(-1)
        pooling = pooling.sigmoid()

        def pooled(values: Tensor) -> Tensor:
            return torch.lerp(values, values.mean(1, keepdim=True), pooling)

        relevance = pooled(torch.exp(-2 * (draft.log_lengthscales + own_stretch)))
        weights = pooled((2 * (own_weight - draft.log_lengthscales)).softmax(1))
        main = math.log(MAIN_LENGTHSCALE) + main_stretch / 2 + (1 - pooling) * own_main_stretch
        finest = FINEST_SHARE * (X.amax(1) - X.amin(1))
        joint = Draft(
            confine(stretch - relevance.log() / 2, *LOG_LENGTHSCALE_RANGE),
            confine(draft.log_noise_ratio + noise[:, 0], *LOG_NOISE_RATIO_RANGE),
        )
        return PooledDraft(
            pooling[:, 0],
            joint,
            weights * confine(2 * main_odds, -12, 12).sigmoid(),
            confine(main, *LOG_MAIN_LENGTHSCALE_RANGE).exp().hypot(finest),
            log_odds[:, 0],
        )
