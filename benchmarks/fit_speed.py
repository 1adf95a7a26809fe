"""The default fit on the splits of `tables`, beside another checkout of HDGP."""

from itertools import product
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.checkouts import add_peer_option, side_by_side
from benchmarks.harness import parser_for, record
from benchmarks.protocols import table_names, table_split

SCRIPT = """
import json, sys, time
import numpy as np
import hdgp_core as hd

X = np.random.default_rng(0).random((30, 2))
hd.fit(X, np.sin(4 * X[:, 0]) + X[:, 1])  # imports, and loads the network
rows = np.load(sys.argv[1])
began = time.perf_counter()
hd.fit(rows[:, :-1], rows[:, -1])
print(json.dumps({"seconds": time.perf_counter() - began}))
"""


def main() -> None:
    parser = parser_for(__doc__, data="needed")
    add_peer_option(parser)
    arguments = parser.parse_args()

    def measure(set: str, split: int) -> dict[str, float]:
        with TemporaryDirectory() as folder:
            file = Path(folder, "rows.npy")
            np.save(file, table_split(arguments.data, set, split)[0])
            return side_by_side(SCRIPT, file, arguments.peer)

    names = table_names(arguments.data)
    cases = [{"set": name, "split": split} for name, split in product(names, range(3))]
    settings = "Three splits of each table, with every default. The peer is release 8f3209a."
    rows = record("fit_speed", arguments, settings, cases, measure)
    ratios = rows["peer_seconds"] / rows["seconds"]
    print(f"{geometric_mean(ratios):.2f} times as quick, and {ratios.min():.2f} at worst.")


if __name__ == "__main__":
    main()
