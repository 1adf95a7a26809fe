"""How the public tables are split, and how a prediction is scored."""

import math
import time
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

import numpy as np
from scipy.stats import norm
from sklearn.model_selection import train_test_split
from sklearn.utils import shuffle

from benchmarks.contenders import CONTENDERS, Predictor
from hdgp_core.arrays import INTERVAL, Array
from hdgp_core.gp.average import AveragedPosterior
from hdgp_core.gp.exact import ExactPosterior

Split = tuple[Array, Array]  # training and test rows, the target last


@cache
def rows_of(path: Path) -> Array:
    return (
        np.loadtxt(path, delimiter=",", skiprows=1) if path.suffix == ".csv" else np.loadtxt(path)
    )


def table_names(folder: Path) -> list[str]:
    return sorted(path.stem for path in (folder / "tables").glob("*.csv"))


def table_split(folder: Path, name: str, seed: int) -> Split:
    rows = rows_of(folder / "tables" / f"{name}.csv")
    rows = rows[np.random.default_rng(seed).permutation(len(rows))]
    count = min(400, 3 * len(rows) // 4)
    return rows[:count], rows[count : count + 400]


def liu_split(folder: Path, name: str, number: int) -> Split:
    """As in Liu et al.'s released code, where one generator shuffles and then draws every split."""
    generator = np.random.RandomState(10)
    rows = shuffle(rows_of(folder / "uci" / f"{name}.txt"), random_state=generator)[:2000]
    for _ in range(number + 1):
        training, test = train_test_split(rows, test_size=0.1, random_state=generator)
    return training, test


def uci_split(folder: Path, name: str, seed: int, most_rows: int = 2000) -> Split:
    """A random `most_rows`, of which each seed draws its own 90/10 split."""
    rows = rows_of(folder / "uci" / f"{name}.txt")
    rows = rows[np.random.default_rng(0).permutation(len(rows))[:most_rows]]
    rows = rows[np.random.default_rng([1, seed]).permutation(len(rows))]
    count = round(0.9 * len(rows))
    return rows[:count], rows[count:]


def score(contender: Callable[[Array, Array], Predictor], split: Split) -> dict[str, float]:
    """RMSE and log-likelihood are in the target's units; "standard" ones on its standard scale."""
    training, test = split
    began = time.perf_counter()
    model = contender(training[:, :-1], training[:, -1])
    seconds = time.perf_counter() - began
    mean, std = model.predict(test[:, :-1])
    errors, spread = mean - test[:, -1], float(training[:, -1].std())
    log_likelihood = float(norm.logpdf(errors, scale=std).mean())
    gp = getattr(model, "posterior", None)
    if isinstance(gp, AveragedPosterior) and len(gp.members) == 1:  # one model, on warped inputs
        gp = gp.members[0]
    own = {"training_likelihood": gp.log_likelihood} if isinstance(gp, ExactPosterior) else {}
    return {
        "rmse": math.sqrt(np.mean(errors**2)),
        "log_likelihood": log_likelihood,
        "standard_likelihood": log_likelihood + math.log(spread),
        "spread": spread,
        "covered": int((np.abs(errors) <= INTERVAL * std).sum()),
        "tested": len(errors),
        "seconds": seconds,
        **own,
    }


def warm_up(methods: Iterable[str]) -> None:
    """So that no method's first time includes its imports."""
    X = np.random.default_rng(0).random((30, 2))
    for method in methods:
        CONTENDERS[method](X, np.sin(4 * X[:, 0]) + X[:, 1])
