"""The colours and layout that all figures share. Each colour reads on white and on black."""

import html
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.figures.spec import Figure, Spec
from hdgp_core.starts import Start

# From the colour-blind-safe sets of Okabe and Ito, and of Paul Tol.
KERNEL_LABELS = {"se": "SE", "matern": "Matérn"}
KERNELS_BY_LABEL = {label: name for name, label in KERNEL_LABELS.items()}
KERNEL_COLOURS = {"se": "#D55E00", "matern": "#2F86C8"}
START_STYLES = {
    "0.1": ("#9272CE", "triangle-down"),
    "0.5": ("#CC79A7", "diamond"),
    "ln 2": ("#E69F00", "square"),
    "0.693": ("#E69F00", "square"),
    "1": ("#999933", "x"),
    "10": ("#A87C5F", "triangle-up"),
    "0.1√d": ("#56B4E9", "cross"),
    "0.2048√d": ("#5F8FA0", "hexagon"),
    "√d": ("#009E73", "circle"),
}
CUSTOM_START = ("#8A8FA0", "star")
AHGP_COLOUR, ACCENT, NEUTRAL, FAINT = "#BB55AA", "#1F9E89", "#8A8FA0", "rgba(138,143,160,0.25)"
DASHES = ("solid", "dash", "dot", "dashdot")
ARM_COLOURS = {
    "SE from √d": (START_STYLES["√d"][0],),
    "Matérn from √d": ("#9272CE",),
    "SE ": (KERNEL_COLOURS["se"],),
    "SE,": (KERNEL_COLOURS["se"],),
    "Matérn": (KERNEL_COLOURS["matern"],),
    "AHGP": (AHGP_COLOUR,),
    "Random search": (NEUTRAL,),
    "HDGP": ("#E69F00",),
}
SPARE_COLOURS = ("#9272CE", "#33BBEE", "#999933", "#EE6677", "#A87C5F", "#E69F00", "#5F8FA0")
LONGEST_LABEL = 34


def start_style(start: Start) -> tuple[str, str]:
    """Returns a start's colour and marker, so that colour is never the only cue."""
    return START_STYLES.get(str(start), CUSTOM_START)


def start_styles(starts: Sequence[Start]) -> list[tuple[str, str]]:
    """Returns each start's style, with a spare colour where an earlier start has taken its own."""
    own, used = [start_style(start) for start in starts], list[str]()
    reserved = {colour for colour, _ in own}
    for colour, _ in own:
        spare = (each for each in SPARE_COLOURS if each not in reserved)
        used.append(min((colour, *spare), key=used.count))
    return [(colour, symbol) for colour, (_, symbol) in zip(used, own, strict=True)]


@dataclass(frozen=True)
class ArmStyle:
    """How one arm, that is one of the methods being compared, looks in every figure."""

    place: int
    label: str
    colour: str
    dash: str


def arm_styles(names: Iterable[str]) -> dict[str, ArmStyle]:
    """Gives each arm a colour and a dash. One named after a kernel or AHGP keeps that colour."""
    styles: dict[str, ArmStyle] = {}
    for place, name in enumerate(names):
        taken = [style.colour for style in styles.values()]
        own = next((shades for word, shades in ARM_COLOURS.items() if name.startswith(word)), ())
        colour = min((*own, *SPARE_COLOURS), key=taken.count)
        styles[name] = ArmStyle(place, plain(name), colour, DASHES[place % len(DASHES)])
    return styles


def best_title(noisy: bool) -> str:
    """Returns the title of the score's axis. Under noise it can fall, as a best so far cannot."""
    return "True value of the best point" if noisy else "Best value so far"


def plain(text: object) -> str:
    """Returns a user's text, shortened and escaped, for use in a chart."""
    return escaped(shortened(text))


def shortened(text: object) -> str:
    """Returns the text with its middle left out, if it is too long for a label."""
    shown, half = str(text), LONGEST_LABEL // 2
    return shown if len(shown) <= LONGEST_LABEL else f"{shown[:half]}…{shown[-half:]}"


def escaped(text: str) -> str:
    """Makes text safe from Plotly's markup, hover templates and mathematics."""
    return html.escape(text, quote=False).replace("%{", "%&#123;").replace("$", "&#36;")


def translucent(colour: str, opacity: float = 0.27) -> str:
    """Returns a colour such as "#1F9E89" with that opacity."""
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def kernel_title(kernel: str, rest: str = "") -> str:
    """Returns a kernel's name in its colour, in Plotly's markup."""
    return f'<b style="color:{KERNEL_COLOURS[kernel]}">{KERNEL_LABELS[kernel]}</b>{rest}'


