"""The stored grid of Xu et al.'s numerical verification."""

from dataclasses import asdict
from itertools import product

from benchmarks.harness import parser_for, record
from hdgp_core.lesson.verification import DIMENSIONS, KERNELS, ROWS, STARTS, Cell, verify


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--seeds", type=int, default=4)
    arguments = parser.parse_args()
    grid = product(range(arguments.seeds), KERNELS, STARTS, DIMENSIONS)
    rows = record(
        "verification",
        arguments,
        f"Hartmann6 in d dimensions, {ROWS} training and 100 test points, Adam at rate 0.1 for up "
        "to 400 steps, no prior, GPyTorch's convention.",
        (asdict(Cell(kernel, start, d, seed)) for seed, kernel, start, d in grid),
        lambda **cell: verify(Cell(**cell)),
    )
    print(rows.pivot_table("test_mse", ["kernel", "start"], "dimension", "median").round(2))


if __name__ == "__main__":
    main()
