"""How a result shows itself: as a figure, as a file for a slide, and as a table in Jupyter.

This is the one module that imports a layer above it. It does so inside its methods, so the
numerical packages import without Plotly or Matplotlib.
"""

from os import PathLike
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


class Displayable:
    """A result that has figures, and that Jupyter shows as a table."""

    def plot(self, kind: str | None = None, **options: Any) -> "Figure":
        """Draws one of the figures that the dashboard shows for this result.

        | Result | Kinds, with the default first |
        |---|---|
        | `Fit` | `"lengthscales"`; if an optimizer trained it, `"training"` and `"paths"` |
        | `Analysis` | `"importance"`, `"predictions"`, `"lengthscales"`, `"effects"`, `"slice"` |
        | `Campaign` | `"progress"`, `"pareto"` |
        | `Study` | `"best"`, `"gradients"` |
        | `Diagnosis` | `"predictions"`, `"matrix"` |
        | `Gradients` | `"gradients"` |
        | `Comparison` | `"best"`, `"final"`, `"ranks"`, `"gradients"` |

        An analysis that found no signal draws `"predictions"` by default. One that found offsets
        between batches, or uneven noise, also has `"offsets"` or `"noise"`.

        Args:
            kind: The figure to draw.
            **options: `"slice"` takes `inputs`, the names of one or two inputs. `"progress"`
                takes `target`, and `"pareto"` takes two `targets`. A `Gradients` takes
                `whole_depth=True`, which extends the axis below 1e-40.

        Returns:
            A Plotly figure. Jupyter displays it, and its `show()` opens it in a browser.

        Examples:
            >>> figure = hd.gradients([10, 100], rows=20, seeds=1).plot()
            >>> figure.layout.xaxis.title.text
            'Dimension d'
        """
        from hdgp_core.figures.plots import figure_of

        return figure_of(self, kind, **options).to_plotly(check=True)

    def save_plot(self, path: str | PathLike[str], kind: str | None = None, **options: Any) -> None:
        """Writes one of the figures of `plot` to an image file. It needs no browser.

        Args:
            path: A name that ends in .svg, .png or .pdf. The image has the shape of a slide.
            kind: The figure to draw, as for `plot`.
            **options: That figure's options, as for `plot`.

        Examples:
            >>> import pathlib, tempfile
            >>> path = pathlib.Path(tempfile.mkdtemp(), "gradients.svg")
            >>> hd.gradients([10, 100], rows=20, seeds=1).save_plot(path)
        """
        from hdgp_core.figures.plots import figure_of
        from hdgp_core.figures.slides import Slide

        Slide.of(figure_of(self, kind, **options)).save(path)

    def _repr_html_(self) -> str:
        from hdgp_core.figures.summaries import html_of

        return html_of(self)
