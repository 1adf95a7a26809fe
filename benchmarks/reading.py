"""Are untidy lab files read rightly, with the right target and inputs? And how quickly?"""

from collections import Counter
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import parser_for, record
from benchmarks.timing import seconds
from benchmarks.untidy_files import TABLES, LabTable, lab_table, untidy_file
from hdgp_core.errors import InputError
from hdgp_core.tables.roles import assign_roles, columns_in_role
from hdgp_core.tables.table import read_table

FILES_A_TABLE = 10


def outcome(content: bytes, truth: LabTable) -> str:
    target = truth.target
    try:
        table = read_table(content)
    except InputError:
        return "refused"
    if target not in table.frame or table.frame[target].tolist() != truth.frame[target].tolist():
        return "misread"
    try:
        is_asked, roles = False, assign_roles(table)
    except InputError:
        is_asked, roles = True, assign_roles(table, target)
    if roles[target].role != "target":
        return "wrong_target"
    is_right = columns_in_role(roles, "number", "category") == truth.inputs
    return "asked_" * is_asked + ("right" if is_right else "wrong_inputs")


def outcomes(tables: dict[str, str], seed: int) -> Counter[str]:
    rng, copies = np.random.default_rng(seed), range(FILES_A_TABLE)
    truths = (lab_table(description, rng) for description in tables.values() for _ in copies)
    return Counter(outcome(untidy_file(truth.frame, rng), truth) for truth in truths)


def measure(files: str) -> dict[str, Any]:
    if files in TABLES:
        return dict(outcomes(TABLES[files], list(TABLES).index(files)))
    shape = tuple(map(int, files.split("x")))
    numbers = pd.DataFrame(np.random.default_rng(0).normal(50, 20, shape).round(4))
    content = numbers.add_prefix("x").to_csv(index=False).encode()
    return {"seconds": min(seconds(partial(read_table, content)) for _ in range(3))}


def main() -> None:
    arguments = parser_for(__doc__).parse_args()
    cases = [{"files": files} for files in (*TABLES, "100000x20", "200x5000")]
    settings = f"{FILES_A_TABLE} files of each invented table."
    print(record("reading", arguments, settings, cases, measure).T.to_string(header=False))


if __name__ == "__main__":
    main()
