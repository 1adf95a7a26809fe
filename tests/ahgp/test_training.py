import json
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd
import pytest
import safetensors.torch
import torch
from torch.distributions import MultivariateNormal

import hdgp_core as hd
from hdgp_core.ahgp.checkpoints import SHIPPED_WEIGHTS, Checkpoint
from hdgp_core.ahgp.inference import network_inputs, pooled_on_cube, shipped
from hdgp_core.ahgp.network import build_network
from hdgp_core.ahgp.recipes import PRESETS
from hdgp_core.ahgp.training.batches import TASKS, TrainingSet, training_batches
from hdgp_core.ahgp.training.loop import train, validate
from hdgp_core.ahgp.training.losses import SEEN_WEIGHT, held_out_scores
from hdgp_core.ahgp.training.muon import orthogonalize
from hdgp_core.ahgp.training.tasks import Tasks, wide_tasks
from hdgp_core.cli import main
from hdgp_core.gp.dataset import Dataset


def tiny(preset, **changes):
    recipe = PRESETS[preset]
    sizes = {
        "local_width": 8,
        "global_width": 8,
        "local_layers": 1,
        "global_layers": 1,
        "stages": 2,
    }
    options = {
        "steps": 4,
        "batches_per_step": 1,
        "validation_batches": 1,
        "batch_size": 1,
        **changes,
    }
    recipe = replace(recipe, architecture=replace(recipe.architecture, **sizes), **options)
    return Checkpoint(recipe, build_network(recipe.architecture))


@pytest.mark.parametrize("preset", PRESETS)
def test_a_resumed_run_equals_one_that_never_stopped(preset, tmp_path, smooth):
    whole, parts = tmp_path / "whole", tmp_path / "parts"
    list(train(tiny(preset), whole, save_every=2))
    list(islice(train(tiny(preset), parts, save_every=2), 3))  # stops past its checkpoint
    assert [step.number for step in train(Checkpoint.load(parts), parts, save_every=2)] == [3, 4]
    first, second = (Checkpoint.load(path).network.state_dict() for path in (whole, parts))
    torch.testing.assert_close(first, second, atol=0, rtol=0)
    own = hd.fit(*smooth, method="ahgp", weights=parts).lengthscales
    assert not np.allclose(own, hd.fit(*smooth, method="ahgp").lengthscales)


def test_workers_draw_the_same_batches_from_any_step():
    recipe = tiny("periodic").recipe
    inline, ahead = list(training_batches(recipe, 0, 0)), list(training_batches(recipe, 1, 1))
    for ours, theirs in zip(inline[1:], ahead, strict=True):
        torch.testing.assert_close(vars(ours), vars(theirs), atol=0, rtol=0)


@pytest.mark.parametrize("draw", TASKS.values(), ids=TASKS)
def test_a_larger_batch_has_more_tasks_of_the_same_shape(draw):
    small, large = (draw(np.random.default_rng(1), size).X.shape for size in (4, 12))
    assert small[1:] == large[1:] and large[0] >= 2 * small[0]


def test_the_periodic_preset_starts_from_the_shipped_weights_and_keeps_their_history(tmp_path):
    Checkpoint.untrained(PRESETS["periodic"]).save(tmp_path / "start")
    start, shipped = Checkpoint.load(tmp_path / "start"), Checkpoint.load(SHIPPED_WEIGHTS)
    torch.testing.assert_close(start.network.state_dict(), shipped.network.state_dict())
    assert start.earlier_runs == shipped.runs and len(shipped.runs) > 1


@pytest.mark.parametrize("preset", ["compact", "paper"])
def test_training_lowers_the_validation_loss(preset, tmp_path):
    start = tiny(preset, steps=30, validation_batches=6, learning_rate=0.02)
    before = validate(start.network, start.recipe)
    *_, last = train(start, tmp_path / "weights", save_every=100)
    assert last.saved.validation_loss < before - 0.02


def test_finishing_trains_the_last_stage_alone_and_resumes_exactly(tmp_path):
    def weights(stops):
        start = tiny("compact", steps=5, finishing_share=0.6)
        for stop in stops:
            list(islice(train(start, tmp_path / "w", save_every=1), stop))
            start = Checkpoint.load(tmp_path / "w")
        return start.network.state_dict()

    before, whole = weights([2]), weights([5])
    torch.testing.assert_close(whole, weights([2, 1, 2]), atol=0, rtol=0)
    changed = {name[:8] for name in whole if not torch.equal(whole[name], before[name])}
    assert "stages.1" in changed and "stages.0" not in changed


