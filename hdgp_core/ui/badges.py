"""The judge's findings as coloured badges, alike on every page."""

from typing import TYPE_CHECKING

from hdgp_core.vanishing.health import Health, Outlook

if TYPE_CHECKING:
    from hdgp_core.lab.runs import RunStep

COLOURS: dict[str, str] = {
    Health.DEAD: "red",
    Health.POOR: "orange",
    Health.TOO_LITTLE_DATA: "gray",
    Health.HEALTHY: "green",
    Outlook.AT_RISK: "orange",
    Outlook.SAFE: "green",
}


def badge(finding: Health | Outlook, text: str = "") -> str:
    """Markdown. The text is the finding's own name, unless another is given."""
    return f":{COLOURS[finding]}-badge[{text or finding}]"


def step_badges(step: "RunStep") -> str:
    """Alive is not healthy: no rows are held out to judge an optimizer's model."""
    if step.dead:
        return badge(Health.DEAD, "dead: lengthscales never moved")
    return badge(Health.HEALTHY, "alive") * (step.fit_gradient is not None)
