"""`hdgp suggest`."""

import argparse
import json
import re
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hdgp_core.cli.outputs import JSON_FILE, TABLE_FILE, print_notes, progress, write_output
from hdgp_core.cli.tables import add_table_arguments, chosen_roles, read, reading_options
from hdgp_core.errors import InputError, require_choice

if TYPE_CHECKING:
    from hdgp_core.campaign.campaign import Campaign
    from hdgp_core.campaign.files.campaign_schema import Setup
    from hdgp_core.campaign.from_table.roles import Roles
    from hdgp_core.campaign.planning.batches import SuggestionBatch
    from hdgp_core.space.parameters import Parameter
    from hdgp_core.tables.table import Table

SETUP, SAVED = ".toml", ".json"
TITLES = {"recommended": "Recommended, if you stopped now", "predictions": "Predictions"}
INFERENCE_FLAGS = ("target", "goals", "inputs", "bounds", "integers", "steps", "log", "linear")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the subcommand's arguments."""
    parser.epilog = "With no table yet, FILE may itself be a set-up or a saved campaign."
    add_table_arguments(parser)
    parser.add_argument("--direction", default="maximize", help="maximize (default) or minimize")
    parser.add_argument("--count", type=int, help="default: 4, or a whole --plate")
    many = {"action": "extend", "nargs": "+", "default": []}
    for flag, form, about in (
        ("--goals", "NAME=GOAL", "several targets: maximize, minimize, observe, or a value to hit"),
        ("--weights", "NAME=WEIGHT", "for every goal, to seek one compromise between them"),
        ("--bounds", "NAME=LOW:HIGH", "or NAME=LEVEL:LEVEL:...; default: the table's"),
        ("--integers", "NAME", "inputs that take whole numbers only"),
        ("--steps", "NAME=STEP", "default: the table's precision"),
        ("--log", "NAME", "inputs to search on a log scale"),
        ("--linear", "NAME", "inputs not to search on one"),
        ("--fixed", "NAME=VALUE", "inputs to hold"),
        ("--constraint", "RULE", "such as 'a + b + c == 1', 'flow * time < 10', or 'cost <= 5'"),
        ("--per-batch", "NAME=COUNT", "inputs that take at most so many values in the batch"),
        ("--learn-from", "FILE", "tables or saved campaigns of related, earlier work"),
    ):
        parser.add_argument(flag, metavar=form, help=about, **many)  # type: ignore[arg-type]
    parser.add_argument(
        "--no-sums", action="store_true", help="do not keep the table's constant sums"
    )
    parser.add_argument("--replicates", type=int, default=1, help="runs of each setting")
    parser.add_argument("--remeasure", action="store_true", help="allow settings already measured")
    parser.add_argument("--plate", type=int, metavar="WELLS", help="24, 96 or 384: name the wells")
    parser.add_argument("--explore", action="store_true", help="choose the most informative runs")
    for flag, kind, about in (
        ("--setup", Path, "inputs and targets: a .toml set-up, or a saved .json campaign"),
        ("--candidates", Path, "choose among these rows"),
        ("--predict", Path, "also predict these settings"),
        ("--out", TABLE_FILE, "write the table plus the new rows"),
        ("--save", JSON_FILE, "write the whole campaign, with the new rows pending"),
    ):
        parser.add_argument(flag, type=kind, metavar="FILE", help=about)


