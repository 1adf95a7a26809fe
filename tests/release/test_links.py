"""Links that were handed out under release 1cb1287 restore the same view. Never edit links.json."""

import json
from pathlib import Path

import pytest
from streamlit.testing.v1 import AppTest

from tests.pages.live import live_figures_of

ROOT = Path(__file__).parents[2]
LINKS = json.loads((ROOT / "tests/fixtures/release-1cb1287/links.json").read_text("utf-8"))
# The link to Starts is for the sine, on which this slider had no effect and is no longer shown.
IDLE = {"task_d"}


def opened(page, query):
    app = AppTest.from_file(str(ROOT / "app.py"), default_timeout=120)
    app.query_params.update(query)
    return app.switch_page(f"pages/{page}.py").run()


def controls_in_url(app):
    """For each key of the address: the control's value, and its labels or else its range."""
    controls = {}
    for element in app._tree:
        proto = getattr(element, "proto", None)
        if key := getattr(proto, "query_param_key", ""):
            labels = [getattr(each, "content", each) for each in getattr(proto, "options", [])]
            limits = [proto.min, proto.max] if hasattr(proto, "min") and not labels else None
            controls[key] = {"value": element.value, "labels": labels, "range": limits}
    for figure in live_figures_of(app):
        for control in figure["controls"]:
            controls[control["key"]] = live_control(control, figure["chosen"][control["key"]])
    return controls


def live_control(control, chosen):
    """A live slider's stops are numbers: the label "1.0" stood for the stop "1"."""
    assert chosen in control["options"]
    if not control["slider"]:
        return {"value": chosen, "labels": control["options"], "range": None}
    stops = [float(option) for option in control["options"]]
    labels = [*control["options"], *map(str, stops)]
    return {"value": float(chosen), "labels": labels, "range": [stops[0], stops[-1]]}


@pytest.mark.parametrize("link", LINKS, ids=lambda link: link["page"])
def test_a_released_link_sets_the_same_controls(link):
    app = opened(link["page"], link["query"])
    assert not app.exception and not app.error
    controls = controls_in_url(app)
    for key, then in link["controls"].items():
        if key in IDLE:
            continue
        now = controls[key]
        assert set(then["labels"]) <= set(now["labels"]), key
        if key in link["query"]:
            assert now["value"] == then["value"], key
        if then["range"]:
            assert now["range"][0] <= then["range"][0] and then["range"][1] <= now["range"][1], key
