import numpy as np
import pandas as pd

from hdgp_core.figures.data import figure_data
from hdgp_core.figures.phone import for_phone
from hdgp_core.figures.style import ACCENT, band, canvas, dots, line


def test_data_take_the_axes_names_and_lose_their_plotting_offsets():
    figure = canvas("Dimension d", "Error", cols=2, shared_yaxes=True)
    bars = {"array": np.array([1.0, 1.0]), "arrayminus": np.array([0.5, 0.5])}
    figure.add(dots([0.13, 1.13], [3.0, 4.0], "shifted", ACCENT, error_y=bars), col=2)
    figure.update_xaxes(tickvals=[0, 1], ticktext=[50, 600])
    assert figure_data(figure).to_dict("list") == {
        "series": ["shifted"] * 2,
        "Dimension d": ["50", "600"],
        "Error": [3, 4],
        "Error, low": [2.5, 3.5],
        "Error, high": [4, 5],
    }


def test_a_band_is_exported_by_its_edges_and_a_figure_may_name_its_own_data():
    x = np.array([1.0, 2.0])
    figure = canvas("x", "f").add(band(x, x - 1, x + 1, "95%", ACCENT))
    assert figure_data(figure).iloc[:, 1:].to_numpy().tolist() == [[1, 0, 2], [2, 1, 3]]
    own = pd.DataFrame({"seed": [0]})
    assert figure_data(figure.with_data(lambda: own)) is own


def test_a_phone_gets_panels_in_one_column_and_the_wide_figure_is_untouched():
    wide = canvas("x", "f", cols=3, shared_yaxes=True, subplot_titles=["a", "b", "c"])
    for panel in (1, 2, 3):
        wide.add(line([0, 1], [0, 1], f"a long name for series {panel}", ACCENT), col=panel)
    layout = for_phone(wide).to_plotly(check=True).layout
    edges = [edge for axis in ("yaxis3", "yaxis2", "yaxis") for edge in layout[axis].domain]
    assert edges == sorted(set(edges)) and layout.xaxis2.domain == (0, 1)
    assert [title.y for title in layout.annotations] == edges[::-2]
    assert layout.yaxis3.title.text == "f" and layout.dragmode is False
    assert wide.layout["xaxis2"]["domain"][0] > 0 and "dragmode" not in wide.layout
