"""`plot`, and the tables that Jupyter shows."""

import sys
from importlib import import_module

import numpy as np
import pandas as pd
import pytest

import hdgp_core as hd

HOSTILE = "<img src=x> $a$"


@pytest.fixture(scope="module")
def table():
    X = np.random.default_rng(0).random((40, 2))
    return pd.DataFrame({HOSTILE: X[:, 0], "time": X[:, 1], "yield": np.sin(4 * X[:, 0]) + X[:, 1]})


@pytest.fixture(scope="module")
def analysis(table):
    return hd.analyze(table, "yield", method="ahgp")


@pytest.fixture(scope="module")
def campaign(table):
    space = {HOSTILE: hd.Real(0, 1), "time": hd.Real(0, 1)}
    campaign = hd.Campaign(space, {"yield": "maximize", "cost": "minimize"})
    campaign.tell(table.assign(cost=table["time"]))
    return campaign


def traces(figure):
    return {trace.name: trace for trace in figure.data}


def test_a_fit_draws_its_lengthscales_over_the_ranges_and_its_training(table):
    X = table.iloc[:, :2] * [1, 100]
    fit = hd.fit(X, table["yield"], "optimized", steps=5)
    np.testing.assert_allclose(fit.plot().data[0].y, fit.lengthscales / np.ptp(X.to_numpy(), 0))
    assert list(fit.plot("training").data[0].y) == [point.loss for point in fit.trace]


def test_an_analysis_draws_its_own_numbers(analysis):
    assert analysis.plot().data[0].x[0] == analysis.relevance["importance"].iloc[0]
    assert analysis.plot("slice", inputs="time").layout.xaxis.title.text == "time"
    assert analysis.plot("slice", inputs=["time", HOSTILE]).data[0].type == "contour"


def test_a_campaign_draws_its_best_result_and_its_front(campaign, table):
    assert traces(campaign.plot())["best so far"].y[-1] == table["yield"].max()
    assert traces(campaign.plot(target="cost"))["best so far"].y[-1] == table["time"].min()
    assert sorted(traces(campaign.plot("pareto"))["Pareto front"].x) == sorted(
        campaign.best["yield"]
    )
    assert not len(hd.Campaign({"x": hd.Real(0, 1)}, {"y": "maximize"}).plot().data[0].x)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"kind": "pie"}, "Choose one of: importance, predictions"),
        ({"colour": "red"}, "takes no options"),
        ({"kind": "slice", "inputs": "pressure"}, "Unknown input"),
    ],
)
def test_a_figure_that_does_not_exist_is_refused(analysis, arguments, message):
    with pytest.raises(hd.InputError, match=message):
        analysis.plot(**arguments)


def test_jupyter_gets_tables_in_which_a_name_stays_text(analysis, campaign):
    for result in (analysis, analysis.fit, campaign):
        html = result._repr_html_()
        assert "<table" in html and "&lt;img src=x&gt;" in html and "<img" not in html


def test_results_and_their_tables_need_no_drawing_library(campaign, monkeypatch):
    campaign._repr_html_()  # so that every module below has an original, to be put back
    originals = {name: getattr(hd, name) for name in hd.__all__}
    for name in list(sys.modules):
        if name.startswith(("hdgp_core", "plotly", "streamlit", "matplotlib")):
            monkeypatch.delitem(sys.modules, name)
    for name in ("plotly", "streamlit", "matplotlib"):
        monkeypatch.setitem(sys.modules, name, None)
    bare = import_module("hdgp_core")
    assert all(getattr(bare, name) is not each for name, each in originals.items())
    assert "A study to maximize" in bare.Study([(0, 1)])._repr_html_()
