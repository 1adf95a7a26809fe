"""Figures for a slide: Matplotlib draws what the description says, with no browser."""

from xml.etree import ElementTree

import numpy as np
import pytest

from hdgp_core.cli import main
from hdgp_core.figures.scene import Axis, Cells, Mark, Panel, Rule, Scene
from hdgp_core.figures.slides import Slide
from hdgp_core.figures.slides.sources import lesson_slide, sweep_slide
from hdgp_core.lab.sweep_files import Sweep


def test_a_scene_keeps_its_numbers_ranges_and_names():
    x, name = np.array([1.0, 10.0]), "<b>$a$</b>"
    marks = [Mark("line", name, "#000000", x, [-1, -9]), Mark("cursor", "", "red", [5], [-99])]
    up = Axis.of_powers("Gradient", -10, 0, "")
    curve = Panel("a", "", Axis("d", 1, 100, log=True), up, marks, [Rule("y", -5, "limit")])
    cells = Cells("c", x, x, [1, 0.2, 0.7], 0, 1, ("", ""), ("#000000", "#ffffff"), symmetric=True)
    sheet = Slide.of_scene(Scene("", [curve, Panel("b", "", up, up, cells=cells)])).sheet()
    left, right = sheet.axes[:2]
    line, cursor, rule = left.lines
    assert line.get_xydata().tolist() == [[1, -1], [10, -9]] and rule.get_ydata() == [-5, -5]
    assert (cursor.get_ydata(), cursor.get_marker()) == (-10, "v")  # off the chart, so an arrow
    assert (left.get_xscale(), left.get_xlim(), left.get_ylim()) == ("log", (1, 100), (-10, 0))
    assert left.get_yticklabels()[0].get_text() == "10⁻¹⁰"
    assert left.figure.legends[0].texts[0].get_text() == r"<b>\$a\$</b>"
    assert right.collections[0].get_array().tolist() == [[1, 0.2], [0.2, 0.7]]


def test_a_stored_sweeps_slide_ends_at_each_arms_median_and_says_that_it_is_stored():
    slide, runs = (
        sweep_slide("starts", "ackley-150", None),
        Sweep.shipped("starts").on("ackley-150"),
    )
    medians = [
        np.median([run.changes[-1][1] for run in runs if run.arm == arm])
        for arm in sorted({run.arm for run in runs})
    ]
    assert [line.get_ydata()[-1] for line in slide.sheet().axes[0].lines] == medians
    assert "Stored runs: the protocol of Xu et al." in slide.title


def test_a_slider_takes_its_nearest_value():
    slide, taken = lesson_slide("prior", {"prior_ell": "0.31"})
    assert taken == {"prior_ell": "0.3"} and "ℓ = 0.3," in slide.title


def test_the_command_writes_svg_and_png(tmp_path, runs):
    runs.to_csv(table := tmp_path / "runs.csv", index=False)
    svg, png = tmp_path / "a.svg", tmp_path / "a.png"
    assert main(["figure", "table", str(table), "--method", "ahgp", "--out", str(svg)]) == 0
    assert ElementTree.parse(svg).getroot().tag.endswith("svg")
    assert "Share of the target's variance" in svg.read_text("utf-8")
    final = ["--problem", "rover-wang", "--kind", "final"]
    assert main(["figure", "sweep", "starts", *final, "--out", str(png)]) == 0
    assert np.frombuffer(png.read_bytes()[16:24], ">u4").tolist() == [1920, 1080]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("lesson pie", "Choose one of: teaser"),
        ("lesson prior --set d=3", "Choose one of: prior_ell"),
        ("lesson prior --set prior_ell=99", "a number from"),
        ("lesson prior --out slide", "no image format"),
        ("sweep starts", "Add --problem"),
        ("sweep nothing", "a stored sweep: starts"),
    ],
)
def test_a_figure_that_cannot_be_drawn_is_refused(command, message, capsys):
    assert main(["figure", *command.split()]) == 2 and message in capsys.readouterr().err
