"""What the network is shown: statistics of each column, and of a plain SE GP on all of them.

Every statistic is a sum over rows and treats all columns alike, which keeps the network
invariant to row order and equivariant to column order.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from hdgp_core.gp.algebra import batched_cholesky, batched_inverse, quadratic_forms
from hdgp_core.gp.kernels import squared_distances

PATCHES = 8
FREQUENCIES = (1.5, 3.0, 6.0, 15.0)  # radians for each standard deviation of an input
PATCH_FEATURES, COLUMN_FEATURES, TASK_FEATURES = 9, 26, 12
TINY = 1e-12
MOST_PARTNERS, BLOCK = 1024, 128  # inputs; the products of a block of them stay in a cache
LOG_LENGTHSCALE_RANGE = (math.log(0.01), math.log(1e4))


@dataclass(frozen=True)
class Draft:
    """An SE kernel's log lengthscales (b, d) and log noise-to-amplitude ratio (b,)."""

    log_lengthscales: Tensor
    log_noise_ratio: Tensor

    def detach(self) -> "Draft":
        return Draft(self.log_lengthscales.detach(), self.log_noise_ratio.detach())

    def correlations(self, X: Tensor) -> Tensor:
        scaled = X * torch.exp(-self.log_lengthscales)[:, None, :]
        return squared_distances(scaled, scaled).clamp(max=120).mul_(-0.5).exp_()


@dataclass(frozen=True)
class Evidence:
    patches: Tensor  # (b, d, PATCHES, PATCH_FEATURES)
    columns: Tensor  # (b, d, COLUMN_FEATURES)
    task: Tensor  # (b, TASK_FEATURES)
    log_amplitude: Tensor  # (b,), the draft's most likely amplitude
    errors: Tensor  # (b, n), each row's when it is left out, in standard deviations
    slopes: Tensor  # (b, d, n), of the posterior mean
    distinct: Tensor  # (b, d), the number of values that an input takes


def evenly_spaced(count: int, rows: int, device: torch.device) -> Tensor:
    return torch.arange(count, device=device) * rows // count


def with_noise(correlations: Tensor, log_noise_ratio: Tensor) -> Tensor:
    diagonal = correlations.diagonal(dim1=-2, dim2=-1) + log_noise_ratio.exp()[:, None]
    return correlations.diagonal_scatter(diagonal, dim1=-2, dim2=-1)


