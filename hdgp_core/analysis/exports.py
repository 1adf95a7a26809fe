"""An analysis as plain data, and a fit as a script."""

import json
from collections.abc import Iterator
from pathlib import Path
from string import Template
from typing import Any

import pandas as pd

from hdgp_core.analysis.analysis import Analysis
from hdgp_core.gp.dataset import as_array
from hdgp_core.gp.long import LongPosterior
from hdgp_core.models.fit import Fit
from hdgp_core.tables.encoding import Encoding

SNIPPET, EXACT_PART, LONG_PART = (
    Path(__file__).with_name(f"snippet{part}.py.txt") for part in ("", "_exact", "_long")
)
KERNELS = Path(__file__).parents[1] / "models" / "gpytorch_kernels.py"


def named_hyperparameters(encoding: Encoding, fit: Fit) -> dict[str, Any]:
    return {"target": encoding.target, "inputs": encoding.labels, **fit.hyperparameters}


def as_json(document: dict[str, Any]) -> str:
    return json.dumps(document, indent=2, allow_nan=False)


def analysis_document(analysis: Analysis) -> dict[str, Any]:
    """The hyperparameters, with the verdict and everything behind it."""
    verdict, relevance = analysis.verdict, analysis.relevance
    return {
        **named_hyperparameters(analysis.encoding, analysis.fit),
        "stop_reason": analysis.fit.stop_reason,
        "verdict": {
            "status": verdict.status,
            "text": str(verdict),
            "warnings": verdict.warnings,
            "leaks": verdict.leaks,
        },
        "set_aside": analysis.outliers.reset_index(names="index").to_dict("records"),
        "validation": analysis.validation,
        "relevance": relevance.astype(object).where(relevance.notna(), None).to_dict("records"),
        "roles": analysis.roles,
        "rows": len(analysis.encoding.y),
        "notes": analysis.notes,
        "seed": analysis.seed,
    }


def hyperparameter_table(encoding: Encoding, fit: Fit) -> pd.DataFrame:
    """Every number of the model, one a row."""
    model, labels = fit.hyperparameters, encoding.labels
    rows = [
        ("summary", "lengthscale", *pair)
        for pair in zip(labels, model["lengthscales"], strict=True)
    ]
    rows += [("summary", name, "", model[name]) for name in ("noise_variance", "mean")]
    scale = dict(model["target_scale"])
    scale |= {f"log_{name}": value for name, value in (scale.pop("log") or {}).items()}
    rows += [("target", name, "", value) for name, value in scale.items() if value is not None]
    if batches := model["batches"]:
        offsets = zip(batches["labels"], batches["offsets"], strict=True)
        rows += [("batches", "offset", *pair) for pair in offsets]
    for number, member in enumerate(model["members"], start=1):
        shape = {**member["kernel"], **{f"warp_{k}": v for k, v in (member["warp"] or {}).items()}}
        part = f"member {number} ({shape.pop('type')})"
        rows += [
            (part, k, "", member[k]) for k in ("weight", "amplitude", "noise_variance", "jitter")
        ]
        if joint := shape.pop("joint", None):
            rows.append((part, "joint_weight", "", shape.pop("joint_weight")))
            shape[f"joint_{joint['type']}_lengthscales"] = joint["lengthscales"]
            rows += [(part, *each) for each in _pair_rows(shape, labels)]
        if long := member.get("long"):
            local = long["local"] or {}
            numbers = long | {"local_amplitude": local.get("amplitude")}
            rows += [(part, k, "", v) for k, v in numbers.items() if isinstance(v, int | float)]
            shape |= {f"local_{local['type']}_lengthscales": local["lengthscales"]} if local else {}
        for name, values in shape.items():
            for label, value in zip(labels, values, strict=True):
                if isinstance(value, list):
                    rows += [(part, f"{name}_{k}", label, v) for k, v in enumerate(value, start=1)]
                else:
                    rows.append((part, name, label, value))
    return pd.DataFrame(rows, columns=["part", "parameter", "input", "value"])


def _pair_rows(shape: dict[str, Any], labels: list[str]) -> Iterator[tuple[str, str, float]]:
    """Takes the pairs out of a structured kernel's description."""
    parts = (shape.pop(name) for name in ("pairs", "pair_weights", "pair_lengthscales"))
    for number, (pair, weight, lengthscales) in enumerate(zip(*parts, strict=True), start=1):
        yield f"pair_{number}_weight", "", weight
        for k, lengthscale in zip(pair, lengthscales, strict=True):
            yield f"pair_{number}_lengthscale", labels[k], lengthscale


def botorch_script(encoding: Encoding, fit: Fit) -> str:
    """A script that holds the fitted rows and rebuilds the model without HDGP.

    Its y is on the scale that is modelled.
    """
    data = fit.data
    model = {
        **named_hyperparameters(encoding, fit),
        "X": (as_array(data.inputs) * data.scale + data.offset).tolist(),
        "y": (as_array(data.targets) * data.y_scale + data.y_mean).tolist(),
    }
    part = EXACT_PART
    if isinstance(long := fit.posterior, LongPosterior):
        part, model["inducing_rows"] = LONG_PART, long.inducing_rows.tolist()
    template = Template(SNIPPET.read_text("utf-8"))
    # Names reach the script only inside this one string literal.
    source = KERNELS.read_text("utf-8")
    kernels, text = source[source.index("\ndef ") + 1 :], part.read_text("utf-8")
    return template.substitute(model=repr(json.dumps(model)), part=text, kernels=kernels)
