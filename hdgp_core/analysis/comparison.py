"""The ways to fit a table that the dashboard sets side by side."""

from hdgp_core.gp.fitting import FitOptions
from hdgp_core.models.methods import Method

STANDARD_OPTIMIZED = "Optimized: Matérn, BoTorch's start and prior"
METHODS = {
    "AHGP": Method("ahgp"),
    "Refined": Method("refined"),
    STANDARD_OPTIMIZED: Method("optimized", FitOptions("matern", "hvarfner", "lbfgs", "hvarfner")),
    **{
        f"Optimized: {kernel_label} from {start_label}": Method(
            "optimized", FitOptions(kernel, start, "adam")
        )
        for kernel, kernel_label in (("se", "SE"), ("matern", "Matérn"))
        for start, start_label in (("ln2", "ln 2"), ("sqrt_d", "√d"))
    },
}
