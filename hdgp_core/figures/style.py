"""The colours and layout that all figures share. Each colour reads on white and on black."""

import html
import math
from collections.abc import Iterable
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
    "Matérn": (KERNEL_COLOURS["matern"],),
    "AHGP": (AHGP_COLOUR,),
    "Random search": (NEUTRAL,),
    "HDGP": ("#E69F00",),
}
SPARE_COLOURS = ("#9272CE", "#33BBEE", "#999933", "#EE6677", "#A87C5F", "#E69F00", "#5F8FA0")
LONGEST_LABEL = 34


def start_style(start: Start) -> tuple[str, str]:
    """A colour and a marker, so that colour is never the only cue."""
    return START_STYLES.get(str(start), CUSTOM_START)


@dataclass(frozen=True)
class ArmStyle:
    place: int
    label: str
    colour: str
    dash: str


def arm_styles(names: Iterable[str]) -> dict[str, ArmStyle]:
    """An arm named after the cure, a kernel or the network keeps its colour. Dashes differ too."""
    styles: dict[str, ArmStyle] = {}
    for place, name in enumerate(names):
        taken = [style.colour for style in styles.values()]
        own = next((shades for word, shades in ARM_COLOURS.items() if name.startswith(word)), ())
        colour = min((*own, *SPARE_COLOURS), key=taken.count)
        styles[name] = ArmStyle(place, plain(name), colour, DASHES[place % len(DASHES)])
    return styles


def best_title(noisy: bool) -> str:
    """Under noise the curve can fall, which a best so far cannot."""
    return "True value of the best point" if noisy else "Best value so far"


def plain(text: object) -> str:
    """Users' text, shortened, and made safe from Plotly's markup and hover templates."""
    shown, half = str(text), LONGEST_LABEL // 2
    shown = shown if len(shown) <= LONGEST_LABEL else f"{shown[:half]}…{shown[-half:]}"
    return html.escape(shown, quote=False).replace("%{", "%&#123;").replace("$", "&#36;")


def translucent(colour: str, opacity: float = 0.27) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def kernel_title(kernel: str, rest: str = "") -> str:
    return f'<b style="color:{KERNEL_COLOURS[kernel]}">{KERNEL_LABELS[kernel]}</b>{rest}'


def canvas(x_title: str | None, y_title: str | None, height: int = 340, **grid: Any) -> Figure:
    """An empty figure. `grid` holds make_subplots' options, if it has several panels."""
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
    """For charts under a slider: to find its own margins, Plotly draws everything twice more."""
    figure.update_xaxes(automargin=False).update_yaxes(automargin=False)
    return figure.update_layout(margin={"l": left, "b": bottom, "autoexpand": False})


def line(x: Any, y: Any, name: str, colour: str, dash: Any = "solid", **options: Any) -> Spec:
    stroke = {"color": colour, "dash": dash, "width": options.pop("width", 2.5)}
    stroke["shape"] = options.pop("shape", "linear")
    return Spec(type="scatter", x=x, y=y, name=name, line=stroke, **{"mode": "lines", **options})


def dots(x: Any, y: Any, name: str, colour: str, size: int = 8, **options: Any) -> Spec:
    marker = {"color": colour, "size": size, **options.pop("marker", {})}
    return Spec(type="scatter", x=x, y=y, name=name, mode="markers", marker=marker, **options)


def band(x: Any, low: Array, high: Array, name: str, colour: str, **options: Any) -> Spec:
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
    """A labelled, dashed line across one panel, at a place on its "x" or "y" axis."""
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
    figure.layout["annotations"].append(Spec(text=text, showarrow=False, **place))


def power_ticks(low: float, high: float) -> dict[str, Any]:
    """A log axis drawn from exponents, which goes on where float64 ends."""
    sizes = (step * 10**power for power in range(9) for step in (1, 2, 5))
    step = next(size for size in sizes if (high - low) / size <= 8)
    ticks = range(math.ceil(low / step) * step, math.floor(high) + 1, step)
    labels = [f"10<sup>{tick}</sup>".replace("-", "−") if tick else "1" for tick in ticks]
    return {"range": [low, high], "tickvals": list(ticks), "ticktext": labels}


def power_text(exponent: float, digits: int = 1) -> str:
    """A number of any size, from its log10: 3 × 10⁻⁴¹."""
    if exponent > -2:
        return f"{10**exponent:.{max(digits, 2)}g}"
    lead, carry = f"{10 ** (exponent % 1):.{digits - 1}e}".split("e")
    power = str(math.floor(exponent) + int(carry))
    return f"{lead} × 10{power.translate(str.maketrans('-0123456789', '⁻⁰¹²³⁴⁵⁶⁷⁸⁹'))}"
