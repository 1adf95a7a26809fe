"""`analyze` on airfoil, beside another checkout of HDGP. They take turns, each in a new process."""

import json
import os
import subprocess
import sys
from pathlib import Path

from benchmarks.harness import parser_for, record

HERE = Path(__file__).parent.parent
SCRIPT = """
import json, sys, time
import hdgp_core as hd

table = hd.read_table(sys.argv[1])
hd.analyze(table.frame.head(40))  # imports, and loads the network
began, processor = time.perf_counter(), time.process_time()
rmse = hd.analyze(table).validation["rmse"]
seconds, cpu_seconds = time.perf_counter() - began, time.process_time() - processor
print(json.dumps({"seconds": seconds, "cpu_seconds": cpu_seconds, "rmse": rmse}))
"""


def analyzed_by(checkout: Path, file: Path) -> dict[str, float]:
    command = [sys.executable, "-c", SCRIPT, str(file.resolve())]
    environment = os.environ | {"PYTHONPATH": str(checkout.resolve())}
    return json.loads(subprocess.check_output(command, cwd=checkout, env=environment))


def main() -> None:
    parser = parser_for(__doc__, data="needed")
    parser.add_argument("--peer", type=Path, required=True, help="a checkout of release 1cb1287")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()

    def measure(round: int) -> dict[str, float]:
        file = arguments.data / "tables" / "airfoil.csv"
        peer = analyzed_by(arguments.peer, file)
        return analyzed_by(HERE, file) | {f"peer_{name}": value for name, value in peer.items()}

    settings = "1,500 rows and 5 inputs, with every default. The peer is release 1cb1287 (--peer)."
    cases = [{"round": number} for number in range(arguments.rounds)]
    rows = record("analysis_speed", arguments, settings, cases, measure)
    print(rows.round(2).to_string(index=False))
    print(f"{rows['peer_seconds'].median() / rows['seconds'].median():.1f} times as quick.")


if __name__ == "__main__":
    main()
