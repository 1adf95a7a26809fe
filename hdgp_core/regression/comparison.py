"""Several ways to fit one table, on the same folds."""

from collections.abc import Iterator

from hdgp_core.gp.search import Settings
from hdgp_core.regression.fitting import Method, Pulse, no_pulse
from hdgp_core.regression.validation import Folds, HeldOut, cross_validate

STANDARD_OPTIMIZED = "Optimized: Matérn from √d, with prior"
METHODS = {
    "AHGP": Method("ahgp"),
    "Refined": Method("refined"),
    STANDARD_OPTIMIZED: Method("optimized", Settings("matern", "sqrt_d", "lbfgs", "hvarfner")),
    **{
        f"Optimized: {kernel_label} from {start_label}": Method(
            "optimized", Settings(kernel, start, "adam")
        )
        for kernel, kernel_label in (("se", "SE"), ("matern", "Matérn"))
        for start, start_label in (("ln2", "ln 2"), ("sqrt_d", "√d"))
    },
}


def compare(folds: Folds, labels: list[str], pulse: Pulse = no_pulse) -> Iterator[tuple[str, HeldOut]]:
    for label in labels:
        yield label, cross_validate(folds, METHODS[label], pulse)[0]
