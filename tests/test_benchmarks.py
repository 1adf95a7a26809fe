"""That the benchmarks measure like against like. No time is asserted."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks import classroom, engine, reading


def test_a_small_class_sees_its_own_data_and_gets_the_numbers_that_it_would_alone():
    with ThreadPoolExecutor(1) as thread:  # Playwright may hold this thread's event loop
        lesson = thread.submit(classroom.measure, seconds=1, visitors=6, rows=40).result()
    assert lesson["uploads"] >= 2 and min(lesson["run_steps"]) >= 1
    assert lesson["moves"] > lesson["live_moves"] >= 1


def test_the_peer_computes_the_same_gradient():
    timing = engine.likelihood("30x5")
    assert timing["our quality"] == pytest.approx(timing["peer's quality"], rel=1e-6)


def test_the_speed_benchmark_runs_without_the_dashboard(root, tmp_path):
    script = (
        "import sys; sys.modules.update(streamlit=None, plotly=None); from benchmarks import "
        "speed; speed.main()"
    )
    command = [sys.executable, "-c", script, "--only", "floor", "slider", "--out", tmp_path]
    printed = subprocess.check_output(command, cwd=root, text=True)
    assert "Left out: slider" in printed and "500x600" in printed


def test_the_untidy_files_hold_the_values_that_they_are_said_to():
    found = reading.outcomes({"milling": reading.TABLES["choosing"]["milling"]}, seed=0)
    assert found.total() == reading.FILES_A_TABLE and not found.keys() & {"misread", "refused"}
