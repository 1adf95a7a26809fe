"""Log, integer and categorical inputs together: hd.OptunaSampler against Optuna's GPSampler."""

import time
import warnings
from itertools import product

import numpy as np
import optuna

import hdgp_core as hd
from benchmarks.harness import parser_for, record

TRIALS, SEEDS = 50, 20
# Each optimizer's best log10 rate and the loss that it adds, then each activation's loss.
OPTIMIZERS = {
    "sgd": (-1.2, 0.35),
    "adam": (-3.1, 0.0),
    "rmsprop": (-3.6, 0.15),
    "adagrad": (-2, 0.5),
}
ACTIVATIONS = {"relu": 0.08, "gelu": 0.0, "tanh": 0.3}


def training_loss(trial: optuna.Trial) -> float:
    """An invented loss of a network, whose inputs interact. Its least value is 0."""
    rate = np.log10(trial.suggest_float("rate", 1e-6, 1, log=True))
    decay = np.log10(trial.suggest_float("decay", 1e-8, 0.1, log=True))
    dropout = trial.suggest_float("dropout", 0, 0.8)
    layers = trial.suggest_int("layers", 1, 10)
    width = np.log2(trial.suggest_int("width", 8, 1024, log=True))
    best_rate, handicap = OPTIMIZERS[trial.suggest_categorical("optimizer", list(OPTIMIZERS))]
    handicap += ACTIVATIONS[trial.suggest_categorical("activation", list(ACTIVATIONS))]
    gaps = [
        (rate - best_rate + 0.1 * (layers - 4)) / 1.2,
        (decay + 4) / 4,
        (dropout - 0.25 - 0.04 * (width - 7)) / 0.4,
        (layers - 4) / 5,
        (width - 7) / 3,
    ]
    return float(np.log1p(np.square(gaps)).sum() + handicap)


def measure(method: str, seed: int, trials: int = TRIALS) -> dict[str, float]:
    samplers = {"hdgp": hd.OptunaSampler, "optuna": optuna.samplers.GPSampler}
    study = optuna.create_study(sampler=samplers[method](seed=seed))
    began = time.process_time()
    study.optimize(training_loss, trials)
    return {"best": study.best_value, "cpu_seconds": time.process_time() - began}


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--methods", nargs="+", default=["hdgp", "optuna"])
    arguments = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
    for method in arguments.methods:  # so that no import is timed
        measure(method, 0, trials=12)
    cases = [
        {"seed": seed, "method": name} for seed, name in product(range(SEEDS), arguments.methods)
    ]
    settings = f"The least loss in {TRIALS} trials of an invented tuning problem, {SEEDS} seeds."
    rows = record("mixed", arguments, settings, cases, measure)
    print(rows.groupby("method")[["best", "cpu_seconds"]].agg(["median", "mean", "sem"]).round(3))


if __name__ == "__main__":
    main()
