"""The two lemmas, beside the exact law and a simulation."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.figures.live.figure import Control, LiveFigure
from hdgp_core.figures.scene import Axis, Mark, Panel, Scene, Table
from hdgp_core.figures.style import KERNEL_COLOURS, KERNEL_LABELS, power_text
from hdgp_core.lesson.chances import (
    Chances,
    constant_start_chances,
    growing_start_chances,
    last_dimension,
)
from hdgp_core.lesson.snippets import dimensions_snippet
from hdgp_core.vanishing.bounds import MACHINE_EPSILON, THRESHOLDS, Vanishing

LENGTHSCALES = (*(k / 40 for k in range(2, 40)), *(k / 20 for k in range(20, 41)), 0.693)
FACTORS = (*(k / 200 for k in range(2, 40)), *(k / 10 for k in range(2, 11)))
CONSTANT_START = Control("l0", "Constant start ℓ₀", tuple(sorted(LENGTHSCALES)), 0.5, "start")
FACTOR = Control("c", "In ℓ₀ = c√d, the factor c", FACTORS, 0.1, "start")
POINTS = (2, 5, 10, 20, 50, 100)
CONVENTION_LABELS = {"xu": "Xu", "gpytorch": "GPyTorch"}
PAPERS_LENGTHSCALE, LARGEST_GROWING, SMALLEST_SHOWN, TABLE_ROWS = 0.5, 400, -30, 8
KEPT_TABLES = 512  # they do not depend on the number of points


def constant_start(
    controls: Sequence[Control],
    events: Sequence[Vanishing],
    probabilities: Sequence[float],
    points: int = 2,
) -> LiveFigure:
    """Shows Lemma 4.2 beside the exact law. The axes stay still for every start."""
    longest = controls[0].values[-1]
    widest = max(last_dimension(event, longest, POINTS[-1]) for event in events)
    who = "one pair" if points == 2 else f"all pairs of {points} points"
    axes = Axis("Dimension d", 1, widest, log=True), Axis("P(ρ ≥ τ)", -0.04, 1.04)
    names = (
        ("Lemma 4.2", "exact")
        if points == 2
        else ("Lemma 4.2, union bound", "exact law, pairs as if independent")
    )

    def scene(lengthscale: float) -> Scene:
        chances = {
            event.kernel: constant_start_chances(event, lengthscale, points, widest)
            for event in events
        }
        marks = [mark for each in chances.items() for mark in _marks(*each, names, log=False)]
        silent = " and ".join(
            f"d = {event.certain_dimension(lengthscale, 0) - 1:,} for {KERNEL_LABELS[event.kernel]}"
            f" (its condition fails up to {event.critical_dimension(lengthscale):,.1f})"
            for event in events
        )
        caption = (
            "Beyond τ lengthscales, a pair's part of the gradient vanishes. "
            f"Dashed: {names[0]}. Solid: {names[1]}. Dots: simulated, with 95% intervals. For one "
            f"pair the lemma says nothing, and is drawn as 0, up to {silent}."
        )
        setting = _setting(events[0], f"ℓ₀ = {lengthscale:g}")
        se, title = (
            events[0],
            f"The chance that {who} {'is' if points == 2 else 'are'} farther apart than τ",
        )
        return Scene(
            _when_vanished(se, lengthscale, points),
            [Panel("lemma42", title, *axes, marks, caption=caption)],
            tables=[
                _dimensions(tuple(events), lengthscale, tuple(probabilities), setting),
                _thresholds(tuple(events), lengthscale),
                _three_ways("lemma42-table", chances, names, f"{who}, {setting}", vacuous=0),
            ],
            code=dimensions_snippet(se, lengthscale, probabilities).splitlines(),
        )

    return LiveFigure(controls, scene)


def growing_start(controls: Sequence[Control], events: Sequence[Vanishing]) -> LiveFigure:
    """Shows Lemma 5.1 beside the exact law, for a start that grows with √d."""
    names, across = ("Lemma 5.1", "exact"), Axis("Dimension d", 0, LARGEST_GROWING)
    up = Axis.of_powers("P(ρ ≥ τ)", SMALLEST_SHOWN, 1, "log10 P(ρ ≥ τ)")

    def scene(factor: float) -> Scene:
        chances = {e.kernel: growing_start_chances(e, factor, LARGEST_GROWING) for e in events}
        panels = [
            Panel(
                f"lemma51-{event.kernel}",
                f"{KERNEL_LABELS[event.kernel]}: the chance that one pair is past τ",
                across,
                up,
                _marks(event.kernel, chances[event.kernel], names, log=True),
                caption=_condition(event, factor),
            )
            for event in events
        ]
        held = [KERNEL_LABELS[e.kernel] for e in events if factor > e.critical_factor]
        claim = (
            f"more inputs make it ever less likely that a pair's gradient vanishes, for "
            f"{' and '.join(held)}"
            if held
            else "the lemma promises nothing, because the factor c is too small"
        )
        setting = f"one pair, {_setting(events[0], f'c = {factor:g}')}"
        table = _three_ways("lemma51-table", chances, names, setting, vacuous=1)
        return Scene(f"From ℓ₀ = {factor:g}√d, {claim}", panels, tables=[table])

    return LiveFigure(controls, scene)


def _when_vanished(se: Vanishing, lengthscale: float, points: int) -> str:
    """Says where SE's two curves reach 95%."""
    pairs = math.comb(points, 2)
    exact = se.exact_dimension(lengthscale, 0.95 ** (1 / pairs))
    lemma = se.certain_dimension(lengthscale, 1 - 0.05 / pairs)
    who = (
        "a pair's SE gradient" if pairs == 1 else f"the SE gradient of all pairs of {points} points"
    )
    return (
        f"From ℓ₀ = {lengthscale:g}, {who} vanishes with 95% probability by d "
        f"{'=' if pairs == 1 else '≈'} {exact:,}. The lemma says {lemma:,}"
    )


