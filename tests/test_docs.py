import re
from pathlib import Path

import pytest

import hdgp_core as hd
from hdgp_core.lab.plans import SweepPlan

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "page", [p for p in PAGES if "```python" in p.read_text("utf-8")], ids=lambda p: p.name
)
def test_the_examples_run(page, runs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runs.to_csv("runs.csv", index=False)
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)), names)
    assert names["hd"] is hd


def test_the_example_plan_is_valid():
    (text,) = re.findall(
        r"```toml\n(.*?)```", (ROOT / "docs/optimization.md").read_text("utf-8"), re.DOTALL
    )
    assert len(SweepPlan.of(text).trials) == 2 * (5 + 5 + 3)


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
