"""Reading a page's live figures as the browser would."""

import json
from base64 import b64decode

import numpy as np


def live_figures_of(app):
    """Each with its controls, its frames, and the options that the address chose."""
    sent = [each.proto for each in app.get("bidi_component")]
    data = [json.loads(proto.json) for proto in sent if proto.component_name == "hdgp_live"]
    return [json.loads(each["figure"]) | {"chosen": each["chosen"]} for each in data]


def scene_of(figure, **moved):
    chosen = figure.get("chosen", {}) | {key: str(value) for key, value in moved.items()}
    places = {
        control["key"]: control["options"].index(chosen.get(control["key"], control["opening"]))
        for control in figure["controls"]
    }

    def resolved(part):
        if isinstance(part, list):
            return [resolved(each) for each in part]
        if not isinstance(part, dict):
            return part
        if "by" in part:
            return resolved(part["frames"][places[part["by"]]])
        if "float32" in part:
            return np.frombuffer(b64decode(resolved(part["float32"])), "<f4")
        return {key: resolved(each) for key, each in part.items()}

    return resolved(figure["scene"])


def marks_of(panel):
    return {mark["name"]: mark for mark in panel["marks"]}


def snippet_of(app):
    figures = live_figures_of(app)
    return "\n".join(scene_of(figures[0])["code"]) if figures else app.code[0].value
