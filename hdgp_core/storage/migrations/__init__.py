"""Bringing a stored file up to its format's newest version. Each format has a module here."""

from collections.abc import Callable
from typing import Any

from hdgp_core.storage.migrations import campaigns, fits, runs, sweeps

Migration = Callable[[dict[str, Any]], dict[str, Any]]  # from one version's JSON to the next's

# By format, and by the version that each reads. A version that only added keys needs none.
MIGRATIONS: dict[tuple[str, int], Migration] = {
    ("hdgp-campaign", 1): campaigns.from_version_1,
    ("hdgp-fit", 2): fits.from_version_2,
    ("hdgp-run", 1): runs.from_version_1,
    ("hdgp-sweep", 1): sweeps.from_version_1,
}


def migrated(document: dict[str, Any], newest: int) -> dict[str, Any]:
    for version in range(document["version"], newest):
        if migration := MIGRATIONS.get((document["format"], version)):
            document = migration(document) | {"version": version + 1}
    return document
