import numpy as np
import pandas as pd
import pytest

import hdgp_core as hd
from hdgp_core.space.constraints import Constraint, parse_rule
from hdgp_core.space.feasibility import Feasibility
from hdgp_core.space.search_space import SearchSpace
from hdgp_core.space.targets import on_front

NAMES = ["a", "b", "a-b", "flow rate", "18:01", "Oil", "Water", "abs(450)"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a-b + 2.5*flow rate - a ≤ 1e2", [({"a-b": 1, "flow rate": 2.5, "a": -1}, "<=", 100)]),
        ("abs(450) < 2", [({"abs(450)": 1}, "<", 2)]),
        ("18:01=3", [({"18:01": 1}, "==", 3)]),
        ("Oil <= Water", [({"Oil": 1, "Water": -1}, "<=", 0)]),
        ("a + 5 < 2b - 1", [({"a": 1, "b": -2}, "<", -6)]),
        (
            "1 <= a/4 + b*3 <= 2",
            [({"a": -0.25, "b": -3}, "<=", -1), ({"a": 0.25, "b": 3}, "<=", 2)],
        ),
    ],
)
def test_typed_rules_are_read_and_written_back(text, expected):
    rules = parse_rule(text, NAMES)
    assert rules == [Constraint(*each) for each in expected]
    assert parse_rule(str(rules[0]), NAMES) == rules[:1]


@pytest.mark.parametrize(
    "text",
    ["a + z == 1", "a + b", "a + == 1", "a/0 < 1", "1 < 2", "__import__('os')", "a.real > 0", ""],
)
def test_other_text_is_refused(text):
    with pytest.raises(hd.InputError, match="constraint"):
        SearchSpace(dict.fromkeys(NAMES, hd.Real(0, 1)), parse_rule(text, NAMES))


@pytest.mark.parametrize(
    "make",
    [
        lambda: hd.Real(2, 1),
        lambda: hd.Real(0, np.inf),
        lambda: hd.Real("a", 1),
        lambda: hd.Real(0, 1, log=True),
        lambda: hd.Real(0, 1, step=2),
        lambda: hd.Real(0, 1, step=0),
        lambda: hd.Integer(0.5, 3),
        lambda: hd.Choice([]),
        lambda: hd.Choice("abc"),
        lambda: hd.Choice([1, 1.0]),
    ],
)
def test_a_bad_input_is_refused(make):
    with pytest.raises(hd.InputError):
        make()


def test_the_cube_keeps_ratios_spacing_and_each_level_apart():
    inputs = {
        "r": hd.Real(1e-4, 1, log=True),
        "n": hd.Choice([1, 2, 5]),
        "c": hd.Choice(list("xyz")),
    }
    space, settings = SearchSpace(inputs), np.array([[0.01, 2, 2], [1, 5, 0]])
    points = space.to_cube(settings)
    np.testing.assert_allclose(points, [[0.5, 0.25, 0, 0, 1], [1, 1, 1, 0, 0]])
    np.testing.assert_allclose(space.from_cube(points), settings)


def test_the_few_whole_solutions_of_an_equation_are_found(rng):
    inputs = {"a": hd.Integer(0, 400), "b": hd.Integer(0, 400), "c": hd.Choice([0.5, 7, 11.25])}
    space = SearchSpace(inputs, parse_rule("97*a + 101*b + 4*c == 10002", inputs))
    settings = Feasibility(space).repaired(
        space.from_shares(rng.random((20, 3))), rng, thorough=True
    )
    assert len(settings) and (settings @ [97, 101, 4] == 10002).all()
    assert not Feasibility(
        SearchSpace(inputs, parse_rule("2*a + 4*b == 7", inputs))
    ).is_satisfiable()


def test_the_front_is_what_no_row_beats(rng):
    merits = rng.integers(0, 6, (80, 3))
    beaten = [((merits >= row).all(1) & (merits > row).any(1)).any() for row in merits]
    np.testing.assert_array_equal(on_front(merits), np.logical_not(beaten))


def test_a_number_is_never_taken_for_a_column_of_that_name():
    names = ["w", "0", "1"]
    assert parse_rule("w <= 10", names) == [Constraint({"w": 1}, "<=", 10)]
    rule = Constraint({"0": 1, "w": -2}, "==", 1)
    assert parse_rule("`0` - 2w == 1.0", names) == parse_rule(rule.text_among(names), names)
    assert parse_rule(rule.text_among(names), names) == [rule]
    with pytest.raises(hd.InputError, match=r"Write `0` for the column, or 0\.0"):
        parse_rule("w >= 0", names)


@pytest.mark.parametrize("low", [1, 1000, 1e9])
def test_a_narrow_range_far_from_zero_keeps_its_values_and_its_equations(low):
    goal, narrow = {"y": "maximize"}, hd.Real(low, low + 1, log=True)
    assert hd.Campaign({"a": narrow}, goal).ask(8)["a"].nunique() == 8
    space = dict.fromkeys("ab", hd.Real(low, low + 10))
    batch = hd.Campaign(space, goal, ["a - b == 0.5"]).ask(8)
    np.testing.assert_allclose(batch["a"] - batch["b"], 0.5, atol=1e-6, rtol=0)


@pytest.mark.parametrize("options", [{}, {"integers": ["doping"]}, {"steps": {"doping": 10**19}}])
def test_values_beyond_the_largest_integer_are_searched(options):
    table = pd.DataFrame({"doping": [2e19, 4e19, 9e19], "t": [1, 5, 3], "y": [1.5, 2.5, 0.5]})
    batch = hd.suggest(table, "y", constraints=["doping <= 8e19"], **options)
    assert batch["doping"].between(2e19, 8e19).all()
    assert all(float(f"{value:.6g}") == value for value in batch["doping"]) or options


def test_too_many_levels_or_points_are_refused():
    with pytest.raises(hd.InputError, match="1,001 levels"):
        hd.Campaign({"a": hd.Choice(range(1001), ordered=False)}, {"y": "maximize"}).ask()
    with pytest.raises(hd.InputError, match="at most 1,000 points"):
        hd.Study([(0, 1)]).ask(10**9)
