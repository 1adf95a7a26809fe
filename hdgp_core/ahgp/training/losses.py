"""What training minimizes, in nats for each row."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from hdgp_core.ahgp.network import Network, PeriodicNetwork, Prediction, StagedNetwork
from hdgp_core.ahgp.periodic_components import PeriodicComponents
from hdgp_core.ahgp.periodic_stage import ScoredPeaks
from hdgp_core.ahgp.pooling import PooledDraft
from hdgp_core.ahgp.probe import with_noise
from hdgp_core.ahgp.training.tasks import DENSE_INPUTS, Tasks
from hdgp_core.gp.algebra import batched_cholesky, batched_inverse

# Held-out rows count fully and seen rows this much: fitting the seen rows alone would teach the
# network to overfit wide tables, as maximum likelihood does.
SEEN_WEIGHT = 0.15
DRAFT_WEIGHT, POOLED_WEIGHT = 0.3, 0.5
AMPLITUDE_WEIGHT = 0.02
# Likelihood barely minds an idle input with a moderate lengthscale, but a reader does. Each e-fold
# by which one falls short of this many standard deviations costs this much, shared among inputs.
IDLE_LENGTHSCALE, IDLE_WEIGHT = 200.0, 0.04
# Nor does likelihood mind a long component beside the true one, which triples what is reported.
LENGTHSCALE_WEIGHT = 0.25
PEAK_WEIGHT = 0.1
SAME_PEAK = 0.5  # cycles across an input's range


def batch_loss(network: Network, tasks: Tasks, is_marginal: bool) -> tuple[Tensor, Tensor]:
    """The loss to descend, and each task's score."""
    X, y, periodic = tasks.X[:, : tasks.seen], tasks.y[:, : tasks.seen], tasks.periodic
    if not isinstance(network, StagedNetwork):
        return (marginal_loss if is_marginal else held_out_loss)(network(X, y), tasks)
    with torch.set_grad_enabled(torch.is_grad_enabled() and periodic is None):
        prediction = network(X, y)
    peaks = y.new_zeros(())
    if isinstance(network, PeriodicNetwork):
        peaks = peak_loss(network.score_peaks(prediction), periodic)
        if periodic is not None:  # it is given the true peaks, so neither part waits for the other
            prediction = network.with_periodic(X, y, periodic, prediction)
            peaks = peaks + peak_loss(network.score_peaks(prediction), None, taken=periodic)
    loss, scores = held_out_loss(prediction, tasks)
    if periodic is None and X.shape[2] <= DENSE_INPUTS[1]:
        pooled, scores = pooled_loss(network.pooled(prediction, tasks.X), scores.detach(), tasks)
        loss = loss + POOLED_WEIGHT * pooled
    return loss + PEAK_WEIGHT * peaks, scores


def pooled_loss(pooled: PooledDraft, rival: Tensor, tasks: Tasks) -> tuple[Tensor, Tensor]:
    """The loss to descend, and each task's score under the kernel that the network prefers."""
    scores, _ = held_out_scores(pooled.correlations(tasks.X), pooled.joint.log_noise_ratio, tasks)
    gains = rival - scores.detach()
    choice = functional.binary_cross_entropy_with_logits(
        pooled.log_odds, (gains > 0).double(), weight=gains.abs().clamp(max=0.3)
    )
    return scores.mean() + choice, torch.where(pooled.log_odds > 0, scores, rival)


def peak_loss(
    peaks: ScoredPeaks, truth: PeriodicComponents | None, taken: PeriodicComponents | None = None
) -> Tensor:
    """Cross-entropy of "this peak is a true period", summed over each task's peaks."""
    labels = peaks.near(truth, SAME_PEAK) if truth else torch.zeros_like(peaks.exists)
    losses = functional.binary_cross_entropy_with_logits(
        peaks.log_odds, labels.float(), reduction="none"
    )
    return (losses * peaks.apart_from(taken)).sum((1, 2)).mean()


def marginal_loss(prediction: Prediction, tasks: Tasks) -> tuple[Tensor, Tensor]:
    """The paper's loss, the negative log marginal likelihood. It is its own validation score."""
    covariance = with_noise(prediction.mixture.gram(tasks.X), prediction.log_noise_ratio)
    law = torch.distributions.MultivariateNormal(
        torch.zeros_like(tasks.y), scale_tril=batched_cholesky(covariance), validate_args=False
    )
    scores = -law.log_prob(tasks.y) / tasks.y.shape[1]
    return scores.mean(), scores


def held_out_loss(prediction: Prediction, tasks: Tasks) -> tuple[Tensor, Tensor]:
    """The loss to descend, which covers drafts and amplitude too, and the mixture's own scores."""
    scores, log_amplitude = held_out_scores(
        prediction.mixture.gram(tasks.X), prediction.log_noise_ratio, tasks
    )
    amplitude_loss = functional.huber_loss(prediction.log_amplitude, log_amplitude)
    loss = scores.mean() + AMPLITUDE_WEIGHT * amplitude_loss
    for draft in prediction.drafts:
        drafts, _ = held_out_scores(draft.correlations(tasks.X), draft.log_noise_ratio, tasks)
        loss = loss + DRAFT_WEIGHT * drafts.mean()
    if tasks.idle is not None:
        main = prediction.mixture.component_lengthscales[..., 0]
        loss = loss + IDLE_WEIGHT * ((IDLE_LENGTHSCALE / main).log().relu() * tasks.idle).mean()
    if tasks.lengthscales is not None:
        is_known = tasks.lengthscales > 0
        reported = prediction.mixture.summary_lengthscales(torch.ones_like(tasks.lengthscales))
        misses = (reported / torch.where(is_known, tasks.lengthscales, reported)).log()
        by_task = misses.square().log1p().sum(1) / is_known.sum(1).clamp(min=1)
        loss = loss + LENGTHSCALE_WEIGHT * by_task.mean()
    return loss, scores


def held_out_scores(
    correlations: Tensor, log_noise_ratio: Tensor, tasks: Tasks
) -> tuple[Tensor, Tensor]:
    """Each task's loss at its best amplitude, and the logarithms of those amplitudes."""
    covariance = with_noise(correlations, log_noise_ratio)
    return _SequentialLoss.apply(covariance, tasks.y, tasks.seen)


class _SequentialLoss(torch.autograd.Function):
    """The weighted mean of -log p(row | earlier rows), with the amplitude solved for.

    Solving for it bounds the gradient, which otherwise explodes on nearly noiseless tasks.
    """

    @staticmethod
    def forward(ctx: Any, covariance: Tensor, y: Tensor, seen: int) -> tuple[Tensor, Tensor]:
        factor = batched_cholesky(covariance.detach())
        whitened = torch.linalg.solve_triangular(factor, y[..., None], upper=False)
        weights = torch.ones_like(y[0])
        weights[:seen] = SEEN_WEIGHT
        ctx.total, ctx.seen = len(weights) - (1 - SEEN_WEIGHT) * seen, seen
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
            return batched_inverse(corner).baddbmm_(alpha, alpha.mT, alpha=-1)

        slope = slope_of_first(factor.shape[-1])
        slope[:, : ctx.seen, : ctx.seen] -= (1 - SEEN_WEIGHT) * slope_of_first(ctx.seen)
        return slope.mul_(upstream[:, None, None] / (2 * ctx.total)), None, None
