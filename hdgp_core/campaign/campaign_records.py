"""Between a Campaign and its stored form."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from hdgp_core.campaign.campaign_files import Setup, StoredCampaign, StoredInput, StoredRow
from hdgp_core.campaign.columns import Columns
from hdgp_core.campaign.observations import FAILED, Observations
from hdgp_core.campaign.strategies import STRATEGIES, plain_options
from hdgp_core.space.constraint_parser import as_constraints
from hdgp_core.space.parameters import as_level
from hdgp_core.tables.features import numbers_in
from hdgp_core.tables.table import with_values

if TYPE_CHECKING:
    from hdgp_core.campaign.campaign import Campaign


def setup_of(campaign: "Campaign") -> Setup:
    def stored(rule: Any) -> Any:
        if isinstance(rule, str):
            return rule
        (parsed,) = as_constraints([rule], [*campaign.space, *campaign.targets])
        return dict(parsed.weights), parsed.relation, parsed.total

    return Setup(
        inputs={name: StoredInput.of(each) for name, each in campaign.space.items()},
        targets=campaign.targets,
        constraints=list(map(stored, campaign._rules)),
        fixed=campaign._columns.space.fixed,
    )


def document_of(campaign: "Campaign") -> StoredCampaign:
    engine, columns, rows = campaign._engine, campaign._columns, campaign._observations
    settings = _plain(replace(columns, dates=()).frame_of(rows.settings)).values()
    outcomes = _plain(pd.DataFrame(rows.outcomes)).values()
    fields = (
        rows.rounds.tolist(),
        rows.statuses.tolist(),
        zip(*settings, strict=True),
        zip(*outcomes, strict=True),
    )
    listed = campaign._candidates.given if campaign._candidates else None
    if listed is not None:
        listed = _plain(
            with_values(listed, {name: numbers_in(listed[name]) for name in columns.dates})
        )
    options = {"initial_points": engine.initial_points, "strategy": engine.strategy}
    state = campaign._strategy_state
    return StoredCampaign.of(
        setup=setup_of(campaign),
        candidates=listed,
        seed=engine.seed,
        options=options | plain_options(engine.strategy, engine.options),
        strategy_state=state.numbers.tolist() if state else None,
        units=columns.units,
        dates=columns.dates,
        notes=campaign._assumed,
        cautions=campaign._cautions,
        rows=[
            dict(zip(StoredRow.model_fields, row, strict=True)) for row in zip(*fields, strict=True)
        ],
    )


def campaign_from(kind: type["Campaign"], stored: StoredCampaign) -> "Campaign":
    setup, listed = stored.setup, stored.candidates and pd.DataFrame(stored.candidates)
    campaign = kind(
        setup.space,
        setup.targets,
        setup.constraints,
        listed,
        stored.seed,
        fixed=setup.fixed,
        **stored.options,
    )
    campaign._columns = replace(campaign._columns, units=stored.units, dates=tuple(stored.dates))
    campaign._observations = observations_from(stored.rows, campaign._columns)
    campaign._assumed, campaign._cautions = tuple(stored.notes), tuple(stored.cautions)
    state = STRATEGIES[campaign._engine.strategy].state
    if state and stored.strategy_state:
        campaign._strategy_state = state.of(np.array(stored.strategy_state))
    return campaign


def observations_from(rows: Sequence[StoredRow], columns: Columns) -> Observations:
    settings = pd.DataFrame([row.settings for row in rows], columns=columns.space.names)
    outcomes = np.array([row.outcomes for row in rows], dtype=float)
    return Observations(
        columns.settings_in(settings),
        outcomes.reshape(len(rows), len(columns.targets)),
        np.array([row.status == FAILED for row in rows], dtype=bool),
        np.array([row.round for row in rows], dtype=int),
    )


def _plain(frame: pd.DataFrame) -> dict[Any, list[Any]]:
    known = frame.replace([np.inf, -np.inf], np.nan)
    return {
        name: [None if pd.isna(cell) else as_level(cell) for cell in cells]
        for name, cells in known.items()
    }
