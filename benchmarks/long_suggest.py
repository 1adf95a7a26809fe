"""Four suggestions for a table of 1,500 rows, against one fit of the same table."""

import time
from collections.abc import Callable

import hdgp_core as hd
from benchmarks.harness import parser_for, record

ROWS, TABLES = 1500, ("airfoil", "pumadyn32nm")


def _cpu_seconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def main() -> None:
    arguments = parser_for(__doc__, data="needed").parse_args()

    def measure(table: str) -> dict[str, float]:
        frame = hd.read_table(arguments.data / "tables" / f"{table}.csv").frame.head(ROWS)
        hd.suggest(
            frame.sample(50, random_state=0), frame.columns[-1]
        )  # so that no import is timed
        return {
            "fit_seconds": _cpu_seconds(lambda: hd.fit(frame.iloc[:, :-1], frame.iloc[:, -1])),
            "suggest_seconds": _cpu_seconds(lambda: hd.suggest(frame, frame.columns[-1], count=4)),
        }

    cases = [{"table": name} for name in TABLES]
    rows = record(
        "long_suggest", arguments, f"CPU time on the first {ROWS:,} rows.", cases, measure
    )
    print(rows.assign(ratio=rows["suggest_seconds"] / rows["fit_seconds"]))


if __name__ == "__main__":
    main()
