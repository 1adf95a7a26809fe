"""The arms of the page that compares starts, without the page."""

import pytest

from hdgp_core.lesson import tasks
from hdgp_core.lesson.start_comparison import Entry, judge_arm, network_result, train_entry
from hdgp_core.ui.lesson.start_comparison import EXAMPLES


def findings(task, entries):
    network = network_result(task)
    results = [train_entry(task, entry, network) for entry in entries]
    return [judge_arm(task, result, network, results).health for result in results]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Matérn fails too", ["dead", "healthy"]),
        ("A start too long", ["poor", "healthy"]),
        ("Adam lives, L-BFGS-B dies", ["healthy", "dead"]),
        ("Unscaled inputs at d = 2", ["dead", "dead"]),
    ],
)
def test_each_counter_example_shows_what_it_says(name, expected):
    setup = EXAMPLES[name].setup
    assert findings(setup.task(), setup.entries) == expected


def test_scaling_cures_the_two_input_example():
    entries = EXAMPLES["Unscaled inputs at d = 2"].setup.entries
    assert findings(tasks.two_input_task(100, 0, scaled=True), entries) == ["healthy", "healthy"]


def test_too_few_points_are_not_blamed_on_the_start_and_a_prior_does_not_hide_death():
    entries = [Entry("se", "sqrt_d"), Entry("se", "ln2", "lbfgs", "gamma")]
    assert findings(tasks.hartmann_task(200, 20, 0), entries) == ["too little data", "dead"]
