import numpy as np
import pandas as pd
import pytest

from hdgp_core.figures import style, tables
from hdgp_core.figures.data import figure_data
from hdgp_core.figures.gradients import gradient_panels
from hdgp_core.starts import parse_start
from hdgp_core.tables.writing import to_latex
from hdgp_core.vanishing.gradients import GradientCurve, KernelStart


@pytest.mark.parametrize(
    ("exponent", "text"),
    [(-1.5, "0.032"), (-40.5, "3 × 10⁻⁴¹"), (-5.001, "1 × 10⁻⁵"), (-2000.0, "1 × 10⁻²⁰⁰⁰")],
)
def test_numbers_of_any_size_are_written_out(exponent, text):
    assert style.power_text(exponent) == text


def test_a_curve_below_float64_is_drawn_and_exported_as_it_is():
    curve = GradientCurve(
        KernelStart("se", parse_start(0.1)), np.array([1, 900]), np.array([[-2, -7000.0]])
    )
    figure = gradient_panels([curve], whole_depth=True, gpytorch={})
    assert figure.to_plotly(check=True).layout.yaxis.range[0] < -7000
    data = figure_data(figure)
    assert list(data["log10 gradient, median"].dropna()) == [-2, -7000]


def test_four_hundred_hostile_inputs_stay_readable_and_stay_text():
    shares = np.linspace(0.2, 0, 400)
    columns = dict.fromkeys(("importance", "importance_low", "importance_high"), shares)
    names = [f"<b>{k}</b> $x$" for k in range(400)]
    figure = tables.importance(pd.DataFrame({"input": names, "effect": "detected", **columns}))
    assert len(figure.to_plotly(check=True).layout.yaxis.ticktext) == 20
    assert not set("<$") & set(figure.to_plotly(check=True).layout.yaxis.ticktext[0])
    assert figure_data(figure)["name"][0] == names[0]


def test_latex_has_only_ascii():
    latex = to_latex(pd.DataFrame({"95% ξ": ["Matérn, 0.1√d"], "ℓ₀": [172]}))
    assert latex.isascii() and r"95\% $\xi$ & $\ell$$_0$ \\" in latex and r"& 172 \\" in latex
