"""Real tasks: tuning the hyperparameters of two scikit-learn models. Both are maximized."""

import warnings
from functools import cache

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.errors import InputError

LASSO_DECADES, LASSO_FOLDS, LASSO_SEED, FEWEST_LASSO_ROWS = 2.5, 5, 42, 20
LASSO_SWEEPS, LASSO_TOLERANCE = 5000, 1e-7
# log10 of the learning rate, log10 of the penalty, the share of it that is L1, and the epochs
SGD_BOUNDS = np.array([[-5.0, 1], [-7, 0], [0, 1], [1, 20]])


class WeightedLasso:
    """Minus the cross-validated error of a lasso with one penalty for each input (LassoBench)."""

    def __init__(self, X: Array, y: Array) -> None:
        from sklearn.model_selection import KFold, train_test_split

        if len(y) < FEWEST_LASSO_ROWS or not (X.T @ y).any():
            raise InputError(
                f"The weighted lasso needs {FEWEST_LASSO_ROWS} rows or more, and a target that is "
                f"not all zero. This table has {len(y)}: choose another."
            )
        X, _, y, _ = train_test_split(X, y, test_size=0.15, random_state=LASSO_SEED)
        self.X, self.y, self.largest_penalty = X, y, np.abs(X.T @ y).max() / len(y)
        self.folds = list(KFold(LASSO_FOLDS, shuffle=True, random_state=LASSO_SEED).split(X))

    def __call__(self, Z: Array) -> Array:
        from sklearn.exceptions import ConvergenceWarning

        # Twin inputs stall the coefficients long after the predictions have settled.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return -np.array([self._validation_error(z) for z in Z])

    def _validation_error(self, z: Array) -> float:
        from sklearn.linear_model import Lasso

        # Dividing each column by its penalty leaves a plain lasso with a penalty of 1.
        X = self.X / (self.largest_penalty * 10 ** (LASSO_DECADES * (z - 1)))
        lasso = Lasso(
            1.0, fit_intercept=False, precompute=True, max_iter=LASSO_SWEEPS, tol=LASSO_TOLERANCE
        )
        errors = [
            lasso.fit(X[training], self.y[training]).predict(X[held]) - self.y[held]
            for training, held in self.folds
        ]
        return float(np.mean([np.mean(error**2) for error in errors]))


def quadratic_diabetes() -> tuple[Array, Array]:
    """Returns the diabetes data with the 64 inputs, squares and products of Efron et al. 2004."""
    from sklearn.datasets import load_diabetes
    from sklearn.preprocessing import PolynomialFeatures, scale

    X, y = load_diabetes(return_X_y=True)
    expansion = PolynomialFeatures(include_bias=False).fit(X)
    distinct = expansion.powers_[:, 1] < 2  # sex has two values, so its square adds nothing
    return scale(expansion.transform(X)[:, distinct]), scale(y)


def digits_accuracy(X: Array) -> Array:
    """Returns the held-out accuracy of logistic regression, trained by SGD at each setting."""
    from sklearn.linear_model import SGDClassifier

    training, held, training_labels, held_labels = _digits()
    models = (
        SGDClassifier(
            "log_loss",
            penalty="elasticnet",
            learning_rate="constant",
            eta0=10**rate,
            alpha=10**penalty,
            l1_ratio=share,
            max_iter=round(epochs),
            tol=None,
            random_state=0,
        )
        for rate, penalty, share, epochs in X
    )
    return np.array([m.fit(training, training_labels).score(held, held_labels) for m in models])


@cache
def _digits() -> list[Array]:
    from sklearn.datasets import load_digits
    from sklearn.model_selection import train_test_split

    pixels, labels = load_digits(return_X_y=True)
    return train_test_split(pixels / 16, labels, test_size=0.4, random_state=0, stratify=labels)
