"""Predictions along one or two inputs, with the others held at a typical row or averaged."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import as_array
from hdgp_core.gp.spectral import periods_of
from hdgp_core.models.fit import Fit
from hdgp_core.tables.encoding import Encoding
from hdgp_core.tables.features import CategoryInput, Input, level_name

POINTS = {1: 80, 2: 30}  # along each numeric axis, by the number of axes
AVERAGED_ROWS = 24
POINTS_A_CYCLE, MOST_POINTS = 10, {1: 3000, 2: 150}


@dataclass(frozen=True)
class Slice:
    """The arrays have one axis for each input, the last input first, as images do."""

    names: tuple[str, ...]
    axes: tuple[pd.Series, ...]
    mean: Array
    std: Array
    low: Array  # the ends of the 95% interval
    high: Array


def slice_through(encoding: Encoding, fit: Fit, names: tuple[str, ...]) -> Slice:
    """The other numbers stay at their medians, and the other categories at their commonest."""
    places = {
        each.name: (each, span) for each, span in zip(encoding.inputs, encoding.spans, strict=True)
    }
    periods, axes = periods_of(fit.posterior), []
    for each, span in (places[name] for name in names):
        axes.append(_axis(each, len(names), min(periods.get(span.start, [math.inf]))))
    indices = np.meshgrid(*(np.arange(len(axis)) for axis in axes))
    typical = np.concatenate([each.encode(each.typical)[0] for each in encoding.inputs])
    X = np.tile(typical, (indices[0].size, 1))
    for name, axis, index in zip(names, axes, indices, strict=True):
        each, span = places[name]
        X[:, span] = each.encode(axis)[index.ravel()]
    maps = (each.reshape(indices[0].shape) for each in fit.summary(X)[[0, 1, 2, 4]])
    shown = (axis.map(level_name) if axis.dtype == object else axis for axis in axes)
    return Slice(names, tuple(shown), *maps)


def main_effect(encoding: Encoding, fit: Fit, name: str) -> Slice:
    """The prediction along one input, averaged over some fitted rows (partial dependence).

    Here `std`, `low` and `high` tell how those rows' own curves differ, once brought to one level.
    """
    place, data = encoding.names.index(name), fit.data
    each, span = encoding.inputs[place], encoding.spans[place]
    period = min(periods_of(fit.posterior).get(span.start, [math.inf]))
    axis, rows = _axis(each, 2, period), as_array(data.subsample(AVERAGED_ROWS).inputs)
    X = np.repeat(rows * data.scale + data.offset, len(axis), 0)
    X[:, span] = np.tile(each.encode(axis), (len(rows), 1))
    modelled = as_array(fit.posterior.mean(data.to_cube(X))).reshape(len(rows), -1)
    scale = fit.target_scale
    curves = scale.limited(scale.inverse(modelled * data.y_scale + data.y_mean))
    curves += curves.mean() - curves.mean(1, keepdims=True)
    mean, (low, high) = curves.mean(0), np.quantile(curves, [0.1, 0.9], 0)
    shown = axis.map(level_name) if axis.dtype == object else axis
    return Slice((name,), (shown,), mean, curves.std(0), low.clip(max=mean), high.clip(min=mean))


def _axis(each: Input, axes: int, period: float) -> pd.Series:
    if isinstance(each, CategoryInput):
        return pd.Series(each.levels, dtype=object)
    cycles = (each.high - each.low) / period
    points = int(np.clip(POINTS_A_CYCLE * cycles, POINTS[axes], MOST_POINTS[axes]))
    return each.decode(np.linspace(each.low, each.high, points))
