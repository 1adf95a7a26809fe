"""Scores the cases in a file, and prints their means. It runs on any checkout's public names."""

import inspect
import json
import sys
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import norm

import hdgp_core as hd


def scores(case: dict[str, Any]) -> dict[str, float]:
    if "table" in case:
        effects = hd.analyze(
            pd.DataFrame(case["table"]).to_csv(index=False).encode(), "y"
        ).relevance.set_index("input")["effect"]
        return {"detected": effects.get(case["input"]) == "detected"}
    X, new, measured = (np.array(case[name]) for name in ("X", "new", "measured"))
    options = dict(case["options"])
    if "censored" not in inspect.signature(hd.fit).parameters:  # as its reader of tables does
        options.pop("censored", None)
        X, new = (np.where(np.isnan(rows), np.nanmedian(X, 0), rows) for rows in (X, new))
    began = time.process_time()
    fit = hd.fit(X, case["y"], **options)
    seconds, (mean, std), (low, high) = (
        time.process_time() - began,
        fit.predict(new),
        fit.interval(new),
    )
    holds = (low <= measured) & (measured <= high)
    return {
        "error": np.sqrt(np.mean((mean - case["truth"]) ** 2)),
        "log_likelihood": norm.logpdf(measured, mean, std).mean(),
        "covered": holds.mean(),
        **{
            f"covered, {name}": holds[np.array(part)].mean() for name, part in case["parts"].items()
        },
        "seconds": seconds,
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    cases = json.loads(Path(sys.argv[1]).read_text())
    scores(cases[0])  # imports, and loads the network
    print(pd.DataFrame(map(scores, cases)).astype(float).mean().to_json())
