"""Are untidy lab files read rightly, with the right target and inputs? And how quickly?"""

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.checkouts import add_peer_option, side_by_side
from benchmarks.harness import parser_for, record
from benchmarks.untidy_files import TABLES, lab_table, untidy_file

FILES_A_TABLE = 10
JUDGE = """
import collections, json, pathlib, sys
from hdgp_core.errors import InputError
from hdgp_core.tables.roles import assign_roles, columns_in_role
from hdgp_core.tables.table import read_table

def outcome(path, target, inputs, values):
    try:
        table = read_table(path)
    except InputError:
        return "refused"
    if target not in table.frame or table.frame[target].tolist() != values:
        return "misread"
    try:
        is_asked, roles = False, assign_roles(table)
    except InputError:
        is_asked, roles = True, assign_roles(table, target)
    if roles[target].role != "target":
        return "wrong_target"
    is_right = columns_in_role(roles, "number", "category") == inputs
    return "asked_" * is_asked + ("right" if is_right else "wrong_inputs")

index = pathlib.Path(sys.argv[1])
truths = json.loads(index.read_text())
outcomes = [outcome(index.with_name(name), **truth) for name, truth in truths.items()]
print(json.dumps(collections.Counter(outcomes)))
"""
TIMER = """
import json, sys, time
from hdgp_core.tables.table import read_table

def seconds():
    start = time.process_time()
    read_table(sys.argv[1])
    return time.process_time() - start

print(json.dumps({"seconds": min(seconds() for _ in range(3))}))
"""


def write_files(tables: dict[str, str], folder: Path, seed: int) -> Path:
    """Write the files, and return the path of their right readings."""
    rng, truths = np.random.default_rng(seed), {}
    for name, description in tables.items():
        for copy in range(FILES_A_TABLE):
            table = lab_table(description, rng)
            (folder / f"{name}-{copy}.csv").write_bytes(untidy_file(table.frame, rng))
            values = table.frame[table.target].tolist()
            truth = {"target": table.target, "inputs": table.inputs, "values": values}
            truths[f"{name}-{copy}.csv"] = truth
    (folder / "truths.json").write_text(json.dumps(truths))
    return folder / "truths.json"


def main() -> None:
    parser = parser_for(__doc__)
    add_peer_option(parser)
    arguments = parser.parse_args()

    def measure(files: str) -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as name:
            if files in TABLES:
                truths = write_files(TABLES[files], Path(name), list(TABLES).index(files))
                return side_by_side(JUDGE, truths, arguments.peer)
            shape = tuple(map(int, files.split("x")))
            numbers = pd.DataFrame(np.random.default_rng(0).normal(50, 20, shape).round(4))
            numbers.add_prefix("x").to_csv(path := Path(name, "numbers.csv"), index=False)
            return side_by_side(TIMER, path, arguments.peer)

    cases = [{"files": files} for files in (*TABLES, "100000x20", "200x5000")]
    settings = f"{FILES_A_TABLE} files of each invented table; CPU seconds. The peer is 8f3209a."
    print(record("reading", arguments, settings, cases, measure).T.to_string(header=False))


if __name__ == "__main__":
    main()
