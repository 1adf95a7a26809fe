"""`Campaign.ask` with many rows, and for a large plate, beside another checkout of HDGP."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.checkouts import add_peer_option, side_by_side
from benchmarks.harness import parser_for, record

CASES = (1000, 5), (100, 384)  # the rows that were told, and the suggestions asked for
SCRIPT = """
import json, sys, time, warnings
import numpy as np, pandas as pd
import hdgp_core as hd

def seconds(rows, count):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((rows, 5)).round(3)).add_prefix("x")
    space = dict.fromkeys(table, hd.Real(0, 1)) | {"ligand": hd.Choice(list("ABCDEFGH"))}
    ligands = rng.integers(8, size=rows)
    y = np.sin(3 * table).sum(axis=1) + ligands / 4 + rng.normal(0, 0.1, rows)
    campaign = hd.Campaign(space, {"y": "maximize"})
    campaign.tell(table.assign(ligand=np.array(list("ABCDEFGH"))[ligands], y=y))
    began = time.perf_counter()
    assert len(campaign.ask(count)) == count
    return time.perf_counter() - began

warnings.simplefilter("ignore")
seconds(40, 1)  # imports, and loads the network
print(json.dumps({"seconds": seconds(*json.load(open(sys.argv[1])))}))
"""


def main() -> None:
    parser = parser_for(__doc__)
    add_peer_option(parser)
    arguments = parser.parse_args()

    def measure(rows: int, count: int) -> dict[str, float]:
        with TemporaryDirectory() as folder:
            (file := Path(folder, "case.json")).write_text(json.dumps([rows, count]))
            return side_by_side(SCRIPT, file, arguments.peer)

    cases = [{"rows": rows, "count": count} for rows, count in CASES]
    settings = "Five numbers and a category of eight levels. The peer is release 8f3209a."
    print(record("ask_speed", arguments, settings, cases, measure))


if __name__ == "__main__":
    main()
