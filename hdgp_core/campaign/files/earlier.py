"""Reading an earlier campaign's rows, from whatever the user has of it."""

import os
from pathlib import Path
from typing import Any

from hdgp_core.campaign.files.campaign_documents import state_from
from hdgp_core.campaign.files.campaign_schema import StoredCampaign
from hdgp_core.campaign.knowledge.state import CampaignState
from hdgp_core.storage.files import read_file


def earlier_rows(results: Any, name: str | None) -> tuple[Any, str | None]:
    """Returns the rows of a Campaign or of its file, and a name for them.

    Any other table is returned as it was given. A file's name is used if `name` is None.
    """
    if isinstance(results, str | os.PathLike):
        results, name = read_file(results), name or Path(results).stem
    state = getattr(results, "state", None)  # a Campaign's; that class is built on this module
    if isinstance(results, bytes) and results.lstrip().startswith(b"{"):
        state = state_from(StoredCampaign.parse(results))
    return state.sheet[state.columns.names] if isinstance(state, CampaignState) else results, name
