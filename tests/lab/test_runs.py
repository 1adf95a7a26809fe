import json

import numpy as np
import pytest

import hdgp_core as hd
from hdgp_core.lab import run_files
from hdgp_core.lab.runs import Run, RunSetup
from hdgp_core.lab.views import view_of

PLAIN = {
    "strategy": "gp",
    "kernel": "se",
    "prior": None,
    "near_best": False,
    "warm": False,
    "prior_mean": "average",
}


def stepped(run, steps):
    for _ in range(steps):
        run = run.advanced()
    return run


def test_from_ln2_both_gradients_vanish_and_the_model_is_flagged():
    dead, alive = (
        Run.begin(RunSetup("hartmann6-in-300"), {**PLAIN, "start": start}).advanced().steps[-1]
        for start in ("ln2", "sqrt_d")
    )
    assert dead.dead and dead.fit_gradient < 1e-16 and dead.acquisition_gradient < 1e-12
    assert not alive.dead and min(alive.fit_gradient, alive.acquisition_gradient) > 1e-5


def test_noise_has_its_stated_size_is_shared_and_stays_out_of_the_best_value():
    setup = RunSetup("hartmann6", noise=0.5, initial_points=400)
    run, other = (Run.begin(setup, {"strategy": "random"}) for _ in range(2))
    assert np.std(run.study.y - run.truths) == pytest.approx(0.5 * run.truths.std(), rel=0.15)
    np.testing.assert_array_equal(run.advanced().study.y[:400], other.study.y)
    assert run.steps[0].best == setup.problem(run.study.best_x[None])[0]


@pytest.mark.parametrize(
    "arm", [{}, {"strategy": "gp", "acquisition": "thompson"}, {"strategy": "additive"}]
)
def test_an_earlier_view_is_the_one_seen_then_and_peaks_near_the_proposal(arm):
    then = stepped(Run.begin(RunSetup("hartmann6-in-12"), arm), 2)
    later = run_files.from_bytes(run_files.to_bytes({"a": stepped(then, 2)}))["a"]
    seen, again = view_of(then, 2), view_of(later, 2)
    for first, second in zip(seen, again, strict=True):
        np.testing.assert_array_equal(first.worth, second.worth)
    (along,), towards = seen[0].axes, seen[0]
    assert np.interp(1, along, towards.worth) > 0.9
    assert np.interp(0, along, towards.truth) == pytest.approx(then.steps[2].best)


def test_a_file_damaged_anywhere_is_refused_or_still_steps():
    stored = json.loads(run_files.to_bytes({"a": Run.begin(RunSetup("forrester"), {}).advanced()}))
    arm, refused = stored["arms"]["a"], 0
    for part in (stored, stored["setup"], arm, arm["study"], arm["steps"][-1]):
        for key, value in list(part.items()):
            for damage in ("x", [], {"a": 1}, -1):
                part[key] = damage
                try:
                    runs = run_files.from_bytes(json.dumps(stored).encode())
                except hd.InputError:
                    refused += 1
                else:
                    assert len(runs["a"].advanced().steps) == 3
            part[key] = value
    assert refused > 100