def test_the_held_out_loss_is_a_weighted_gaussian_density(rng):
    roots, y = torch.as_tensor(rng.normal(size=(1, 7, 7))), torch.as_tensor(rng.normal(size=(1, 7)))
    tasks, log_noise = Tasks(None, y, seen=4), torch.zeros(1, dtype=torch.float64)
    score, log_amplitude = held_out_scores(roots @ roots.mT, log_noise, tasks)
    K = log_amplitude.exp() * (roots[0] @ roots[0].T + torch.eye(7))
    whole, seen = (MultivariateNormal(0 * y[0, :n], K[:n, :n]).log_prob(y[0, :n]) for n in (7, 4))
    expected = -(whole - (1 - SEEN_WEIGHT) * seen) / (3 + 4 * SEEN_WEIGHT)
    assert score.item() == pytest.approx(expected.item())
    assert torch.autograd.gradcheck(
        lambda r, noise: held_out_scores(r @ r.mT, noise, tasks)[0],
        (roots.requires_grad_(), log_noise.requires_grad_()),
    )


def test_muon_keeps_singular_vectors_and_levels_the_values(rng):
    matrix = torch.as_tensor(rng.normal(size=(1, 12, 6)))
    u, _, vt = torch.linalg.svd(matrix[0], full_matrices=False)
    torch.testing.assert_close(
        u.T @ orthogonalize(matrix)[0] @ vt.T, torch.eye(6).double(), atol=0.35, rtol=0
    )


def test_tasks_are_finite_standardized_and_of_many_shapes():
    batches = [wide_tasks(np.random.default_rng(seed)) for seed in range(60)]
    for tasks in batches:
        assert tasks.X.isfinite().all()
        np.testing.assert_allclose(tasks.y[:, : tasks.seen].std(1, correction=0), 1)
    widths = [tasks.X.shape[-1] for tasks in batches]
    assert min(widths) <= 2 and max(widths) > 150


def test_foreign_damaged_and_newer_weights_are_refused(tmp_path, smooth):
    newer = {"hdgp": json.dumps({"format": "hdgp-weights", "version": 99})}
    files = {
        "damaged": b"not weights",
        "not an hdgp-weights": safetensors.torch.save({"w": torch.ones(1)}),
        "Upgrade": safetensors.torch.save({}, newer),
    }
    for message, content in files.items():
        (tmp_path / "file").write_bytes(content)
        with pytest.raises(hd.InputError, match=message):
            hd.fit(*smooth, weights=tmp_path / "file")


def test_ones_own_tables_are_half_of_the_tasks_and_may_not_change(tmp_path, rng, capsys):
    table, out, X = tmp_path / "runs.csv", tmp_path / "mine", rng.random((30, 3)).round(3)
    pd.DataFrame(X, columns=["temp", "rpm", "ph"]).assign(gain=X[:, 0] ** 2).to_csv(
        table, index=False
    )
    command = ["train", "--out", str(out), "--steps", "1", "--validation-batches", "1"]
    assert main([*command, "--batch-size", "1", "--tables", str(table), "--target", "gain"]) == 0
    recipe = Checkpoint.load(out).recipe
    own = TrainingSet(recipe)[1]
    assert recipe.starts_from == "shipped" and own.X.shape[1] == 30 > own.seen >= 10
    assert np.corrcoef(own.y[0].abs().sort()[0], own.y[-1].abs().sort()[0])[0, 1] > 0.8
    changed = replace(recipe.tables[0], sha256="0")
    with pytest.raises(hd.InputError, match="has changed since"):
        changed.arrays()
    assert main([*command, "--tables", str(table), "--target", "absent"]) != 0
    assert "runs.csv" in capsys.readouterr().err


def test_the_pooled_kernel_of_training_is_the_one_that_is_used(rng):
    X = rng.random((40, 6))
    data, network = Dataset.of(X, np.sin(4 * X).sum(1)), shipped().network
    inputs, targets = network_inputs(data, network)
    with torch.no_grad():
        prediction = network(inputs, targets)
        trained = network.pooled(prediction, inputs).correlations(inputs)[0]
    used = pooled_on_cube(network, prediction, inputs, data).shape.gram(data.inputs)
    torch.testing.assert_close(used, trained, atol=1e-4, rtol=0)
