"""`analyze` on airfoil, beside another checkout of HDGP. They take turns, each in a new process."""

from benchmarks.checkouts import add_peer_option, side_by_side
from benchmarks.harness import parser_for, record

SCRIPT = """
import json, sys, time
import hdgp_core as hd

table = hd.read_table(sys.argv[1])
target = table.frame.columns[-1]
hd.analyze(table.frame.head(40), target)  # imports, and loads the network
began, processor = time.perf_counter(), time.process_time()
rmse = hd.analyze(table, target).validation["rmse"]
seconds, cpu_seconds = time.perf_counter() - began, time.process_time() - processor
print(json.dumps({"seconds": seconds, "cpu_seconds": cpu_seconds, "rmse": rmse}))
"""


def main() -> None:
    parser = parser_for(__doc__, data="needed")
    add_peer_option(parser)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()

    def measure(round: int) -> dict[str, float]:
        return side_by_side(SCRIPT, arguments.data / "tables" / "airfoil.csv", arguments.peer)

    settings = "1,500 rows and 5 inputs, with every default. The peer is release 1cb1287 (--peer)."
    cases = [{"round": number} for number in range(arguments.rounds)]
    rows = record("analysis_speed", arguments, settings, cases, measure)
    print(rows.round(2).to_string(index=False))
    print(f"{rows['peer_seconds'].median() / rows['seconds'].median():.1f} times as quick.")


if __name__ == "__main__":
    main()
