"""Limits, batches, uneven noise, gaps and random walks, beside another checkout of HDGP."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.checkouts import add_peer_option, side_by_side
from benchmarks.harness import parser_for, record
from benchmarks.measurement_families import FAMILIES, Case
from benchmarks.protocols import rows_of

SEEDS, FOLDS, MCYCLE = 20, 10, "mcycle"
SCRIPT = Path(__file__).with_name("measurement_scores.py").read_text("utf-8")


def mcycle_folds(folder: Path) -> list[Case]:
    rows = np.random.default_rng(0).permutation(rows_of(folder / "lab" / "mcycle.csv"))
    cases: list[Case] = []
    for held in (np.arange(len(rows)) % FOLDS == fold for fold in range(FOLDS)):
        known, new = rows[~held], rows[held]
        parts = {"X": known[:, :-1], "y": known[:, -1], "new": new[:, :-1], "truth": new[:, -1]}
        cases.append(parts | {"measured": new[:, -1], "options": {}, "parts": {}})
    return cases


def main() -> None:
    parser = parser_for(__doc__, data="optional")
    add_peer_option(parser)
    parser.add_argument("--first-seed", type=int, default=1000, help="lower ones chose the design")
    arguments = parser.parse_args()

    def measure(family: str) -> dict[str, float]:
        seeds = range(arguments.first_seed, arguments.first_seed + SEEDS)
        if family == MCYCLE:
            cases = mcycle_folds(arguments.data)
        else:
            cases = [FAMILIES[family](np.random.default_rng(seed)) for seed in seeds]
        with TemporaryDirectory() as folder:
            file = Path(folder, "cases.json")
            file.write_text(json.dumps(cases, default=np.ndarray.tolist))
            return side_by_side(SCRIPT, file, arguments.peer)

    cases = [{"family": name} for name in [*FAMILIES, *[MCYCLE] * bool(arguments.data)]]
    settings = f"{SEEDS} seeds of each family, and {FOLDS} folds of mcycle. Peer: release 8f3209a."
    rows = record("measurements", arguments, settings, cases, measure).set_index("family")
    ours = rows.filter(regex="^(?!peer_)")
    theirs = rows.filter(like="peer_").rename(columns=lambda name: name.removeprefix("peer_"))
    both = pd.DataFrame({"ours": ours.stack(), "peer": theirs.stack()}).dropna(how="all")
    print(both.round(3).to_string())


if __name__ == "__main__":
    main()