def _setting(event: Vanishing, start: str) -> str:
    return f"{start}, ξ = {event.xi:.3g}, {CONVENTION_LABELS[event.convention]}'s convention"


def _condition(event: Vanishing, factor: float) -> str:
    least = event.critical_factor
    if factor <= least:
        return f"The condition c > {least:.4g} fails, so the lemma says nothing: its bound is 1."
    if factor * event.reach >= 1:
        return "cτ ≥ 1: the cube's diagonal is shorter than τ, so the exact chance is 0 at every d."
    bound = power_text(event.log_upper_bound(factor, 100) / math.log(10), digits=3)
    return (
        f"c > {least:.4g} holds, and at d = 100 the bound is {bound}. A bound of 1 says nothing. "
        "A simulation in which no pair was past τ is not drawn."
    )


def _marks(kernel: str, chances: Chances, names: tuple[str, str], log: bool) -> list[Mark]:
    label, colour, d = KERNEL_LABELS[kernel], KERNEL_COLOURS[kernel], chances.dimensions
    seen = chances.simulated > 0 if log else np.arange(len(d)) % 2 == 0

    def drawn(values: Array) -> Array:
        return np.log10(np.where(values > 0, values, np.nan)) if log else values

    lemma, exact, sampled = (*names, "simulated") if log else (f"{label}, lemma", label, "")
    low, high = drawn(chances.low[seen]), drawn(chances.high[seen])
    bound, law = drawn(chances.lemma), drawn(chances.exact)
    return [
        Mark("line", f"{label}, {names[0]}", colour, d, bound, dash="dash", legend=lemma),
        Mark("line", f"{label}, {names[1]}", colour, d, law, legend=exact),
        Mark(
            "dots",
            f"{label}, simulated",
            "currentColor",
            d[seen],
            drawn(chances.simulated[seen]),
            low,
            high,
            opacity=0.55,
            legend=sampled,
            columns={"trials": chances.trials[seen]},
        ),
    ]


@lru_cache(KEPT_TABLES)
def _dimensions(
    events: Sequence[Vanishing], lengthscale: float, probabilities: Sequence[float], setting: str
) -> Table:
    laws = {"Lemma 4.2": Vanishing.certain_dimension, "exact": Vanishing.exact_dimension}
    rows = [
        {
            "Lower bound": f"{KERNEL_LABELS[event.kernel]} (d), {law}",
            **{f"{p:.10g}": find(event, lengthscale, p) for p in probabilities},
        }
        for law, find in laws.items()
        for event in events
    ]
    as_printed = (lengthscale, events[0].xi, events[0].convention)
    whose = "" if as_printed == (PAPERS_LENGTHSCALE, MACHINE_EPSILON, "xu") else ", recomputed"
    title = (
        f"Xu et al.'s table{whose}: the smallest d at which one pair is past τ with at least this "
        f"probability, from ℓ₀ = {lengthscale:g}"
    )
    return Table.of("dimensions", title, f"one pair, {setting}", rows, folded=False)


@lru_cache(KEPT_TABLES)
def _thresholds(events: Sequence[Vanishing], lengthscale: float) -> Table:
    rows: list[dict[str, object]] = []
    for name, xi in THRESHOLDS.items():
        rows.append({"Threshold": name, "ξ": f"{xi:.3g}"})
        for event in (replace(each, xi=xi) for each in events):
            label = KERNEL_LABELS[event.kernel]
            rows[-1][f"{label}: τ"] = f"{event.reach:.2f}"
            rows[-1][f"{label}: d for 95%"] = event.certain_dimension(lengthscale, 0.95)
    convention = CONVENTION_LABELS[events[0].convention]
    setting = f"one pair, ℓ₀ = {lengthscale:g}, {convention}'s convention"
    title = f"Optimizers give up before float64 does: the lemma at other thresholds ({setting})"
    return Table.of("thresholds-table", title, setting, rows, folded=True)


def _three_ways(
    key: str, chances: Mapping[str, Chances], names: tuple[str, str], setting: str, vacuous: float
) -> Table:
    rows = [
        {
            "Kernel": KERNEL_LABELS[kernel],
            "d": int(each.dimensions[k]),
            names[0]: "vacuous" if each.lemma[k] == vacuous else f"{each.lemma[k]:.6g}",
            names[1]: f"{each.exact[k]:.6g}" if each.exact[k] else "0, or under 1e-308",
            "Simulated": f"{each.simulated[k]:.4g}",
            "95% interval, low": f"{each.low[k]:.4g}",
            "high": f"{each.high[k]:.4g}",
            "Trials": int(each.trials[k]),
        }
        for kernel, each in chances.items()
        for k in range(0, len(each.dimensions), max(len(each.dimensions) // TABLE_ROWS, 1))
    ]
    title = f"Lemma, exact probability and simulation, as a table ({setting})"
    return Table.of(key, title, setting, rows, folded=True)
