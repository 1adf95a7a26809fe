"""Published problems whose program or data cannot ship, and so comes from the user."""

import os
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.errors import InputError

MOPTA_VARIABLE, MOPTA_INPUTS, MOPTA_OUTPUTS = "HDGP_MOPTA08", 124, 69
MOPTA_PENALTY, MOPTA_SECONDS = 10, 120
SLICE_INPUTS = 385
EDGES, OPERATIONS = 6, ("none", "skip_connect", "nor_conv_1x1", "nor_conv_3x3", "avg_pool_3x3")


class Mopta08:
    """Minus a vehicle's mass, with a penalty on each of 68 constraints that it breaks.

    The program is named by the environment, so that no plan, saved run or visitor can name one.
    """

    def __init__(self) -> None:
        named = os.environ.get(MOPTA_VARIABLE, "")
        if not (program := named and shutil.which(Path(named).expanduser().absolute())):
            now = f" It is now {named!r}, which cannot be run." if named else ""
            raise InputError(
                "Mopta08 needs its own program, which LeoIV/BenchSuite on GitHub holds. Make it "
                f"executable, and set the environment variable {MOPTA_VARIABLE} to its path.{now}"
            )
        self.program = program

    def __call__(self, X: Array) -> Array:
        outputs = np.array([self._outputs(settings) for settings in X]).reshape(-1, MOPTA_OUTPUTS)
        return -outputs[:, 0] - MOPTA_PENALTY * outputs[:, 1:].clip(0).sum(1)

    def _outputs(self, settings: Array) -> Array:
        with TemporaryDirectory() as folder:
            np.savetxt(Path(folder, "input.txt"), settings, "%.17g")
            try:
                subprocess.run(
                    self.program, cwd=folder, capture_output=True, timeout=MOPTA_SECONDS, check=True
                )
                return np.loadtxt(Path(folder, "output.txt")).reshape(MOPTA_OUTPUTS)
            except (OSError, ValueError, subprocess.SubprocessError) as error:
                raise InputError(
                    f"{self.program} did not turn input.txt into the {MOPTA_OUTPUTS} numbers of "
                    f"output.txt ({error}). Check that it is Mopta08, built for this machine."
                ) from error


class SliceRegression:
    """Minus the test RMSE of support-vector regression, trained on the first half of the rows.

    A setting holds a lengthscale for each input, then ε, γ and C, each as a share of a log range.
    """

    def __init__(self, X: Array, y: Array) -> None:
        from sklearn.preprocessing import minmax_scale

        self.inputs, self.targets = (np.array_split(minmax_scale(each), 2) for each in (X, y))

    def __call__(self, settings: Array) -> Array:
        return -np.array([self._test_error(each) for each in settings])

    def _test_error(self, settings: Array) -> float:
        from sklearn.svm import SVR

        epsilon, gamma, cost = [0.01, 0.1, 0.01] * np.power([100, 30, 500], settings[-3:])
        training, test = (half / np.exp(4 * settings[:-3] - 2) for half in self.inputs)
        model = SVR(epsilon=epsilon, gamma=gamma, C=cost).fit(training, self.targets[0])
        return float(np.sqrt(np.mean((model.predict(test) - self.targets[1]) ** 2)))


class CellAccuracy:
    """A look-up of networks. Each edge takes the operation whose input is largest."""

    def __init__(self, operations: Array, accuracies: Array) -> None:
        if not np.isin(operations, range(len(OPERATIONS))).all():
            raise InputError(
                f"An edge's operation must be one of {', '.join(OPERATIONS)}, or its place in "
                "that list, from 0 to 4. Mend the table."
            )
        # A network that is listed several times is worth its mean; one that is missing, a failure.
        shape, cells = (len(OPERATIONS),) * EDGES, tuple(operations.astype(int).T)
        totals, counts = np.zeros(shape), np.zeros(shape)
        np.add.at(totals, cells, accuracies)
        np.add.at(counts, cells, 1)
        self.accuracies = totals / np.where(counts, counts, np.nan)

    def __call__(self, X: Array) -> Array:
        return self.accuracies[tuple(X.reshape(len(X), EDGES, len(OPERATIONS)).argmax(2).T)]
