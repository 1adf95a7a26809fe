"""A scene for every setting of some controls, packed for the browser."""

import json
from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, is_dataclass, replace
from functools import cache
from importlib.resources import files
from typing import Any, Self

import numpy as np

from hdgp_core.figures.scene import Scene

SCRIPTS = ("frames.js", "plot.js", "downloads.js", "controls.js", "mount.js")
NUMERIC_FIELDS = ("x", "y", "low", "high", "values")


@dataclass(frozen=True)
class Control:
    """A slider over numbers, or a switch between labels. `key` is its name in the address."""

    key: str
    label: str
    values: tuple[Any, ...]
    opening: Any
    term: str = ""  # in the glossary

    @property
    def is_slider(self) -> bool:
        """Whether the control's values are numbers."""
        return not isinstance(self.opening, str)

    def text(self, value: Any) -> str:
        """Returns the value as it stands on the control and in a link."""
        return f"{value:g}" if self.is_slider else value

    def parse(self, text: str | None) -> Any:
        """Reads a value from a link. Anything outside the control's range gives the opening."""
        if not self.is_slider:
            return text if text in self.values else self.opening
        try:
            number = float(self.text(float(text or "")))
        except ValueError:
            return self.opening
        within = self.values[0] <= number <= self.values[-1]
        return type(self.opening)(number) if within else self.opening

    def including(self, value: Any) -> Self:
        """Returns the control with that value among its own."""
        if value in self.values:
            return self
        return replace(self, values=tuple(sorted([*self.values, value])))


@dataclass(frozen=True)
class LiveFigure:
    """A scene for every setting of some controls. `scene` takes one value of each control."""

    controls: Sequence[Control]
    scene: Callable[..., Scene]

    def to_json(self, glossary: Mapping[str, str] | None = None) -> str:
        """Computes every scene, and packs them for the browser with the controls."""
        controls = [
            {
                "key": control.key,
                "label": control.label,
                "slider": control.is_slider,
                "options": [control.text(value) for value in control.values],
                "opening": control.text(control.opening),
                "help": (glossary or {}).get(control.term, "").replace("**", ""),
            }
            for control in self.controls
        ]
        document = {"controls": controls, "scene": self._frames(())}
        # Escaped, so that no text can end the script element that holds it.
        text = json.dumps(document, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
        return text.replace("<", "\\u003c")

    def _frames(self, chosen: tuple[Any, ...]) -> Any:
        if len(chosen) == len(self.controls):
            return _plain(self.scene(*chosen))
        control = self.controls[len(chosen)]
        return _merged(control.key, [self._frames((*chosen, value)) for value in control.values])


@cache
def renderer() -> tuple[str, str]:
    """Returns the script that defines `mountLive`, and its style sheet."""
    folder = files(__package__)
    script = "\n".join((folder / name).read_text("utf-8") for name in SCRIPTS)
    return script, (folder / "live.css").read_text("utf-8")


def _plain(part: Any, name: str = "") -> Any:
    if isinstance(part, str | float | int | None):
        return part
    if isinstance(part, np.generic):
        return part.item()
    if is_dataclass(part) or isinstance(part, Mapping):
        fields = part if isinstance(part, Mapping) else vars(part)
        return {key: _plain(each, key) for key, each in fields.items()}
    if name in NUMERIC_FIELDS or isinstance(part, np.ndarray):
        return {"float32": b64encode(np.asarray(part, "<f4").tobytes()).decode()}
    return [_plain(each) for each in part]


def _merged(key: str, frames: list[Any]) -> Any:
    """One tree for all frames. Only the parts that differ are kept for each, under "by"."""
    first = frames[0]
    if all(frame == first for frame in frames):
        return first
    if all(_same_shape(frame, first) for frame in frames):
        if isinstance(first, list):
            return [_merged(key, list(parts)) for parts in zip(*frames, strict=True)]
        return {name: _merged(key, [frame[name] for frame in frames]) for name in first}
    return {"by": key, "frames": frames}


def _same_shape(left: Any, right: Any) -> bool:
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right)
    both = isinstance(left, dict) and isinstance(right, dict)
    return both and left.keys() == right.keys() and "by" not in left
