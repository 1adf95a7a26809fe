"""Every notebook runs, and the homework tells right answers from wrong ones."""

import ast
import json
import re
from pathlib import Path

import numpy as np
import pytest

from hdgp_core.lesson.homework import QUESTIONS, Homework

ROOT = Path(__file__).parent.parent
KEY = (ROOT / "docs/course/key.md").read_text("utf-8")
SOLUTIONS = {
    int(number): code
    for number, code in re.findall(r"# homework.ipynb, question (\d+)\n(.*?)```", KEY, re.DOTALL)
}
ALL = ", ".join(map(str, range(1, len(QUESTIONS) + 1)))
# The key's common mistakes: an edit of each solution, and what the check then says.
MISTAKES = {
    1: ("d / 6", "d / 12", "both points are random"),
    2: ("/ lengthscales", "/ lengthscales**0.5", "lengthscales are not squared"),
    3: ("noise *", "noise**2 *", "already a variance"),
    4: ("lengthscales**3", "lengthscales**2", "gradient in log ℓ"),
    5: ("(excess > 0) & ", "", "condition on d fails"),
    6: ("np.sqrt", "", "square of the lengthscale"),
    7: ("sum(1).prod()", "prod(0).sum()", "sum and the product are swapped"),
    8: ("2 * np.pi", "2**0.5 * np.pi", "exp(−ρ²)"),
    9: ("* factors", "/ factors", "units the wrong way"),
}


def read(name):
    return json.loads((ROOT / f"notebooks/{name}.ipynb").read_text("utf-8"))


def code_cells(name):
    """Each cell's tag, or None, and its source."""
    cells = [cell for cell in read(name)["cells"] if cell["cell_type"] == "code"]
    return [(cell["metadata"].get("tags", [None])[0], "".join(cell["source"])) for cell in cells]


def run(name, answers=None, **sizes):
    """Runs the cells as Jupyter would. Returns their names, and the figures that they show."""
    names, figures = {}, []
    for tag, source in code_cells(name):
        module = ast.parse((answers or {}).get(tag, source))
        last = module.body.pop().value if isinstance(module.body[-1], ast.Expr) else None
        exec(compile(module, name, "exec"), names)
        shown = last and eval(compile(ast.Expression(last), name, "eval"), names)
        if hasattr(shown, "to_plotly_json"):
            figures.append(shown)
        elif shown is not None:
            assert "<" in shown._repr_html_()
        if tag == "sizes":
            assert set(sizes) == {each for each in names if each.isupper()}
            names |= sizes
    assert all(figure.data for figure in figures)
    return names, figures


def as_cells(solutions):
    return {f"question-{number}": code for number, code in solutions.items()}


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("notebooks/*.ipynb")))
def test_a_notebook_is_nbformat_4_with_no_outputs(name):
    notebook = read(name)
    assert set(notebook) == {"cells", "metadata", "nbformat", "nbformat_minor"}
    assert (notebook["nbformat"], notebook["nbformat_minor"]) == (4, 5)
    assert len({cell["id"] for cell in notebook["cells"]}) == len(notebook["cells"])
    extras = {"markdown": {}, "code": {"execution_count": None, "outputs": []}}
    for cell in notebook["cells"]:
        common = {key: cell[key] for key in ("cell_type", "id", "metadata", "source")}
        assert cell == common | extras[cell["cell_type"]]


def test_the_blank_homework_runs_and_says_what_is_open(capsys):
    run("homework")
    printed = capsys.readouterr().out
    assert printed.count("is still open") == len(QUESTIONS)
    assert printed.endswith(f"\nStill open: {ALL}.\n")


def test_the_keys_solutions_are_right_and_show_the_cure(capsys):
    names, _ = run("homework", as_cells(SOLUTIONS))
    assert capsys.readouterr().out.endswith(f"\nRight: {ALL}.\n")
    assert f"The answer is {names['lemma_dimension']}." in KEY
    assert names["constant"] < 1e-16 and names["yours"] > 1e-3


@pytest.mark.parametrize("number", MISTAKES)
def test_a_common_mistake_is_named(number, capsys):
    old, new, hint = MISTAKES[number]
    run("homework", as_cells({2: SOLUTIONS[2], number: SOLUTIONS[number].replace(old, new)}))
    printed = capsys.readouterr().out
    assert f"\nNot right yet: {number}.\n" in printed
    assert hint in re.search(f"Question {number} is not right yet.*", printed)[0]


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (lambda d, width, ell: 1 / 0, "raised ZeroDivisionError"),
        (lambda d, width, ell: None, "returns nothing"),
        (lambda d, width, ell: "far", "must be a number"),
        (lambda d, width, ell: np.ones(d), "shape (20,)"),
        (lambda d, width, ell: np.nan, "NaN"),
        (lambda d, width, ell: -width * (d / 6) ** 0.5 / ell, "wrong sign"),
        (lambda d, width, ell: width * d**0.5 / ell, "constant factor"),
        (lambda d, width, ell: 0, "not a mistake that the check knows"),
    ],
)
def test_any_other_wrong_answer_gets_a_remark_and_undoes_a_right_one(answer, said, capsys):
    homework = Homework()
    homework.check(1, lambda d, width, ell: width * (d / 6) ** 0.5 / ell)
    assert homework.solved(1)
    homework.check(1, answer)
    assert said in capsys.readouterr().out and not homework.solved(1)


def test_xus_figures_take_under_ten_lines_each():
    lengths = [len(code.splitlines()) for tag, code in code_cells("xu-figures") if tag == "figure"]
    assert len(lengths) == 2 and max(lengths) < 10
    names, figures = run("xu-figures", DIMENSIONS=[10, 600], ROWS=30, STEPS=1, SEEDS=1)
    widest, dead = names["measured"].medians.loc[600], names["runs"].standings.set_index("arm")
    assert widest["se from 0.693"] < widest["matern from 0.693"] < 1e-5 < widest["se from √d"]
    assert dead["dead share"]["SE from ln 2"] == 1 and dead["dead share"]["SE from √d"] == 0
    assert len(figures) == 3


def test_ahgps_figures_have_their_controls():
    names, figures = run("ahgp-figures", ROWS=60, SPLITS=1, ADAM_STEPS=2, STEPS=1, SEEDS=1)
    errors = names["scores"].set_index(["Table", "Method"])["RMSE"]
    assert len(errors) == 12 and (errors < 2).all() and (errors["Friedman"] < 0.9).all()
    assert len(figures) == 3 and len(names["runs"].standings) == 4


def test_the_campaign_fills_a_plate_within_its_constraint():
    names, figures = run("campaign", ROUNDS=1, BATCH=5, WELLS=4)
    history = names["campaign"].history
    assert len(figures) == 1 and names["plate"]["well"].tolist() == ["A1", "B1", "C1", "D1"]
    assert history["status"].tolist() == ["done"] * 14
    assert history.query("solvent == 'THF'")["temp"].max() <= 65
