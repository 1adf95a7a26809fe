"""`hdgp gpu`."""

import argparse
from functools import partial

from hdgp_core.errors import InputError, require_whole

ROWS = (50, 100, 200, 400, 800, 1600, 2500)
BATCH_SIZES, TIMED_STEPS = (4, 16), 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the subcommand's arguments."""
    parser.add_argument("--only", metavar="WORD", help="check only the paths with WORD in the name")
    parser.add_argument(
        "--rows", type=int, nargs="+", metavar="N", help="sizes to time (default: 50 to 2,500)"
    )


def run(arguments: argparse.Namespace) -> None:
    """Checks each path's results on the GPU against the CPU's, and times both."""
    import torch

    from hdgp_core.gp.device import ROWS_VARIABLE, gpu_fault, smallest_gpu_rows
    from hdgp_core.lab import device_check as check
    from hdgp_core.lab.device_paths import PATHS, trained

    names = [name for name in PATHS if (arguments.only or "") in name]
    if not names:
        raise InputError(f"No path has {arguments.only!r} in its name. Try fit, study or training.")
    has_gpu = torch.cuda.is_available() and not gpu_fault()
    device, in_use = "cuda" if has_gpu else "cpu", smallest_gpu_rows()
    sizes = arguments.rows or (ROWS if has_gpu else ROWS[:3])
    sizes = sorted({require_whole("--rows", rows, 5) for rows in sizes})
    say = partial(print, flush=True)
    if has_gpu:
        say(f"{torch.cuda.get_device_name()}, CUDA {torch.version.cuda}, torch {torch.__version__}")
    else:
        say("No usable GPU. This rehearsal compares the CPU with itself: it says nothing of CUDA.")

    say(f"\nResults against the CPU's (they agree within {check.TOLERANCE:g} of the largest)")
    failed = []
    for name in names:
        result = check.compare(PATHS[name], device)
        failed += [name] * (not result.agrees)
        detail = result.fault or f"differs by {result.difference:.1e}"
        say(f"  {name:<20}{'ok' if result.agrees else 'FAILED':<8}{detail}")
    if failed:
        raise SystemExit(f"hdgp: {len(failed)} path(s) failed. Set HDGP_DEVICE=cpu to avoid them.")

    def shown(label: str, timing: check.Timing) -> check.Timing:
        other = "GPU" if has_gpu else "CPU again"
        say(f"  {label:<20}CPU {timing.on_cpu:7.2f} s   {other} {timing.on_device:7.2f} s")
        return timing

    say(
        f"\nThe default fit of {check.TIMED_INPUTS} inputs; {torch.get_num_threads()} CPU thread(s)"
    )
    timings = [shown(f"{rows:,} rows", check.time_fit(rows, device)) for rows in sizes]
    if has_gpu and "training, periodic" in names:
        say(f"\n{TIMED_STEPS} steps of training")
        for size in BATCH_SIZES:
            work = partial(trained, "periodic", TIMED_STEPS, size)
            shown(f"--batch-size {size}", check.time_work(work, size, device))
    if not has_gpu:
        say(f"\nRun this on a machine with a GPU. There, it is used from {in_use:,} rows.")
    elif (rows := check.pays_from(timings)) is None:
        say(f"\nThe GPU is slower at {sizes[-1]:,} rows. Set {ROWS_VARIABLE} above that.")
    else:
        say(f"\nThe GPU pays from {rows:,} rows, and is used from {in_use:,}.")
        say(f"To use the measured size, set {ROWS_VARIABLE}={rows}.")