def run(arguments: argparse.Namespace) -> None:
    """Suggests the next experiments, and writes the files that were asked for."""
    from hdgp_core.storage.files import read_file, require_distinct

    has_table = arguments.file.suffix.lower() not in (SETUP, SAVED)
    if arguments.setup and not has_table:
        raise InputError("FILE is a set-up, and so is --setup. Give a table as FILE, or drop one.")
    setup = arguments.setup if has_table else arguments.file
    is_saved = bool(setup) and setup.suffix.lower() == SAVED
    sources = [arguments.file if has_table else None, arguments.candidates, arguments.predict]
    require_distinct([arguments.out], [*sources, setup, arguments.save])
    require_distinct([arguments.save], [*sources, None if is_saved else setup])
    table = read(arguments) if has_table and not setup else None  # so that a refusal is quick

    from hdgp_core.campaign.files.campaign_schema import Setup
    from hdgp_core.campaign.files.sheets import FiledRuns, to_file
    from hdgp_core.campaign.planning.batches import next_batch
    from hdgp_core.campaign.records.record import ID

    filed = declared = None
    if is_saved:
        campaign, roles = _resumed(setup, arguments), None
        if has_table:
            columns = campaign.state.columns
            table = _read_declared(arguments, campaign.space, campaign.targets)
            runs = campaign.state.merge(table := columns.read(table, columns.names)).runs
            filed = FiledRuns(table, columns.cells_in(table).set_axis(runs))
            campaign.tell(table)
    else:
        declared = Setup.from_toml(read_file(setup)) if setup else None
        if declared and has_table:
            table = _read_declared(arguments, declared.space, declared.targets)
        campaign, roles = _begun(setup, declared, table, arguments)
        filed = FiledRuns(table, campaign.state.record.cells) if table else None
    beside = [setup.parent / name for name in declared.learn_from] if declared else []
    require_distinct([arguments.out, arguments.save], [*beside, *arguments.learn_from])
    for earlier in (*beside, *arguments.learn_from):
        campaign.learn_from(earlier)
    with progress("Choosing experiments") as on_progress:
        wells = arguments.plate and max(arguments.plate // max(arguments.replicates, 1), 1)
        count = (wells or 4) if arguments.count is None else arguments.count
        asked = count, arguments.replicates, arguments.remeasure
        batch = next_batch(campaign.state, *asked, on_progress, arguments.explore, arguments.plate)
    _report(campaign, roles, batch, arguments)
    campaign.state = batch.accepted_by(campaign.state)
    if arguments.out:
        # Without a saved campaign the file is the only record, and its rows need no IDs.
        with_ids = bool(is_saved or arguments.save or (table and ID in table.frame))
        added, suffix = batch.pending.cells.index, arguments.out.suffix or ".csv"
        write_output(arguments.out, to_file(campaign.state, filed, suffix, added, with_ids))
    if arguments.save:
        campaign.save(arguments.save)


def _read_declared(
    arguments: argparse.Namespace, space: "dict[str, Parameter]", targets: Collection[str]
) -> "Table":
    from hdgp_core.campaign.records.record import ID
    from hdgp_core.tables.declared import read_declared
    from hdgp_core.tables.table import Reading, with_nd

    require_choice("decimal mark", arguments.decimal or ".", (".", ","))
    table = read_declared(
        arguments.file, space, [*targets, ID], Reading(**reading_options(arguments))
    )
    return with_nd(table, arguments.nd) if arguments.nd else table


def _resumed(path: Path, arguments: argparse.Namespace) -> "Campaign":
    from hdgp_core.campaign.campaign import Campaign

    _refuse(
        arguments,
        (
            *INFERENCE_FLAGS,
            "fixed",
            "constraint",
            "candidates",
            "seed",
            "weights",
            "groups",
            "per_batch",
        ),
        path,
    )
    return Campaign.load(path)


def _begun(
    path: Path | None,
    declared: "Setup | None",
    table: "Table | None",
    arguments: argparse.Namespace,
) -> "tuple[Campaign, Roles | None]":
    from hdgp_core.campaign.campaign import Campaign
    from hdgp_core.campaign.files.campaign_schema import Setup
    from hdgp_core.campaign.from_table.states import state_from_table
    from hdgp_core.space.parameters import number_or_text

    setup = declared or Setup(inputs={}, targets={})
    names = [*setup.inputs, *setup.targets, *(() if table is None else table.frame.columns)]
    weights = {name: number_or_text(w) for name, w in _pairs(arguments.weights, names).items()}
    limits = {
        n: int(k) if k.isdecimal() else k for n, k in _pairs(arguments.per_batch, names).items()
    }
    shared: dict[str, Any] = {
        "weights": weights or setup.weights,
        "groups": arguments.groups or setup.groups,
        "constraints": [*setup.constraints, *arguments.constraint],
        "fixed": setup.fixed | _pairs(arguments.fixed, names),
        "per_batch": setup.per_batch | limits,
        "candidates": arguments.candidates,
        "seed": arguments.seed,
    }
    if path:
        _refuse(arguments, INFERENCE_FLAGS, path)
        if table is None:
            return Campaign(setup.space, setup.targets, **shared), None
        shared |= {"space": setup.space, "inputs": list(setup.inputs), "infer_sums": False}
        state, roles = state_from_table(table, setup.targets, **shared)
        return Campaign.of(state), roles
    goals = {name: number_or_text(goal) for name, goal in _pairs(arguments.goals, names).items()}
    if goals and arguments.target:
        goals = {arguments.target: arguments.direction} | goals
    steps: dict[str, Any] = _pairs(arguments.steps, names)
    steps |= {name: number_or_text(step) for name, step in steps.items()}
    state, roles = state_from_table(
        table,
        goals or arguments.target,
        direction=arguments.direction,
        bounds={name: text.split(":") for name, text in _pairs(arguments.bounds, names).items()},
        integers=arguments.integers,
        steps=steps,
        log=dict.fromkeys(arguments.log, True) | dict.fromkeys(arguments.linear, False),
        infer_sums=not arguments.no_sums,
        inputs=arguments.inputs,
        roles=chosen_roles(arguments),
        **shared,
    )
    return Campaign.of(state), roles


def _report(
    campaign: "Campaign",
    roles: "Roles | None",
    batch: "SuggestionBatch",
    arguments: argparse.Namespace,
) -> None:
    import pandas as pd

    from hdgp_core.campaign.from_table.states import describe_campaign
    from hdgp_core.campaign.records.plates import plate_map
    from hdgp_core.tables.writing import json_records

    summary = describe_campaign(campaign.state, roles.unused if roles else {})
    frames, outlook = {"recommended": campaign.recommended}, campaign.outlook()
    frames |= {"predictions": campaign.predict(arguments.predict)} if arguments.predict else {}
    if arguments.json:
        rows = json_records(batch.best)
        best = (
            {"pareto": rows}
            if len(campaign.targets) > 1
            else dict(zip(batch.best.index, rows, strict=True))
        )
        report = {"roles": summary, "suggestions": json_records(batch.suggestions), **best}
        report |= {name: json_records(frame) for name, frame in frames.items()}
        report["outlook"] = json_records(pd.DataFrame([vars(outlook)]))[0]
        print(json.dumps(report | {"notes": [*batch.cautions, *batch.notes]}, indent=2))
        return
    print(summary, *(f"Warning: {caution}" for caution in batch.cautions), sep="\n")
    print(f"\nNext experiments to {campaign.state.columns.aims}:\n")
    numbered = batch.suggestions.set_axis(range(1, len(batch.suggestions) + 1))
    print(numbered.dropna(axis=1, how="all").to_string())
    for name in campaign.space if arguments.plate else ():
        print(f"\n{name}:", plate_map(batch.suggestions, name).to_string(na_rep=""), sep="\n")
    if len(batch.best):
        print("\nBest so far:\n", batch.best.dropna(axis=1, how="all").to_string(), sep="\n")
    for name, frame in frames.items():
        for why in frame.attrs.get("notes", ()) if len(batch.best) else ():
            print(f"\nNothing is recommended yet. {why}")
        if len(frame):
            shown = frame.dropna(axis=1, how="all").to_string(index=False)
            print(f"\n{TITLES[name]}:\n", shown, sep="\n")
    if len(batch.best):
        print(f"\n{outlook}")
    print_notes(batch.notes)


def _refuse(arguments: argparse.Namespace, flags: Collection[str], setup: Path) -> None:
    if given := [flag for flag in flags if getattr(arguments, flag)]:
        flag = given[0].replace("_", "-")
        raise InputError(f"{setup} settles that already. Leave out --{flag}, or edit the set-up.")


def _pairs(items: list[str], names: Collection[str]) -> dict[str, str]:
    """NAME=VALUE items. A name may itself hold an equals sign."""
    pairs = {}
    for item in items:
        splits = [(item[: m.start()], item[m.end() :]) for m in re.finditer("=", item)]
        if not splits:
            raise InputError(f"Cannot read {item!r}. Write it as NAME=VALUE.")
        name, value = next((split for split in splits if split[0] in names), splits[0])
        pairs[name] = value
    return pairs
