"""`ahgp_kernel`: the network's prediction, to start a GPyTorch model of one's own from."""

from typing import TYPE_CHECKING, Any

from hdgp_core.ahgp.inference import load
from hdgp_core.ahgp.periodic_search import search_periods
from hdgp_core.arrays import as_inputs, as_targets
from hdgp_core.gp.dataset import Dataset
from hdgp_core.models.methods import MOST_ROWS
from hdgp_core.models.observations import Observations
from hdgp_core.storage.files import FilePath

if TYPE_CHECKING:
    from gpytorch.kernels import ScaleKernel


def ahgp_kernel(X: Any, y: Any, weights: FilePath | None = None) -> tuple["ScaleKernel", float]:
    """Predicts a GPyTorch kernel and a noise variance for these rows, in one pass of the network.

    The rows are read as they are. Unlike `fit`, this leaves out no outlier and takes no logarithm.

    Args:
        X: The inputs, with a row for each measurement and no blank cells.
        y: The measured values.
        weights: A file from `hdgp train`, in place of the shipped weights.

    Returns:
        The kernel and the variance of the noise, both for the units of `X` and `y`. The kernel is
        in float64: a `ScaleKernel` of a product with one `SpectralMixtureKernel` for each input.
        It goes with a constant mean at the average of `y`.

    Examples:
        >>> X = np.random.default_rng(0).random((40, 3))
        >>> kernel, noise_variance = hd.ahgp_kernel(X, np.sin(4 * X[:, 0]) + X[:, 1])
        >>> len(kernel.base_kernel.kernels)
        3
    """
    from hdgp_core.models.gpytorch_kernels import build_kernel, scaled  # GPyTorch is slow to import

    X = as_inputs(X)
    rows = Observations.of(X, as_targets(y, len(X)), None, None, None)
    rows.require_fittable()
    data = Dataset.of(X, rows.y).subsample(MOST_ROWS)
    (member,) = search_periods(data, load(weights, data.rows))[0].posterior.describe()
    return scaled(build_kernel(member["kernel"]), member["amplitude"]), member["noise_variance"]
