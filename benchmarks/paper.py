"""The comparisons of Liu et al.: optimized mixtures, sparse GPs, and training against test."""

from itertools import product

from benchmarks.contenders import CONTENDERS, MIXTURE_COMPONENTS, MIXTURE_STEPS, SPARSE_STEPS
from benchmarks.harness import parser_for, record
from benchmarks.protocols import score, uci_split, warm_up
from hdgp_core.lab import scorecard

METHODS = ("refined", "ahgp", "smp", "sm", "sparse")
ROWS, SPLITS = 400, 3


def main() -> None:
    arguments = parser_for(__doc__, data="needed").parse_args()

    def measure(set: str, split: int, method: str) -> dict[str, float]:
        scores = score(CONTENDERS[method], uci_split(arguments.data, set, split, ROWS))
        return {key: scores[key] for key in scores if key not in ("spread", "covered", "tested")}

    sweep = [("concrete", f"sparse-{percent}") for percent in scorecard.INDUCING_PERCENTS[1:]]
    pairs = [*product(scorecard.UCI_SETS, METHODS), *sweep]
    cases = [{"set": n, "split": s, "method": m} for s, (n, m) in product(range(SPLITS), pairs)]
    settings = (
        f"Up to {ROWS} rows and {SPLITS} splits for every method, where the paper has 2,000 and "
        f"10. SM and SMP: {MIXTURE_COMPONENTS} components, {MIXTURE_STEPS} L-BFGS-B steps. "
        f"Sparse: GPyTorch's SGPR with a Matérn kernel, {SPARSE_STEPS} Adam steps."
    )
    warm_up(("refined", "sparse"))
    rows = record("paper", arguments, settings, cases, measure)
    tables = [scorecard.beside_theirs(rows, measure) for measure in scorecard.THEIRS]
    for table in (*tables, scorecard.inducing_sweep(rows), scorecard.training_against_test(rows)):
        print(table.round(4).to_string(), end="\n\n")


if __name__ == "__main__":
    main()
