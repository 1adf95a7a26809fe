import numpy as np

from hdgp_core.figures.style import power_text
from tests.pages.driving import click, figures_of, ran, text_of


def test_the_landing_page_makes_its_point_and_its_code_gives_its_number(visit, capsys):
    app = ran(visit("start").slider(key="d").set_value(300))
    assert "it is dead" in text_of(app)
    exec(app.code[0].value, {})
    assert power_text(np.log10(float(capsys.readouterr().out))) in text_of(app)
    assert "it trains" in text_of(ran(app.segmented_control(key="from").set_value("√d")))
    assert figures_of(click(app, "Clear"))


def test_the_gradient_page_has_its_parts_and_refuses_a_bad_start(visit):
    app = visit("gradients", gpytorch="true", starts="ln 2", inputs="Sobol", seeds=2)
    (figure,) = figures_of(app)
    assert "machine ε" in [note["text"] for note in figure["layout"]["annotations"]]
    assert {"ℓ₀ = ln 2", "GPyTorch, float32"} < {trace["name"] for trace in figure["data"]}
    assert "Unknown start" in ran(app.text_input(key="own").set_value("huge")).error[0].value


def test_a_curve_does_not_depend_on_what_was_measured_before(visit):
    app = visit("gradients", d_max=300, seed=77, starts="ln 2")
    first = figures_of(app)
    longer = figures_of(ran(app.slider(key="d_max").set_value(700)))[0]["data"][1]
    assert longer["x"][-2:] == [600, 700] and len(longer["y"]) == len(longer["x"])
    assert figures_of(ran(app.slider(key="d_max").set_value(300))) == first


def test_the_bounds_page_opens_on_the_slides_table_and_says_when_a_lemma_is_silent(visit):
    app = visit("bounds")
    assert app.table[0].value.iloc[:2, 1:].to_numpy().tolist() == [
        [172, 205, 219, 250, 264, 294],
        [980, 1040, 1064, 1116, 1137, 1185],
    ]
    app = visit("bounds", c=0.02, convention="GPyTorch", pairs=10)
    assert app.table[0].value.iloc[0, 1] == 262 and "fails," in text_of(app)
    assert "probabilities" in ran(app.text_area(key="p").set_value("most")).error[0].value


def test_a_question_reveals_nothing_until_it_is_answered(visit):
    app = visit("cause")
    assert not app.info and not app.success
    assert ran(app.radio(key="ask-design").set_value("Yes")).info[0].value.startswith("It is: No.")
