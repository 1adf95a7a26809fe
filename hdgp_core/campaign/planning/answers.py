"""What a campaign's models say: of any setting, of the best one, and of running more."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from hdgp_core.arrays import Array
from hdgp_core.campaign.knowledge.columns import PREDICTION_SUFFIXES
from hdgp_core.campaign.knowledge.state import CampaignState
from hdgp_core.errors import InputError
from hdgp_core.gp.algebra import one_blas_thread
from hdgp_core.optimize import recommendation
from hdgp_core.optimize.region import Region
from hdgp_core.tables.table import with_columns


def with_predictions(
    campaign: CampaignState, frame: pd.DataFrame, settings: Array, intervals: bool = True
) -> pd.DataFrame:
    """Of a new measurement. They are empty for an outcome with under five exact results."""
    models, added = campaign.surrogates.models().outcomes, {}
    points = campaign.surrogates.space.to_cube(settings)
    for name, model in zip(campaign.columns.outcomes, models, strict=True):
        summary = np.full((len(PREDICTION_SUFFIXES), len(points)), np.nan)
        if model and len(points) and model.can_predict:
            summary = model.summary(points)
        stem = f"predicted_{name}" if len(models) > 1 else "predicted"
        for suffix, values in zip(
            PREDICTION_SUFFIXES[: None if intervals else 2], summary, strict=False
        ):
            added[stem + suffix] = values
    return with_columns(frame, **added)


def predict(campaign: CampaignState, rows: Any) -> pd.DataFrame:
    columns = campaign.columns
    table = columns.read(rows, columns.space.names)
    settings = columns.settings_in(table.frame)
    for row, k in np.argwhere(np.isnan(settings)):
        raise InputError(
            f"{table.place(row)} has no value of {columns.space.names[k]!r}. Give one."
        )
    frame = table.frame
    if success := campaign.surrogates.models().success:
        mean, std = success.mixed(campaign.surrogates.space.to_cube(settings))
        frame = with_columns(
            frame, chance_of_failure=ndtr(-mean / (std**2 + success.noise) ** 0.5).round(2)
        )
    return with_predictions(campaign, frame, settings)


@one_blas_thread()
def recommended(campaign: CampaignState) -> pd.DataFrame:
    """If it has no rows, its `attrs["notes"]` say why."""
    context, lack = campaign.context(0), campaign.surrogates.models().lack
    settings = context.observations.settings[:0]
    if not lack:
        everywhere = Region(context.space, settings, campaign.engine.candidates)
        rng = np.random.default_rng([context.seed, context.observations.done.sum()])
        settings = recommendation.recommended(replace(context, region=everywhere, rng=rng))
    frame = with_predictions(campaign, campaign.frame_of(settings), settings)
    frame.attrs["notes"] = (
        [] if len(frame) else [lack or "No setting is predicted to meet every limit."]
    )
    return frame
