"""Finding the pairs of inputs that act together, beyond what a model already explains."""

import math

import numpy as np
import torch
from torch import Tensor

from hdgp_core.gp.dataset import as_array
from hdgp_core.gp.exact import ExactPosterior

MOST_INPUTS = 48  # the most relevant: the work goes as the square of their number
ROWS_A_PAIR = 5  # at the least
PATIENCE = 12  # products that may be added without a gain, since together they may bring one


def likely_pairs(model: ExactPosterior, inputs: Tensor) -> Tensor:
    """(p, 2), by forward selection among products of two `inputs`, of which one may be squared.

    It keeps the set with the best extended BIC (Chen and Chen 2008), which pays for the search.
    """
    data, rows = model.data, model.data.rows
    inputs = inputs[(model.lengthscales / data.spread)[inputs].argsort(stable=True)[:MOST_INPUTS]]
    if len(inputs) < 3:  # the joint kernel is that pair's already
        return inputs.new_zeros(0, 2)
    straight = (data.inputs - data.inputs.mean(0)) / data.spread
    squared = straight.square() - 1 - straight * (straight**3).mean(0)
    pairs = torch.combinations(inputs.sort().values)
    shapes = (straight, straight), (straight, squared), (squared, straight)
    columns = [first[:, pairs[:, 0]] * second[:, pairs[:, 1]] for first, second in shapes]
    whitened = as_array(model.whitened(torch.column_stack([data.targets, *columns])))
    errors, products = whitened[:, 0], whitened[:, 1:]
    sizes, count, misfit = np.square(products).sum(0), products.shape[1], errors @ errors
    least_sizes, basis, chosen, gains = 1e-6 * sizes + 1e-12, products[:, :0], list[int](), [0.0]
    while len(chosen) < min(rows // ROWS_A_PAIR, count, int(np.argmax(gains)) + PATIENCE):
        chosen.append(int(np.argmax((errors @ products) ** 2 / np.maximum(sizes, least_sizes))))
        new = products[:, chosen[-1]] - basis @ (products[:, chosen[-1]] @ basis)
        new /= np.linalg.norm(new) + 1e-300
        errors, sizes = errors - new * (new @ errors), sizes - (new @ products) ** 2
        basis, fit = np.column_stack([basis, new]), math.log(misfit / (errors @ errors + 1e-300))
        cost = len(chosen) * math.log(rows) / 4 + math.log(math.comb(count, len(chosen)))
        gains.append(rows * fit / 2 - cost)
    return pairs[sorted({place % len(pairs) for place in chosen[: np.argmax(gains)]})]
