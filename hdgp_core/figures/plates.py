"""A batch as its plate."""

from string import ascii_uppercase
from typing import Any

import numpy as np
import pandas as pd

from hdgp_core.campaign.records.plates import SHAPES, WELL
from hdgp_core.figures.spec import Figure
from hdgp_core.figures.style import NEUTRAL, canvas, dots, plain, translucent
from hdgp_core.space.parameters import level_key

HEIGHTS, WELL_SIZES = {24: 300, 96: 400, 384: 520}, {24: 44, 96: 30, 384: 17}
NARROW_PLATE = 270  # in pixels, on a phone
SHADES = [[0, "#DCEBF7"], [1, "#4E9BD6"]]


def plate(batch: pd.DataFrame, column: str, is_category: bool, is_narrow: bool = False) -> Figure:
    """Draws a plate. Each well shows its value, or the number that its level has in the legend."""
    size = batch.attrs["plate"]
    rows, columns = SHAPES[size]
    width = NARROW_PLATE // columns if is_narrow else WELL_SIZES[size]
    across = batch[WELL].str[1:].astype(int).to_numpy()
    down = batch[WELL].str[0].map(ascii_uppercase.index).to_numpy()
    hints = np.array(
        [
            "<br>".join(
                [row[WELL], *(f"{plain(n)}: {plain(row[n])}" for n in batch.attrs["inputs"][:12])]
            )
            for row in batch.to_dict("records")
        ]
    )
    figure, grid = canvas(None, None, HEIGHTS[size]), np.indices((rows, columns)).reshape(2, -1)
    empty = dots(grid[1] + 1, grid[0], "", translucent(NEUTRAL, 0.15), width)
    figure.add(empty.set(showlegend=False, hoverinfo="skip"))

    def add(chosen: np.ndarray, name: str, texts: list[str], **marker: object) -> None:
        wells = dots(across[chosen], down[chosen], name, NEUTRAL, width, marker=marker)
        wells.set(
            mode="markers+text", text=texts, hovertext=hints[chosen].tolist(), hoverinfo="text"
        )
        font = {"color": "#111111", "size": width // 5 + 6}
        figure.add(wells.set(textfont=font, showlegend=is_category))

    if is_category:
        levels = (keys := batch[column].map(level_key)).unique()
        hues = [f"hsl({137.5 * k % 360:.0f},60%,{70 - k % 2 * 10}%)" for k in range(len(levels))]
        for number, (key, colour) in enumerate(zip(levels, hues, strict=True), start=1):
            chosen = (keys == key).to_numpy()
            add(chosen, f"{number}: {plain(key)}", [str(number)] * chosen.sum(), color=colour)
    else:
        values = batch[column].to_numpy(float)
        texts = [f"{value:.3g}" for value in values]
        texts = texts if max(map(len, texts)) <= width / 6 + 1 else [""] * len(texts)
        add(np.ones(len(values), bool), plain(column), texts, color=values, colorscale=SHADES)
    if not is_narrow:
        figure.update_layout(legend={"orientation": "v", "yref": "paper"}, margin={"t": 30})
    figure.update_layout(legend_itemsizing="constant")
    ticks = list(range(1, columns + 1))
    figure.update_xaxes(side="top", tickvals=ticks, range=[0.4, columns + 0.6], fixedrange=True)
    letters: dict[str, Any] = {
        "tickvals": list(range(rows)),
        "ticktext": list(ascii_uppercase[:rows]),
    }
    figure.update_yaxes(**letters, range=[rows - 0.4, -0.6], showgrid=False, fixedrange=True)
    return figure.with_data(lambda: batch)