def canvas(x_title: str | None, y_title: str | None, height: int = 340, **grid: Any) -> Figure:
    """Returns an empty figure. `grid` holds make_subplots' options, if it has several panels."""
    figure = Figure(**grid)
    titled = "subplot_titles" in grid
    figure.update_layout(
        height=height,
        margin={"l": 10, "r": 10, "t": 62 if titled else 36, "b": 10, "pad": 6},
        font={"family": '"Source Sans", sans-serif', "size": 14},
        legend={"orientation": "h", "yref": "container", "y": 1, "yanchor": "top"},
        hoverlabel={"bgcolor": "white", "namelength": -1},
        modebar={"bgcolor": "rgba(0,0,0,0)", "color": NEUTRAL, "activecolor": ACCENT},
    )
    axis: dict[str, Any] = {"title_standoff": 16, "title_font_size": 14, "tickfont_size": 13}
    axis |= {"automargin": True, "exponentformat": "power", "gridcolor": FAINT}
    axis |= {"zeroline": False, "ticks": ""}
    figure.update_xaxes(**axis, showgrid=False).update_yaxes(**axis)
    return figure.update_xaxes(row=figure.rows, title_text=x_title).update_yaxes(
        col=1, title_text=y_title
    )


def with_fixed_margins(figure: Figure, left: int = 75, bottom: int = 55) -> Figure:
    """Fixes the margins of a chart under a slider. To find them, Plotly would draw twice more."""
    figure.update_xaxes(automargin=False).update_yaxes(automargin=False)
    return figure.update_layout(margin={"l": left, "b": bottom, "autoexpand": False})


def line(x: Any, y: Any, name: str, colour: str, dash: Any = "solid", **options: Any) -> Spec:
    """Returns a trace that joins the points."""
    stroke = {"color": colour, "dash": dash, "width": options.pop("width", 2.5)}
    stroke["shape"] = options.pop("shape", "linear")
    return Spec(type="scatter", x=x, y=y, name=name, line=stroke, **{"mode": "lines", **options})


def dots(x: Any, y: Any, name: str, colour: str, size: int = 8, **options: Any) -> Spec:
    """Returns a trace with a marker at each point."""
    marker = {"color": colour, "size": size, **options.pop("marker", {})}
    return Spec(type="scatter", x=x, y=y, name=name, mode="markers", marker=marker, **options)


def band(x: Any, low: Array, high: Array, name: str, colour: str, **options: Any) -> Spec:
    """Returns a trace that shades the area between `low` and `high`."""
    return Spec(
        type="scatter",
        x=np.concatenate([x, x[::-1]]),
        y=np.concatenate([low, high[::-1]]),
        name=name,
        mode="lines",
        fill="toself",
        line={"width": 0},
        **{"fillcolor": translucent(colour), "hoverinfo": "skip", "showlegend": False, **options},
    )


def mark(figure: Figure, axis: str, at: float, label: str, panel: int = 1, **text: Any) -> None:
    """Draws a labelled, dashed line across one panel, at a place on its "x" or "y" axis."""
    suffix, other = figure.suffix(col=panel), "y" if axis == "x" else "x"
    refs = {f"{axis}ref": axis + suffix, f"{other}ref": f"{other}{suffix} domain"}
    ends = {f"{axis}0": at, f"{axis}1": at, f"{other}0": 0, f"{other}1": 1}
    stroke = {"color": NEUTRAL, "dash": "dash", "width": 1.5}
    figure.layout["shapes"].append(Spec(type="line", line=stroke, **refs, **ends))
    if label:
        is_log = figure.layout[f"{axis}axis{suffix}"].get("type") == "log"
        place = {axis: math.log10(at) if is_log else at, other: 1}
        anchors = ("left", "top") if axis == "x" else ("right", "bottom")
        style = {"xanchor": anchors[0], "yanchor": anchors[1], "font_size": 13, **place, **text}
        note(figure, label, **refs, **style)


def note(figure: Figure, text: str, **place: Any) -> None:
    """Writes text on the figure, at a place given as for a Plotly annotation."""
    figure.layout["annotations"].append(Spec(text=text, showarrow=False, **place))


def power_labels(low: float, high: float) -> dict[int, str]:
    """Returns a few round exponents between the two, each with a label such as "10^-5"."""
    sizes = (step * 10**power for power in range(9) for step in (1, 2, 5))
    step = next(size for size in sizes if (high - low) / size <= 8)
    powers = range(math.ceil(low / step) * step, math.floor(high) + 1, step)
    return {power: f"10^{power}" if power else "1" for power in powers}


def raised(label: str) -> str:
    """Returns the label in Plotly's markup, with whatever follows "^" as an exponent."""
    base, _, power = label.replace("-", "−").partition("^")
    return f"{base}<sup>{power}</sup>" if power else base


def power_ticks(low: float, high: float) -> dict[str, Any]:
    """Returns the properties of a log axis drawn from exponents, which outlasts float64."""
    labels = power_labels(low, high)
    texts = list(map(raised, labels.values()))
    return {"range": [low, high], "tickvals": list(labels), "ticktext": texts}


def power_text(exponent: float, digits: int = 1) -> str:
    """Writes a number of any size from its log10, as in 3 × 10⁻⁴¹."""
    if exponent > -2:
        return f"{10**exponent:.{max(digits, 2)}g}"
    lead, carry = f"{10 ** (exponent % 1):.{digits - 1}e}".split("e")
    power = str(math.floor(exponent) + int(carry))
    return f"{lead} × 10{power.translate(str.maketrans('-0123456789', '⁻⁰¹²³⁴⁵⁶⁷⁸⁹'))}"