class Probe:
    """Holds what no draft changes, and reports how a draft fits."""

    def __init__(self, X: Tensor, y: Tensor) -> None:
        self.X, self.y, self.squares = X, y, X * X
        rows, inputs = X.shape[1:]
        self.columns = columns = X.mT.float().contiguous()  # (b, d, n)
        exact = X.mT.contiguous()
        ordered = exact.sort(-1).values
        below = torch.searchsorted(ordered, exact)
        through = torch.searchsorted(ordered, exact, right=True)
        # A patch is a soft quantile of one column. Tied rows share a rank, so order cannot matter.
        position = (below + through - 1).float() * ((PATCHES - 1) / (2 * max(rows - 1, 1)))
        knots = torch.arange(PATCHES, device=X.device)[:, None]
        membership = (1 - (position[:, :, None, :] - knots).abs()).relu()  # (b, d, patch, n)
        counts = membership.sum(-1)
        self.patch_weights, self.patch_roots = (
            membership / (counts[..., None] + 1e-3),
            counts.sqrt(),
        )
        levels = y.float()[:, None, :]
        self.patch_centres, level, energy = self._patch_means(columns, levels, levels.square())
        self.patch_shape = (
            self.patch_roots * math.sqrt(PATCHES / rows) - 1,
            self.patch_centres.asinh(),
            2 * level,
            (energy - 1).asinh(),
        )

        angles = columns[:, :, None, :] * columns.new_tensor(FREQUENCIES)[:, None]
        self.sinusoids = torch.cat([angles.cos(), angles.sin()], 2).flatten(1, 2)  # (b, d·2f, n)
        overlap = (columns / rows @ columns.mT).square_()
        overlap.diagonal(dim1=-2, dim2=-1).fill_(1)
        company = overlap.sum(-1).log()
        self.neighbours = overlap.square_().div_(overlap.sum(-1, keepdim=True))
        linear = (X * y[..., None]).mean(1)
        self.distinct = (1 / (through - below)).sum(-1).round()
        self.column_shape = _stack(
            (self.squares * X).mean(1).asinh(),
            self.squares.square().mean(1).log1p() - 1,
            self.distinct.log() / 2 - 1.5,
            company,
            self.neighbours.diagonal(dim1=-2, dim2=-1),
            2 * linear,
            (linear * math.sqrt(rows)).asinh(),
        )
        self.task_shape = _stack(
            y.new_full(y.shape[:1], math.log(rows) - 4.5),
            y.new_full(y.shape[:1], math.log(inputs) / 1.5 - 1.5),
            (y**3).mean(1).asinh(),
            (y**4).mean(1).log1p() - 1.4,
        )

    def examine(self, draft: Draft) -> Evidence:
        X, y, rows = self.X, self.y, self.X.shape[1]
        kernel = draft.correlations(X)
        noise_ratio = draft.log_noise_ratio.exp()[:, None]
        factor = batched_cholesky(kernel, noise_ratio)
        inverse = batched_inverse(factor)
        alpha = (inverse @ y[..., None]).squeeze(-1)
        amplitude = (alpha * y).mean(1) + TINY
        precision = inverse.diagonal(dim1=-2, dim2=-1)
        left_out = alpha / precision  # each row's error, predicted from the other rows
        alpha = alpha / amplitude.sqrt()[:, None]
        surprise = alpha / precision.sqrt()

        # The sums Σ_j k_ij α_j Δ_ij and Σ_j k_ij α_j Δ_ij², for all inputs in one product.
        weighted = alpha[..., None] * X
        first, second = (kernel @ torch.cat([weighted, weighted * X], -1)).chunk(2, -1)
        fitted = kernel @ alpha[..., None]
        relevance = torch.exp(-2 * draft.log_lengthscales)
        slopes = (first - X * fitted) * (relevance * amplitude.sqrt()[:, None])[:, None, :]
        response = X * first - (self.squares * fitted + second) / 2  # ∂K/∂(1/ℓ²) times α

        noise_share = noise_ratio * precision
        noise_score = (noise_share * (surprise**2 - 1)).sum(1)
        log_determinant = 2 * factor.diagonal(dim1=-2, dim2=-1).log().mean(1)
        task = _stack(
            draft.log_noise_ratio / 4 + 1,
            amplitude.log() / 3,
            (amplitude.log() + log_determinant) / 3 + 0.5,
            (left_out.square().mean(1) + TINY).log() / 3 + 0.5,
            (noise_score / (noise_share.square().sum(1) + TINY).sqrt()).asinh(),
            2 * noise_share.mean(1) - 1,
            surprise.square().square().mean(1).log1p() - 1.4,
            relevance.sum(1).log() / 2,
        )
        columns = [
            self.column_shape,
            self._likelihood_scores(kernel, inverse, alpha, response, relevance),
            self._interaction_scores(surprise.float(), relevance),
            _stack(
                (draft.log_lengthscales - math.log(X.shape[2]) / 2) / 2,
                (relevance / relevance.sum(1, keepdim=True)).log() / 4 + 1,
                (slopes.square().mean(1) + TINY).log() / 6 + 1,
                slopes.sum(1).abs() / (rows * slopes.square().sum(1) + TINY).sqrt(),
            ),
        ]
        errors, slopes = surprise.float(), slopes.mT.float()
        return Evidence(
            self._patches(errors, slopes),
            torch.cat(columns, -1),
            torch.cat([self.task_shape, task], -1),
            amplitude.log(),
            errors,
            slopes,
            self.distinct,
        )

    def _likelihood_scores(
        self, kernel: Tensor, inverse: Tensor, alpha: Tensor, response: Tensor, relevance: Tensor
    ) -> Tensor:
        """The likelihood's slope in each 1/ℓ², and in spectral mass at a few frequencies."""
        X, rows = self.X, self.X.shape[1]
        cost = inverse * kernel
        gain = (alpha[..., None] * response).sum(1)
        penalty = quadratic_forms(cost, X.mT) - (cost.sum(1, keepdim=True) @ self.squares)[:, 0]
        score = (gain - penalty) / 2
        # Average information: a curvature that needs no n×n matrix for each input.
        information = (quadratic_forms(inverse, response.mT) - gain**2 / rows).relu() / 2 + 1e-6
        doubt = information.sqrt()
        significance = (score / doubt).asinh().float()

        size = torch.linalg.vector_norm(cost, dim=(1, 2), keepdim=True) + TINY
        # The last use of both matrices. Tiny entries would be denormal as float32, and slow.
        push = cost.addcmul_(kernel.mul_(alpha[:, :, None]), alpha[:, None, :], value=-1)
        push = functional.hardshrink(push.float(), 1e-20)
        power = quadratic_forms(push, self.sinusoids).unflatten(1, (-1, 2, len(FREQUENCIES)))
        spectrum = (push.sum((1, 2), keepdim=True) - power.sum(2)) / size
        scores = _stack(
            significance,
            (self.neighbours @ significance[..., None]).squeeze(-1),
            (score * relevance).asinh(),
            (score / (information * relevance)).asinh() / 2,
            (information * relevance**2).log() / 6,
            2 * score / (gain.abs() + penalty.abs() + 1e-6),
            (penalty * relevance).asinh(),
            ((score - score.mean(1, keepdim=True)) / doubt).asinh(),
        )
        return torch.cat([scores, spectrum.asinh().float()], -1)

    def _interaction_scores(self, surprise: Tensor, relevance: Tensor) -> Tensor:
        """How strongly the rows' errors follow a product of this input with any other.

        Among thousands, once a draft tells inputs apart, only the most relevant are such others.
        """
        weighted, inputs = self.columns * surprise[:, None, :], relevance.shape[1]
        places = torch.arange(inputs, device=relevance.device)
        partners = places.expand_as(relevance)
        if inputs > MOST_PARTNERS and relevance.std(1).all():
            partners = relevance.topk(MOST_PARTNERS // 4).indices
        others = self.columns.take_along_dim(partners[..., None], 1).mT
        squares, parts = others.square(), []
        for own, block in zip(places.split(BLOCK), weighted.split(BLOCK, 1), strict=True):
            scores = (block @ others).square_().div_((block.square() @ squares).add_(1e-3))
            scores.masked_fill_(own[:, None] == partners[:, None], 0)
            parts.append((scores.amax(-1), scores.mean(-1)))
        strongest, mean = (torch.cat(each, 1) for each in zip(*parts, strict=True))
        alone = weighted * self.columns
        alone = alone.sum(-1).square() / (alone.square().sum(-1) + 1e-3)
        by_chance = 2 * math.log(partners.shape[1])
        return _stack(alone.log1p(), ((strongest - by_chance) / 4).asinh(), mean)

    def _patches(self, surprise: Tensor, slopes: Tensor) -> Tensor:
        """Patch means of what each row knows, having seen all inputs: its error and slope."""
        x, surprise, root = self.columns, surprise[:, None, :], self.patch_roots
        slopes = slopes * (slopes.square().mean(-1, keepdim=True) + TINY).rsqrt()
        squares = surprise.square()
        means = self._patch_means(surprise, squares, surprise * x, slopes, slopes.square())
        error, scatter, tilt, slope, steepness = means
        return _stack(
            *self.patch_shape,
            (error * root).asinh(),
            ((scatter - squares.mean(-1, keepdim=True)) * root / 2).asinh(),
            ((tilt - error * self.patch_centres) * root * 3).asinh(),
            slope,
            steepness.log1p(),
        )

    def _patch_means(self, *values: Tensor) -> tuple[Tensor, ...]:
        return (torch.stack(torch.broadcast_tensors(*values), -2) @ self.patch_weights.mT).unbind(
            -2
        )


def _stack(*features: Tensor) -> Tensor:
    return torch.stack(features, -1).float()
