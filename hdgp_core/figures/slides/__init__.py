"""Charts as images for a slide. Matplotlib reads the same description as Plotly does."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure as Sheet
from matplotlib.layout_engine import ConstrainedLayoutEngine

from hdgp_core.errors import InputError
from hdgp_core.figures.charting import chart_of
from hdgp_core.figures.scene import Scene
from hdgp_core.figures.slides.axes import draw_chart
from hdgp_core.figures.slides.markup import literal
from hdgp_core.figures.spec import Figure
from hdgp_core.storage.files import FilePath, write_atomically

INCHES, DOTS_AN_INCH, TITLE_LETTERS = (12.8, 7.2), 150, 90  # 1920 × 1080
# Without a date, the same figure gives the same file.
FORMATS = {".svg": {"Date": None}, ".png": {}, ".pdf": {"CreationDate": None}}
INK = "#333333"
STYLE = {
    "font.size": 15,
    "axes.titlesize": "medium",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "legend.frameon": False,
    "svg.hashsalt": "hdgp",
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), INK),
}
CROWDED_FONT_SIZE = 11  # with several rows of charts


@dataclass(frozen=True)
class Slide:
    """Rows of charts under a title. Each chart comes with its share of its row's width."""

    rows: Sequence[Sequence[tuple[Figure, float]]]
    title: str = ""

    @classmethod
    def of(cls, figure: Figure, title: str = "") -> "Slide":
        """Returns a slide of one chart."""
        return cls([[(figure, 1.0)]], title)

    @classmethod
    def of_scene(cls, scene: Scene) -> "Slide":
        """Returns a slide of a scene's panels, each with its own legend, under its headline."""
        rows = [
            # A slide is narrower for its text than a page, so shares are drawn nearer together.
            [(chart_of([panel]), panel.share**0.3) for panel in scene.panels if panel.row == row]
            for row in sorted({panel.row for panel in scene.panels})
        ]
        return cls(
            rows, f"{scene.headline}\nVerdict: {scene.badge}" if scene.badge else scene.headline
        )

    def save(self, path: FilePath) -> None:
        """Writes the slide, in the format that the path's suffix names."""
        suffix = format_of(path)
        content, style = (
            BytesIO(),
            STYLE | ({"font.size": CROWDED_FONT_SIZE} if self.rows[1:] else {}),
        )
        with matplotlib.rc_context(style):
            self.sheet().savefig(content, format=suffix[1:], metadata=FORMATS[suffix])
        write_atomically(path, content.getvalue())

    def sheet(self) -> Sheet:
        """Draws the slide on a Matplotlib figure."""
        sheet = Sheet(INCHES, DOTS_AN_INCH, layout=ConstrainedLayoutEngine(w_pad=0.1, h_pad=0.08))
        if self.title:
            lines = (textwrap.fill(line, TITLE_LETTERS) for line in self.title.splitlines())
            sheet.suptitle(literal("\n".join(lines)), fontsize=17)
        strips = sheet.subfigures(len(self.rows), squeeze=False)[:, 0]
        for strip, row in zip(strips, self.rows, strict=True):
            charts, shares = zip(*row, strict=True)
            areas = strip.subfigures(1, len(row), width_ratios=shares, squeeze=False)[0]
            for area, chart, share in zip(areas, charts, shares, strict=True):
                draw_chart(area, chart, INCHES[0] * share / sum(shares))
        return sheet


def format_of(path: FilePath) -> str:
    """Returns the path's suffix, which must be that of an image."""
    if (suffix := Path(path).suffix.lower()) not in FORMATS:
        raise InputError(
            f"The name {Path(path).name!r} names no image format that HDGP writes. End it in one "
            f"of: {', '.join(FORMATS)}."
        )
    return suffix
