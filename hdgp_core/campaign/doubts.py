"""Whether a campaign's results hold a signal, by the same verdict as on any table."""

from hdgp_core.analysis.analysis import encode_table, run_analysis
from hdgp_core.analysis.verdict import Status
from hdgp_core.campaign.predictions import EXPLORING
from hdgp_core.campaign.state import CampaignState
from hdgp_core.errors import InputError
from hdgp_core.models.methods import Method
from hdgp_core.optimize.averaged import varies
from hdgp_core.optimize.warps import capped
from hdgp_core.progress import OnProgress
from hdgp_core.tables.table import Table, with_values
from hdgp_core.vanishing.health import FEWEST_ROWS_FOR_SIGNAL


def doubts(campaign: CampaignState, on_progress: OnProgress) -> list[str]:
    """A sentence for each target that cross-validation cannot predict."""
    columns, rows = campaign.columns, campaign.observations[campaign.observations.done]
    if len(rows) < FEWEST_ROWS_FOR_SIGNAL:
        return [f"{len(rows)} results cannot tell a signal from chance. {EXPLORING}"]
    settings, points, sentences = (
        columns.frame_of(rows.settings),
        columns.space.to_cube(rows.settings),
        [],
    )
    for target, values in zip(columns.targets, rows.outcomes.T, strict=True):
        if not (target.is_optimized and varies(values)):
            continue
        table = Table(with_values(settings, {target.name: capped(target, points, values)}))
        try:
            encoding = encode_table(table, target.name, columns.space.names)
        except InputError as error:  # too few rows have this target, or they do not differ
            sentences.append(f"{error} {EXPLORING}")
            continue
        verdict = run_analysis(table, encoding, Method(), campaign.engine.seed, on_progress).verdict
        if verdict.status is Status.TOO_FEW_ROWS:
            sentences.append(
                f"{len(rows)} results show no sure signal in {target.name!r} yet. {EXPLORING}"
            )
        elif verdict.status is not Status.SIGNAL:
            sentences.append(f"{target.name!r}: {verdict.headline} {EXPLORING}")
    return sentences
