"""The options of a strategy. Each strategy reads some of them."""

from dataclasses import dataclass

from hdgp_core.errors import InputError, require_choice
from hdgp_core.gp.fitting import FitOptions
from hdgp_core.optimize.own_acquisition import OwnAcquisition
from hdgp_core.starts import parse_start

AUTO = "auto"  # as suits the number of inputs
ACQUISITIONS = ("ucb", "ei", "logei", "thompson")
XU_INGREDIENTS = ("converged fit", "converged search", "bounded lengthscale", "learned mean")


@dataclass(frozen=True)
class StrategyOptions:
    """Holds every strategy's options, and refuses a bad value when it is made."""

    kernel: str = "matern"
    start: float | str = AUTO
    optimizer: str = "lbfgs"
    prior: str | None = AUTO
    steps: int | None = None
    warm: bool | str = AUTO
    prior_mean: str = AUTO
    acquisition: str | OwnAcquisition = "logei"
    near_best: bool = True
    without: str | None = None
    dense: bool = True  # whether a model in which all inputs are equal may lead

    def __post_init__(self) -> None:
        parse_start(self.settings.start)  # FitOptions checks the other fitting options
        if not isinstance(self.acquisition, OwnAcquisition):
            require_choice("acquisition", self.acquisition, ACQUISITIONS)
        require_choice("prior mean", self.prior_mean, (AUTO, "worst", "average"))
        if self.without is not None:
            require_choice("ingredient", self.without, XU_INGREDIENTS)
        for name, value in {"warm": self.is_warm, "near_best": self.near_best}.items():
            if value not in (True, False):
                raise InputError(f"{name} is {value!r}. Make it true or false.")

    @property
    def settings(self) -> FitOptions:
        """The options for fitting a single GP. Its start and prior default to BoTorch's."""
        start = "hvarfner" if self.start == AUTO else self.start
        prior = "hvarfner" if self.prior == AUTO else self.prior
        return FitOptions(self.kernel, start, self.optimizer, prior, self.steps)

    @property
    def is_warm(self) -> bool | str:
        """Whether each fit starts where the last one ended.

        Without a prior, or with the average as its mean, a warm fit can keep an early mistake.
        """
        is_safe = self.prior is not None and self.prior_mean != "average"
        return is_safe if self.warm == AUTO else self.warm
