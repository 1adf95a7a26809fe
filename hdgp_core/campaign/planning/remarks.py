"""What the user should know of how the models took the results."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.campaign.knowledge.state import CampaignState
from hdgp_core.optimize.ensemble import OutcomeEnsemble
from hdgp_core.optimize.surrogates import far_ahead
from hdgp_core.vanishing.health import FEWEST_ROWS_FOR_NONE

EXPLORING = "These suggestions therefore mostly explore the space."
LISTED_ROWS = 6
DEGREES = ((0.85, "closely related"), (0.5, "partly related"), (0.0, "hardly related"))


def cautions_of(campaign: CampaignState) -> Iterator[str]:
    """They belong beside the answer."""
    for source in campaign.sources:
        yield from source.cautions(campaign.columns)
    yield from outlier_cautions(campaign)
    for model, values in _modelled(campaign):
        name, merits = repr(model.target.name), model.target.merit(values)
        if (bad := model.warp.penalties_among(values)).any():
            yield (
                f"{name} is far worse in {_rows(bad, values)} than anywhere else. The model treats "
                "such values as penalties: it avoids those settings, and disregards how bad the "
                "values are."
            )
        known = np.setdiff1d(np.flatnonzero(np.isfinite(values)), model.outliers)
        for row in known[far_ahead(merits[known])] if model.target.sign else ():
            yield (
                f"Row {row + 1} has {values[row]:g} for {name}, far beyond all other rows, so the "
                "suggestions will follow it. If it is a mistake, correct it. If not, repeat that "
                "experiment to confirm it."
            )
        if model.findings.rows >= FEWEST_ROWS_FOR_NONE and _lacks_signal(model):
            yield (
                f"No signal was found in {name}: the model predicts held-out rows no better than "
                f"chance. {EXPLORING}"
            )


def outlier_cautions(campaign: CampaignState) -> Iterator[str]:
    points = campaign.surrogates.space.to_cube(campaign.observations.settings)
    for model, values in _modelled(campaign):
        name = repr(model.target.name)
        for row in model.outliers[:LISTED_ROWS]:
            yield (
                f"Row {row + 1} has {values[row]:g} for {name}, but the other rows predict "
                f"{model.summary(points[[row]])[0, 0]:.3g} there. It is left out as an outlier. If "
                "it is a mistake, correct it. If not, repeat that experiment."
            )


def notes_of(campaign: CampaignState) -> Iterator[str]:
    space = campaign.columns.space
    for model, _ in _modelled(campaign):
        is_log = model.warp.name == "log"
        said = ["It is modelled on a log scale."] * is_log + model.support.statements()
        findings = model.findings
        if batches := findings.batches:  # a source's own coordinates are no inputs
            own = tuple(k for k in batches.confounded if k < len(space.owners))
            findings = replace(findings, batches=replace(batches, confounded=own))
        said += findings.statements([space.names[k] for k in space.owners], is_log)
        yield from (f"{model.target.name!r}: {text}" for text in said)


def relatedness(campaign: CampaignState) -> dict[str, float]:
    names = [each.name for each in campaign.sources]
    for model, _ in _modelled(campaign) if names else ():
        if model.target.is_optimized and model.can_predict:
            return {name: model.correlation_with(name) for name in names}
    return dict.fromkeys(names, np.nan)


def relation_in_words(correlation: float) -> str:
    if np.isnan(correlation):
        return "assumed to be related, until this campaign has five results to compare with it"
    if not correlation:
        return "not used for now, because this campaign's results are predicted better without it"
    degree = next(words for least, words in DEGREES if correlation >= least)
    return f"{degree} so far, with a correlation of {correlation:.2f}"


def notes_on_sources(campaign: CampaignState, correlations: Mapping[str, float]) -> Iterator[str]:
    for source in campaign.sources:
        relation = relation_in_words(correlations[source.name])
        about = (
            f"The earlier campaign {source.name!r}, with {len(source.cells):,} rows, is {relation}."
        )
        yield " ".join([about, *source.differences(campaign.columns)])


def doubts_of(campaign: CampaignState) -> list[str]:
    """A sentence for each goal whose results are still too few to show a pattern."""
    return [
        f"With only {model.findings.rows} results, the model cannot yet tell a real pattern in "
        f"{model.target.name!r} from chance. " + EXPLORING
        for model, _ in _modelled(campaign)
        if model.findings.rows < FEWEST_ROWS_FOR_NONE and _lacks_signal(model)
    ]


def _lacks_signal(model: OutcomeEnsemble) -> bool:
    return model.target.is_optimized and not model.has_signal


def _modelled(campaign: CampaignState) -> list[tuple[OutcomeEnsemble, Array]]:
    rows, models = campaign.observations, campaign.surrogates.models().outcomes
    measured = np.where(rows.done[:, None], rows.outcomes, np.nan)
    return [(model, values) for model, values in zip(models, measured.T, strict=True) if model]


def _rows(chosen: Array, values: Array) -> str:
    rows = np.flatnonzero(chosen)
    listed = ", ".join(f"{row + 1} ({values[row]:g})" for row in rows[:LISTED_ROWS])
    more = f" and {len(rows) - LISTED_ROWS} more" * (len(rows) > LISTED_ROWS)
    return f"row{'s' * (len(rows) > 1)} {listed}{more}"
