"""The lesson file's command and its prose. A browser test uses the whole file."""

import json
import re

import numpy as np

import hdgp_core as hd
from hdgp_core.cli import main
from hdgp_core.figures import article
from hdgp_core.figures.live.figure import Control, LiveFigure
from hdgp_core.figures.scene import Axis, Mark, Panel, Scene
from hdgp_core.lesson.anatomy import dissect
from hdgp_core.lesson.samples import Points
from hdgp_core.starts import NAMED_STARTS
from hdgp_core.vanishing.gradients import KernelStart
from tests.pages.live import scene_of

AXIS = Axis("x", 0, 9)
CONTROLS = [Control("n", "Points", (1, 2, 3), 2), Control("side", "Side", ("up", "down"), "up")]


def toy_scene(count, side):
    marks = [Mark("dots", "dots", "red", np.arange(count), np.full(count, len(side)))] * count
    return Scene(f"</script> {side}", [Panel("toy", "Toy", AXIS, AXIS, marks)])


def test_the_command_writes_every_frame_and_asks_before_it_answers(tmp_path, monkeypatch):
    for name in article.FIGURES:
        monkeypatch.setitem(article.FIGURES, name, lambda: LiveFigure(CONTROLS, toy_scene))
    assert main(["lesson", "--out", str(tmp_path / "lesson.html")]) == 0
    text = (tmp_path / "lesson.html").read_text("utf-8")
    packed = re.findall(r'<script type="application/json">(.*?)</script>', text)
    assert len(packed) == len(article.FIGURES)
    for count, side in [(1, "up"), (3, "down")]:
        scene = scene_of(json.loads(packed[0]), n=count, side=side)
        heights = [list(mark["y"]) for mark in scene["panels"][0]["marks"]]
        assert scene["headline"] == f"</script> {side}" and heights == [[len(side)] * count] * count
    questions = re.findall(r'<div class="question">(.*?)</div>', text, re.DOTALL)
    assert questions and all(each.count("data-right") == 1 for each in questions)
    assert set(re.findall(r'href="#(\w+)"', text)) == set(re.findall(r'<section id="(\w+)"', text))


def test_the_numbers_in_the_questions_are_true(root):
    text = (root / "hdgp_core/figures/article/lesson.html").read_text("utf-8")
    lemma, exact = (
        hd.vanishing_dimension("se", 1, convention="xu", exact=e) for e in (False, True)
    )
    assert f"<i>d</i> = {lemma}." in text and f"At {exact}:" in text
    pairs = dissect(Points().draw()[0], KernelStart("se", NAMED_STARTS["ln2"]), 300)
    assert f"data-right>About {pairs.closest:.0f}<" in text and round(pairs.typical) == 10


def test_the_stored_figures_name_their_protocol_and_word_their_own_results():
    for name, words in {
        "stored": "SE: against the start ln 2",
        "ingredients": "Without",
        "ours": "ranks",
    }.items():
        scene = scene_of(json.loads(article.FIGURES[name]().to_json()))
        assert "Xu et al." in scene["headline"] and words in scene["panels"][0]["caption"]
