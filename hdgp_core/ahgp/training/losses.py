"""What training minimizes, in nats for each row."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from hdgp_core.ahgp.network import Prediction
from hdgp_core.ahgp.probe import with_noise
from hdgp_core.ahgp.training.tasks import Tasks

# Held-out rows count fully and seen rows this much: fitting the seen rows alone would teach the
# network to overfit wide tables, as maximum likelihood does.
SEEN_WEIGHT = 0.15
DRAFT_WEIGHT = 0.3
AMPLITUDE_WEIGHT = 0.02
# Likelihood barely minds an idle input with a moderate lengthscale, but a reader does. Each e-fold
# by which one falls short of this many standard deviations costs this much, shared among inputs.
IDLE_LENGTHSCALE, IDLE_WEIGHT = 200.0, 0.04


def marginal_loss(prediction: Prediction, tasks: Tasks) -> tuple[Tensor, Tensor]:
    """The paper's loss, the negative log marginal likelihood. It is its own validation score."""
    covariance = with_noise(prediction.mixture.gram(tasks.X), prediction.log_noise_ratio)
    law = torch.distributions.MultivariateNormal(
        torch.zeros_like(tasks.y), scale_tril=torch.linalg.cholesky(covariance)
    )
    loss = -law.log_prob(tasks.y).mean() / tasks.seen
    return loss, loss


def held_out_loss(prediction: Prediction, tasks: Tasks) -> tuple[Tensor, Tensor]:
    """The loss to descend, which covers drafts and amplitude too, and the mixture's own score."""
    score, log_amplitude = held_out_score(
        prediction.mixture.gram(tasks.X), prediction.log_noise_ratio, tasks
    )
    loss = score + AMPLITUDE_WEIGHT * functional.huber_loss(prediction.log_amplitude, log_amplitude)
    for draft in prediction.drafts:
        draft_score, _ = held_out_score(draft.correlations(tasks.X), draft.log_noise_ratio, tasks)
        loss = loss + DRAFT_WEIGHT * draft_score
    if tasks.idle is not None:
        main = prediction.mixture.component_lengthscales[..., 0]
        loss = loss + IDLE_WEIGHT * ((IDLE_LENGTHSCALE / main).log().relu() * tasks.idle).mean()
    return loss, score


def held_out_score(
    correlations: Tensor, log_noise_ratio: Tensor, tasks: Tasks
) -> tuple[Tensor, Tensor]:
    """The mean loss at each task's best amplitude, and the logarithms of those amplitudes."""
    covariance = with_noise(correlations, log_noise_ratio)
    scores, log_amplitude = _SequentialLoss.apply(covariance, tasks.y, tasks.seen)
    return scores.mean(), log_amplitude


class _SequentialLoss(torch.autograd.Function):
    """The weighted mean of -log p(row | earlier rows), with the amplitude solved for.

    Solving for it bounds the gradient, which otherwise explodes on nearly noiseless tasks.
    """

    @staticmethod
    def forward(ctx: Any, covariance: Tensor, y: Tensor, seen: int) -> tuple[Tensor, Tensor]:
        factor = torch.linalg.cholesky(covariance)
        whitened = torch.linalg.solve_triangular(factor, y[..., None], upper=False)
        weights = torch.ones_like(y[0])
        weights[:seen] = SEEN_WEIGHT
        ctx.total, ctx.seen = float(weights.sum()), seen
        amplitude = whitened.squeeze(-1).square() @ weights / ctx.total
        log_spread = factor.diagonal(dim1=-2, dim2=-1).log() @ weights / ctx.total
        ctx.save_for_backward(factor, whitened / amplitude.sqrt()[:, None, None])
        log_amplitude = amplitude.log()
        ctx.mark_non_differentiable(log_amplitude)
        return log_spread + (log_amplitude + 1 + math.log(2 * math.pi)) / 2, log_amplitude

    @staticmethod
    def backward(ctx: Any, upstream: Tensor, _: Tensor) -> tuple[Tensor, None, None]:
        factor, whitened = ctx.saved_tensors

        def slope_of_first(rows: int) -> Tensor:
            corner = factor[:, :rows, :rows]
            alpha = torch.linalg.solve_triangular(corner.mT, whitened[:, :rows], upper=True)
            return torch.cholesky_inverse(corner).baddbmm_(alpha, alpha.mT, alpha=-1)

        slope = slope_of_first(factor.shape[-1])
        slope[:, : ctx.seen, : ctx.seen] -= (1 - SEEN_WEIGHT) * slope_of_first(ctx.seen)
        return slope.mul_(upstream[:, None, None] / (2 * ctx.total)), None, None
