"""Short training runs of several designs and seeds, scored on synthetic validation tasks."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any

import torch

import hdgp_core as hd
from benchmarks.harness import parser_for, record
from benchmarks.protocols import score, uci_split
from hdgp_core.ahgp.checkpoints import SHIPPED_WEIGHTS, Checkpoint
from hdgp_core.ahgp.network import build_network
from hdgp_core.ahgp.recipes import PRESETS, Recipe
from hdgp_core.ahgp.training.batches import validation_batches
from hdgp_core.ahgp.training.loop import train, validate
from hdgp_core.ahgp.training.losses import held_out_scores
from hdgp_core.ahgp.training.tasks import Tasks
from hdgp_core.gp.spectral import blind_mixture
from hdgp_core.lab.scorecard import RATED_SETS
from hdgp_core.storage.files import make_folder

STEPS = 900
SHORT = replace(PRESETS["compact"], steps=STEPS, learning_rate=2e-3, finishing_share=0.0)
NARROW = replace(SHORT.architecture, local_width=24, global_width=64)
DESIGNS = {
    "narrow, 1 stage": replace(SHORT, architecture=replace(NARROW, stages=1)),
    "narrow, 2 stages": replace(SHORT, architecture=replace(NARROW, stages=2)),
    "narrow, Adam": replace(SHORT, architecture=NARROW, optimizer="adam", learning_rate=5e-4),
    "narrow": replace(SHORT, architecture=NARROW),
    **{f"shipped design, seed {seed}": replace(SHORT, seed=seed) for seed in range(3)},
}
SHIPPED = "shipped weights"


def blind_loss(tasks: Tasks) -> float:
    """With the noise that suits each task's seen rows best, as calibration would choose it."""
    gram, seen = blind_mixture(torch.ones_like(tasks.X[0, 0])).gram, tasks.seen
    ratios, losses = torch.linspace(math.log(1e-8), math.log(100), 21).double()[:, None], []
    for X, y in zip(tasks.X, tasks.y, strict=True):
        matrix, known = gram(X)[None], Tasks(X[None, :seen], y[None, :seen], seen)
        best = min(
            ratios, key=lambda r: float(held_out_scores(matrix[:, :seen, :seen], r, known)[0])
        )
        losses.append(float(held_out_scores(matrix, best, Tasks(X[None], y[None], seen))[0]))
    return fmean(losses)


def trained(recipe: Recipe, path: Path) -> Path:
    if path.exists():
        start = Checkpoint.load(path)
        assert start.recipe == recipe, f"{path} holds another recipe: delete it"
    else:
        start = Checkpoint(recipe, build_network(recipe.architecture, recipe.seed))
    for _ in train(start, path, save_every=300):
        pass
    return path


def main() -> None:
    parser = parser_for(__doc__, data="needed")
    parser.add_argument("--checkpoints", type=Path, default=Path("runs/designs"))
    arguments = parser.parse_args()
    make_folder(arguments.checkpoints)

    def uci_rmse(weights: Path) -> float:
        method = partial(hd.fit, method="ahgp", weights=weights)
        splits = (
            [uci_split(arguments.data, name, k, 400) for k in range(3)] for name in RATED_SETS
        )
        return geometric_mean(
            fmean(score(method, each)["rmse"] for each in three) for three in splits
        )

    def measure(design: str) -> dict[str, Any]:
        if design == "blind":
            return {"validation_loss": fmean(map(blind_loss, validation_batches(SHORT)))}
        path = arguments.checkpoints / f"{design.replace(',', '').replace(' ', '-')}.safetensors"
        weights = SHIPPED_WEIGHTS if design == SHIPPED else trained(DESIGNS[design], path)
        checkpoint = Checkpoint.load(weights)
        return {
            "tasks": sum(each.history[-1].tasks for each in checkpoint.runs),
            "validation_loss": validate(checkpoint.network, SHORT),
            "uci_rmse": uci_rmse(weights),
        }

    settings = (
        f"Short runs of {STEPS} steps each. The loss is on fixed synthetic tasks; the RMSE is the "
        "geometric mean over seven UCI sets, at 400 rows and three splits."
    )
    cases = [{"design": name} for name in ("blind", *DESIGNS, SHIPPED)]
    print(record("designs", arguments, settings, cases, measure).round(4).to_string(index=False))


if __name__ == "__main__":
    main()
