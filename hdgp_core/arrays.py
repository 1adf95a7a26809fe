"""Turning what users pass into checked NumPy arrays."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hdgp_core.errors import InputError, quoted

Array = NDArray[Any]
INTERVAL = 1.96  # standard deviations to each side of a 95% interval
LARGEST_VALUE = 1e100  # its square, and a variance times it, still fit in float64
SMALLEST_RANGE = 1e-100  # likewise


def standardize(values: Array, reference: Array | None = None) -> Array:
    """Give columns the mean 0 and variance 1 of `reference`. Constant ones become 0."""
    reference = values if reference is None else reference
    varies = np.ptp(reference, axis=0) > 0
    return varies * (values - reference.mean(0)) / np.where(varies, reference.std(0), 1)


def as_numbers(name: str, values: Any, gaps: bool = False, keeps_nan: bool = False) -> Array:
    """A finite float64 copy of an array, list, frame or tensor.

    With `gaps`, whatever is not finite becomes NaN. With `keeps_nan`, NaN alone is allowed.
    """
    if hasattr(values, "detach"):
        values = values.detach().cpu().numpy()
    if not gaps:
        require_unmasked(name, values)
    try:
        if np.asarray(values).dtype.kind in "cmM":
            raise TypeError("complex numbers, dates and durations are not supported")
        array = np.array(values, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"{name} must hold only numbers, in rows of equal length ({error}). "
            "Encode or drop text columns and missing values."
        ) from error
    faulty = ~(np.abs(array) <= LARGEST_VALUE) | (np.ma.isMaskedArray(values) and values.mask)
    faulty &= ~(keeps_nan & np.isnan(array))
    if gaps:
        array[faulty] = np.nan
    elif faulty.any():
        first = array[faulty].flat[0]
        fault = "NaN" if np.isnan(first) else "infinity" if np.isinf(first) else f"{first:g}"
        place = ", ".join(map(str, np.argwhere(np.atleast_1d(faulty))[0]))
        raise InputError(
            f"{name} holds {fault} at index [{place}] ({faulty.sum()} such in all). "
            f"Drop those rows, or give finite numbers below {LARGEST_VALUE:g}."
        )
    return array


def require_unmasked(name: str, values: Any) -> None:
    """NumPy drops a mask in silence, and what lies under it is no measurement."""
    parts = values if isinstance(values, list | tuple) else [values]
    if count := sum(np.ma.count_masked(part) for part in parts if np.ma.isMaskedArray(part)):
        raise InputError(f"{name} has {count:,} masked value(s). Drop those rows, or fill them in.")


def require_resolvable(name: str, values: Array) -> None:
    """Each column is constant, or varies by enough for its variance to be a float64."""
    ranges = np.atleast_1d(np.fmax.reduce(values) - np.fmin.reduce(values))
    if (tiny := (ranges > 0) & (ranges < SMALLEST_RANGE)).any():
        place = f"Column {tiny.argmax()} of {name}" if values.ndim > 1 else name
        raise InputError(
            f"{place} varies by only {ranges[tiny][0]:.3g}, too little to compute with. Multiply "
            "it by a power of ten, or take its logarithm."
        )


def as_inputs(X: Any, columns: int | None = None, gaps: bool = False) -> Array:
    """An (n, d) array. A flat one is a single column, or a single row if `columns` says so.

    With `gaps`, NaN is allowed. Infinity and masked values never are.
    """
    array = as_numbers("X", X, keeps_nan=gaps)
    if array.ndim == 1:
        array = array[:, None] if columns in (None, 1) else array[None, :]
    if array.ndim != 2 or array.shape[1] == 0:
        raise InputError(f"X has shape {array.shape}. Give it as (rows, inputs).")
    if columns is not None and array.shape[1] != columns:
        raise InputError(f"X has {array.shape[1]} columns. Give one for each of {columns} inputs.")
    return array


def column_names(X: Any) -> tuple[str, ...] | None:
    """A frame's, unless two are alike."""
    names = tuple(map(str, getattr(X, "columns", ())))
    return names if names and len(set(names)) == len(names) else None


