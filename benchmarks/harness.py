"""What every benchmark shares: its options, and a resumable record of its results."""

import argparse
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from tqdm import tqdm

from hdgp_core import __version__
from hdgp_core.gp.device import describe_hardware
from hdgp_core.lab.benchmark_results import SHIPPED, Results
from hdgp_core.storage.files import make_folder

Case = Mapping[str, Any]


def parser_for(
    description: str | None, data: Literal["none", "optional", "needed"] = "none"
) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--out", type=Path, default=SHIPPED, help="folder for the results")
    parser.add_argument("--resume", action="store_true", help="keep the cases already there")
    if data != "none":
        parser.add_argument(
            "--data", type=Path, required=data == "needed", help="holds uci/, tables/ and dna/"
        )
    return parser


def record(
    name: str,
    arguments: argparse.Namespace,
    settings: str,
    cases: Iterable[Case],
    measure: Callable[..., Mapping[str, Any]],
) -> pd.DataFrame:
    """Measure each case, saving after every one, and return all the rows."""
    make_folder(arguments.out)
    path = arguments.out / f"{name}.json"
    command = f"python -m benchmarks.{name}" + (" --data DATA" if "data" in arguments else "")
    labels = {
        "command": command,
        "hdgp_version": __version__,
        "hardware": describe_hardware(),
        "settings": settings,
    }
    rows = Results.load(path).rows if arguments.resume and path.exists() else []
    for case in tqdm(list(cases), desc=name, disable=None):
        if not any(case.items() <= row.items() for row in rows):
            measured = {key: _rounded(value) for key, value in measure(**case).items()}
            rows.append({**case, **measured})
            Results.of(**labels, rows=rows).save(path)
    return pd.DataFrame(rows)


def _rounded(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return float(f"{value:.5g}") if isinstance(value, float) else value
