"""The judge's findings as coloured badges, alike on every page."""

from hdgp_core.vanishing.health import Health, Outlook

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
