import os
from pathlib import Path

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("quick")

ROOT = Path(__file__).parent.parent
# The long files start first, so that no worker is left with one at the end.
FIRST = (
    "browser/test_lesson",
    "browser/",
    "test_benchmarks",
    "pages/",
    "lab/",
    "test_",
    "release/",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A worker takes a whole file, or all the browser's, which share a wheel and a server."""

    def file_of(item):
        return item.path.relative_to(ROOT / "tests").as_posix()

    items.sort(key=lambda item: [not file_of(item).startswith(start) for start in FIRST])
    for item in items:
        group = "browser" if file_of(item).startswith("browser/") else file_of(item)
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def public_data():
    """The folder of public tables, which the repository does not hold."""
    folder = Path(os.environ.get("HDGP_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the public tables are absent; set HDGP_DATA to their folder")
    return folder


@pytest.fixture
def smooth(rng):
    """60 rows in mixed units: a wave in the first input, a slope in the second, an idle third."""
    cube = rng.random((60, 3))
    y = 10 * np.sin(5 * cube[:, 0]) + 6 * cube[:, 1] + 0.3 * rng.normal(size=60) + 100
    return cube * [200, 0.01, 5] + [20, 0, -3], y


@pytest.fixture
def runs(rng):
    """A chemist's table. The yield peaks at 70 degrees and with the catalyst "None"."""
    frame = pd.DataFrame(
        {
            "run": np.arange(1, 51),
            "temperature": rng.uniform(20, 100, 50).round(1),
            "minutes": rng.integers(5, 60, 50),
            "catalyst": rng.choice(["Pd", "None", "Ni"], 50),
            "stirring": rng.uniform(0, 1, 50).round(2),
        }
    )
    peak = 60 - (frame["temperature"] - 70) ** 2 / 60 + frame["minutes"] / 5
    frame["yield"] = (peak + 10 * (frame["catalyst"] == "None") + rng.normal(0, 0.5, 50)).round(2)
    return frame
