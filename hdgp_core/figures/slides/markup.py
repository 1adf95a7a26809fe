"""Plotly's text and colours, in Matplotlib's terms."""

import html
import re
from typing import Any

RAISED = str.maketrans("−-0123456789", "⁻⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def text_of(markup: object) -> str:
    """Returns the text without Plotly's tags, with its exponents raised."""
    text = re.sub(r"<sup>(.*?)</sup>", lambda power: power[1].translate(RAISED), str(markup))
    return literal(html.unescape(re.sub(r"<[^>]*>", "", text.replace("<br>", "\n"))))


def literal(text: str) -> str:
    """Keeps Matplotlib from reading dollar signs as mathematics."""
    return text.replace("$", r"\$")


def colour_of(colour: Any) -> Any:
    """Returns a colour such as "rgba(0,0,0,0.5)" as numbers, and a list of colours likewise."""
    if not isinstance(colour, str):
        return None if colour is None else [colour_of(each) for each in colour]
    if not colour.startswith("rgba("):
        return colour
    *channels, opacity = map(float, colour[5:-1].split(","))
    return (*(channel / 255 for channel in channels), opacity)
