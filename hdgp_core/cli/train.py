"""`hdgp train`."""

import argparse
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

from hdgp_core.errors import InputError, require_choice, require_whole


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--preset",
        help="compact (a network trained from nothing; the default), periodic (goes on from the "
        "shipped weights; the default with --tables) or paper (the network of Liu et al.)",
    )
    parser.add_argument(
        "--tables",
        nargs="+",
        metavar="TABLE",
        help="your own tables, from which half of the tasks are then drawn",
    )
    parser.add_argument("--target", help="the column to predict in each of those tables")
    parser.add_argument("--out", type=Path, default=Path("runs/ahgp.safetensors"), metavar="FILE")
    parser.add_argument("--steps", type=int, help="default: the preset's")
    parser.add_argument("--seed", type=int, help="default: 0")
    parser.add_argument("--save-every", type=int, default=300, metavar="STEPS")
    parser.add_argument("--validation-batches", type=int, help="default: the preset's")
    parser.add_argument(
        "--batch-size",
        type=int,
        metavar="TASKS",
        help="tasks of typical size that are computed together (default: 4, or 1 for paper)",
    )
    parser.add_argument(
        "--workers",
        type=int,
        help="processes that draw tasks ahead (default: none on a CPU, up to 8 with a GPU)",
    )
    parser.add_argument("--resume", action="store_true", help="go on from the checkpoint in FILE")


def run(arguments: argparse.Namespace) -> None:
    import torch
    from tqdm import tqdm

    from hdgp_core.ahgp.checkpoints import Checkpoint
    from hdgp_core.ahgp.recipes import PRESETS
    from hdgp_core.ahgp.training.batches import usual_workers
    from hdgp_core.ahgp.training.loop import train
    from hdgp_core.ahgp.training.own_tables import OwnTable
    from hdgp_core.gp.device import describe_device, falling_back
    from hdgp_core.storage.files import locked, make_folder

    out, usual = arguments.out, "periodic" if arguments.tables else "compact"
    preset = require_choice("preset", arguments.preset or usual, PRESETS)
    if arguments.target and not arguments.tables:
        raise InputError("--target names a column of your own tables. Add them with --tables.")
    changes: dict[str, Any] = {
        name: require_whole(name.replace("_", " "), getattr(arguments, name), minimum)
        for name, minimum in (
            ("steps", 1),
            ("seed", 0),
            ("validation_batches", 1),
            ("batch_size", 1),
        )
        if getattr(arguments, name) is not None
    }
    if arguments.tables:
        changes["tables"] = tuple(OwnTable.of(path, arguments.target) for path in arguments.tables)
    if arguments.resume and out.exists():
        start = Checkpoint.load(out)
        family = start.recipe.architecture.family
        other_preset = arguments.preset and PRESETS[preset].architecture.family != family
        if other_preset or replace(start.recipe, **changes) != start.recipe:
            raise InputError(f"{out} was begun as `{start.command}`. Resume with those settings.")
    elif out.exists():
        raise InputError(f"{out} exists. Add --resume to go on with it, or name another --out.")
    else:
        recipe = replace(PRESETS[preset], **changes)
        command = f"hdgp train --preset {preset} --steps {recipe.steps} --seed {recipe.seed}"
        command += f" --batch-size {recipe.batch_size}" if recipe.batch_size else ""
        command += f" --tables {shlex.join(arguments.tables)}" if arguments.tables else ""
        command += f" --target {shlex.quote(arguments.target)}" if arguments.target else ""
        start = Checkpoint.untrained(recipe, command)
    for table in start.recipe.tables:  # a changed or missing one is refused before any step
        table.arrays()
    workers = usual_workers() if arguments.workers is None else arguments.workers
    require_whole("--workers", workers, 0)
    make_folder(out.parent)
    size = sum(weight.numel() for weight in start.network.parameters())
    print(f"Training {size:,} parameters on {describe_device()}.", flush=True)
    save_every = require_whole("--save-every", arguments.save_every, 1)

    def go_on() -> None:
        latest = Checkpoint.load(out) if out.exists() else start
        done, steps = (
            latest.history[-1].step if latest.history else 0,
            train(latest, out, save_every, workers),
        )
        for step in tqdm(steps, initial=done, total=start.recipe.steps, unit="step", disable=None):
            if point := step.saved:
                tqdm.write(
                    f"step {point.step}: training loss {point.training_loss:.4f}, validation loss "
                    f"{point.validation_loss:.4f}, {point.tasks:,} tasks, {point.seconds:.0f} s"
                )

    torch.set_flush_denormal(True)  # they are slow
    try:
        with locked(out):
            falling_back(go_on)
    finally:
        torch.set_flush_denormal(False)  # without them, SciPy's k-d tree can recurse for ever
    print(f"Weights are in {out}. Use them with `hdgp fit TABLE --weights {out}`.")
