"""The judge's findings as coloured badges, alike on every page."""

from typing import TYPE_CHECKING

from hdgp_core.vanishing.health import Health, Judgement
from hdgp_core.vanishing.stalling import dead_label

if TYPE_CHECKING:
    from hdgp_core.lab.runs import RunStep

COLOURS = {
    Health.DEAD: "red",
    Health.POOR: "orange",
    Health.TOO_LITTLE_DATA: "gray",
    Health.HEALTHY: "green",
}


def judgement_badge(judgement: Judgement) -> str:
    return _badge(judgement.health, judgement.label)


def step_badges(step: "RunStep") -> str:
    """Alive is not healthy: no rows are held out to judge an optimizer's model."""
    if step.dead:
        return _badge(Health.DEAD, dead_label(step.dead_for))
    return _badge(Health.HEALTHY, "alive") * (step.fit_gradient is not None)


def _badge(health: Health, text: str) -> str:
    return f":{COLOURS[health]}-badge[{text}]"