def in_order_of(names: Sequence[str] | None, X: Any) -> Any:
    """X's columns, matched to `names`. If it has others, they go by position, with a warning.

    A dict or a Series is one row, or whole columns, by name.
    """
    if names is None or not hasattr(X, "keys"):
        return X
    labels = list(X.keys())
    given = list(map(str, labels))
    if all(given.count(name) == 1 for name in names):
        return np.column_stack([X[labels[given.index(name)]] for name in names])
    is_column = len(names) == 1 and not hasattr(X, "columns")  # its labels are those of rows
    if not (is_column or _are_positions(given) or _are_positions(names)):
        missing = [name for name in names if given.count(name) != 1]
        cause = f"X has no column of its own named {quoted(missing[:8])}"
        if len(given) != len(names):
            raise InputError(f"{cause}. Give one for each of {len(names)} inputs.")
        warnings.warn(
            f"{cause}, so its columns are taken by position, as {quoted(names[:8])}. Rename "
            "them, or pass an array.",
            stacklevel=3,
        )
    return X


def _are_positions(names: Sequence[str]) -> bool:
    return all(name == str(place) for place, name in enumerate(names))


def as_targets(y: Any, rows: int, gaps: bool = False) -> Array:
    array = np.atleast_1d(as_numbers("y", y, gaps))
    if array.shape[1:] not in ((), (1,)):
        raise InputError(f"y has shape {array.shape}. Give one target value for each row.")
    if len(array) != rows:
        raise InputError(
            f"X has {rows} rows but y has {len(array)} values. Give one value for each row."
        )
    return array.reshape(-1)


def as_noise(noise: Any, rows: int) -> Array:
    """A standard deviation for each row, from one for each or one for all."""
    stds = as_numbers("noise", noise).reshape(-1)
    if len(stds) not in (1, rows):
        raise InputError(f"noise has {len(stds)} values for {rows} rows. Give one for each row.")
    if (stds < 0).any():
        raise InputError(f"noise holds {stds.min():g}. Give standard deviations, from 0 up.")
    return np.resize(stds, rows)


def as_bounds(bounds: Any) -> Array:
    listed = list(bounds.values()) if isinstance(bounds, Mapping) else bounds
    require_unmasked("bounds", listed)
    if np.isnan(pairs := as_numbers("bounds", listed, gaps=True)).any():
        raise InputError("A bound is missing or infinite. Give each input finite bounds.")
    if pairs.ndim != 2 or pairs.shape[1] != 2 or not len(pairs):
        raise InputError(
            f"The bounds have shape {pairs.shape}. Give one (low, high) pair for each input, "
            "such as [(0, 1), (-5, 5)]."
        )
    for index, (low, high) in enumerate(pairs):
        if low >= high:
            raise InputError(f"Input {index} has bounds ({low:g}, {high:g}). Put low below high.")
    return pairs


def to_cube(X: Array, bounds: Array) -> Array:
    return (X - bounds[:, 0]) / np.ptp(bounds, axis=1)


def from_cube(points: Array, bounds: Array) -> Array:
    return (bounds[:, 0] + points * np.ptp(bounds, axis=1)).clip(*bounds.T)


def latin_hypercubes(dimension: int, size: int, count: int, seed: int) -> Array:
    """One design of `size` points after another, so that early points never depend on `count`."""
    from scipy.stats import qmc

    sampler = qmc.LatinHypercube(dimension, rng=np.random.default_rng(seed))
    return np.vstack([sampler.random(size) for _ in range(0, count, size)])[:count]


def unit_cube(points: Array) -> Array:
    """Bounds of 0 and 1 for each coordinate of the points."""
    return np.tile([0.0, 1.0], (points.shape[1], 1))
