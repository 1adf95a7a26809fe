"""`gradients`: the lengthscale gradient at the start of a fit, against the number of inputs."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from hdgp_core.arrays import Array, as_targets, from_cube, standardize
from hdgp_core.display import Displayable
from hdgp_core.errors import InputError, require_choice, require_whole
from hdgp_core.gp.dataset import as_array
from hdgp_core.gp.kernels import KERNELS
from hdgp_core.lab.problems.catalogue import Problem, problem
from hdgp_core.lesson.risk import FEWEST_ROWS, MOST_INPUTS, MOST_ROWS
from hdgp_core.lesson.samples import DESIGNS, design_samples
from hdgp_core.starts import Start, parse_start
from hdgp_core.vanishing.gradients import GradientCurve, KernelStart, gradient_curves
from hdgp_core.vanishing.stalling import outlook

DESIGN_NAMES = {label.lower(): label for label in DESIGNS}
MOST_SEEDS = 100


@dataclass(frozen=True, eq=False, repr=False)
class Gradients(Displayable):
    """The gradients that `gradients` measured.

    Examples:
        >>> measured = hd.gradients([10, 300], kernels=["se"], starts=[0.693], seeds=1)
        >>> measured.frame["verdict"].tolist()
        ['safe', 'dead for Adam and L-BFGS-B']
    """

    curves: tuple[GradientCurve, ...] = field(repr=False)  # internal: what the figure draws

    @cached_property
    def frame(self) -> pd.DataFrame:
        """A row for each kernel, start, dimension `d` and seed.

        `lengthscale` is the start's value at that dimension. `gradient` is the gradient's norm,
        which is 0 below about 1e-308, while `log10_gradient` goes on. `verdict` is "safe", or it
        names the optimizers that cannot follow so small a gradient.
        """
        rows = [
            (arm.kernel, str(arm.start), int(d), seed, arm.start.lengthscale(d), 10.0**log, log)
            for curve in self.curves
            for arm in [curve.arm]
            for d, by_seed in zip(curve.dimensions, curve.log10_gradients.T, strict=True)
            for seed, log in enumerate(by_seed.tolist())
        ]
        columns = ["kernel", "start", "d", "seed", "lengthscale", "gradient", "log10_gradient"]
        frame = pd.DataFrame(rows, columns=columns)
        return frame.assign(verdict=frame["log10_gradient"].map(outlook))

    @property
    def medians(self) -> pd.DataFrame:
        """The median gradient, with a row for each dimension and a column for each curve."""
        columns = {f"{c.arm.kernel} from {c.arm.start}": 10.0**c.median for c in self.curves}
        return pd.DataFrame(columns, pd.Index(self.curves[0].dimensions, name="d"))

    def __repr__(self) -> str:
        return self.medians.to_string(float_format="{:.1e}".format)


def gradients(
    dimensions: Iterable[int],
    kernels: Sequence[Any] | Mapping[str, Any] = ("se", "matern"),
    starts: Sequence[float | str] = ("ln2", "sqrt_d"),
    *,
    f: Any = "hartmann6",
    rows: int = 100,
    seeds: int = 5,
    design: str = "uniform",
) -> Gradients:
    """Measures the gradient that the lengthscales get at the start of a fit, against dimension.

    The gradient is what GPyTorch's optimizer sees: the norm of the gradient of the log marginal
    likelihood per row, in the raw lengthscales. The inputs lie in the unit cube, the target is
    standardized, and the noise variance is ln 2, as GPyTorch starts it.

    Args:
        dimensions: The numbers of inputs at which to measure.
        kernels: A list of kernels, or a dict from labels to kernels. A kernel is "se", "matern",
            or your own: a GPyTorch kernel, a GPyTorch kernel class, or a function from the
            dimension to a GPyTorch kernel. Sums and products are allowed. A class gets one
            lengthscale for each input.
        starts: The starting lengthscales. Each is a number, "ln2", "sqrt_d", "msr", "hvarfner",
            or a multiple of √d such as "0.1*sqrt_d". All of a kernel's lengthscales start there.
        f: The target. A test problem, or its name, reads its own number of inputs, and the other
            inputs have no effect. Your own function gets a (rows, d) array in the unit cube, for
            each dimension d, and returns a value for each row.
        rows: The number of points in each sample.
        seeds: The number of samples.
        design: How the points are drawn: "uniform", "sobol" or "latin hypercube".

    Returns:
        The measurements, with `frame`, `medians` and `plot()`.

    Examples:
        >>> measured = hd.gradients([10, 100, 300], ["se", "matern"], [0.693, "sqrt_d"])
        >>> measured.frame.shape
        (60, 8)
        >>> figure = measured.plot()

        With a kernel of your own:

        >>> from gpytorch.kernels import LinearKernel, RQKernel
        >>> mine = lambda d: RQKernel(ard_num_dims=d) + LinearKernel()
        >>> hd.gradients([300], {"RQ + linear": mine}, ["ln2"], seeds=1).frame["verdict"][0]
        'safe'
    """
    sizes = sorted(
        {require_whole("dimension", d, 1, MOST_INPUTS) for d in _listed("dimensions", dimensions)}
    )
    parsed = list(dict.fromkeys(map(parse_start, _listed("starts", starts))))
    labelled, target = _labelled(kernels, sizes[-1]), problem(f) if isinstance(f, str) else f
    if not callable(target):
        raise InputError(
            f"f is a {type(f).__name__}. Give a test problem, its name, or a function."
        )
    X = design_samples(
        require_whole("number of rows", rows, FEWEST_ROWS, MOST_ROWS),
        max(sizes[-1], target.dimension if isinstance(target, Problem) else 0),
        range(require_whole("number of seeds", seeds, 1, MOST_SEEDS)),
        DESIGN_NAMES[require_choice("design", design, DESIGN_NAMES)],
    )
    targets, measured = _targets(target, X), []
    for d in sizes:
        inputs, y = torch.as_tensor(X[..., :d]), targets(d)
        measured.append([_measured(each, parsed, inputs, y) for each in labelled.values()])
    by_arm: Array = np.moveaxis(np.array(measured), 0, -1).reshape(-1, len(X), len(sizes))
    arms = [KernelStart(label, start) for label in labelled for start in parsed]
    pairs = zip(arms, by_arm, strict=True)
    return Gradients(tuple(GradientCurve(arm, np.array(sizes), logs) for arm, logs in pairs))


def _listed(name: str, given: Any) -> list[Any]:
    """Returns the values as a list, of which a single value makes a list of one."""
    is_many = isinstance(given, Iterable) and not isinstance(given, str | torch.nn.Module)
    if not (values := list(given) if is_many else [given]):
        raise InputError(f"The list of {name} is empty. Give at least one.")
    return values


def _labelled(kernels: Any, dimension: int) -> dict[str, Any]:
    """Checks the kernels, and labels any that are not given in a dict."""
    given = _listed("kernels", kernels.values() if isinstance(kernels, Mapping) else kernels)
    names = [_name(kernel, dimension) for kernel in given]
    labels = list(map(str, kernels)) if isinstance(kernels, Mapping) else names
    if len(set(labels)) < len(labels):
        raise InputError("Two kernels have the same name. Give them as a dict, with a label each.")
    return dict(zip(labels, given, strict=True))


def _name(kernel: Any, dimension: int) -> str:
    if not callable(kernel):
        return require_choice("kernel", kernel, KERNELS)
    from hdgp_core.vanishing.foreign.any_kernel import built, label_of  # slow to import

    return label_of(built(kernel, dimension))


def _targets(f: Callable[[Array], Any], X: Array) -> Callable[[int], Tensor]:
    """Returns the standardized targets of all samples, as a function of the dimension."""

    def standardized(points: Array) -> Tensor:
        y = np.array([as_targets(f(sample.copy()), len(sample)) for sample in points])
        if not np.ptp(y, axis=1).all():
            raise InputError("f has the same value at every point. Give a function that varies.")
        return torch.as_tensor(standardize(y.T).T)

    if not isinstance(f, Problem):
        return lambda d: standardized(X[..., :d])
    fixed = standardized(from_cube(X[..., : f.dimension], f.bounds))
    return lambda _: fixed


def _measured(kernel: Any, starts: Sequence[Start], X: Tensor, y: Tensor) -> list[Array]:
    """Returns, for each start, the log10 of the gradient on each sample."""
    if isinstance(kernel, str):
        arms = [KernelStart(kernel, start) for start in starts]
        return [curve.log10_gradients[:, 0] for curve in gradient_curves(X, y, arms, [X.shape[2]])]
    from hdgp_core.vanishing.foreign.any_kernel import log10_gradients

    return [log10_gradients(kernel, start, as_array(X), as_array(y)) for start in starts]
