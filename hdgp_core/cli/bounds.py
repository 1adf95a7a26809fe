"""`hdgp bounds`."""

import argparse
import json

from hdgp_core.vanishing.bounds import (
    KERNEL_NAMES,
    MACHINE_EPSILON,
    SLIDE_PROBABILITIES,
    Vanishing,
    vanishing_dimension,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the subcommand's arguments."""
    parser.add_argument("--kernel", help="se or matern; default: both")
    parser.add_argument("--lengthscale", type=float, default=0.5, help="the start; default: 0.5")
    parser.add_argument("--probability", type=float, nargs="+", default=SLIDE_PROBABILITIES)
    parser.add_argument("--xi", type=float, default=MACHINE_EPSILON, help="default: 2^-53")
    parser.add_argument("--convention", default="gpytorch", help="gpytorch (default) or xu")
    parser.add_argument("--exact", action="store_true", help="the exact law, not Lemma 4.2")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def run(arguments: argparse.Namespace) -> None:
    """Prints the dimensions at which a pair's gradient term vanishes."""
    start, chances = arguments.lengthscale, arguments.probability
    options = {name: getattr(arguments, name) for name in ("convention", "exact", "xi")}
    kernels = [arguments.kernel] if arguments.kernel else KERNEL_NAMES
    table = {k: [vanishing_dimension(k, start, p, **options) for p in chances] for k in kernels}
    taus = {k: Vanishing(k, arguments.xi, arguments.convention).reach for k in kernels}
    if arguments.json:
        results = {"probabilities": chances, "tau": taus, "dimensions": table}
        print(json.dumps({"lengthscale": start, **options, **results}, indent=2))
        return
    law = "the exact law" if arguments.exact else "Lemma 4.2"
    print(f"The smallest d at which a pair's gradient term is below {arguments.xi:.3g}, by {law},")
    print(f"from lengthscale {start:g} in the {arguments.convention} convention.\n")
    print(f"{'probability':<12}" + "".join(f"{p:>10}" for p in chances) + f"{'tau':>10}")
    for kernel, dimensions in table.items():
        print(f"{kernel:<12}" + "".join(f" {d:>9}" for d in dimensions) + f"{taus[kernel]:>10.4f}")
    if arguments.convention != "xu":
        print("\nXu et al. write SE as exp(-rho^2). For their table, add --convention xu.")
