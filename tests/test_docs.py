"""The manual's examples run, its links lead somewhere, and each public name has an example."""

import doctest
import inspect
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from markdown.extensions.toc import slugify

import hdgp_core as hd
from hdgp_core.cli import build_parser, main
from hdgp_core.display import Displayable
from hdgp_core.lab.plans import SweepPlan

ROOT = Path(__file__).parent.parent
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]
PUBLIC = [*hd.__all__, "OptunaSampler"]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def blocks(page, language):
    return [code for kind, code in FENCE.findall(page.read_text("utf-8")) if kind == language]


def prose(page):
    return FENCE.sub("", page.read_text("utf-8"))


@pytest.fixture
def readers_folder(tmp_path, monkeypatch):
    """A working folder with the tutorial's table in it."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(DOCS / "runs.csv", tmp_path)


@pytest.fixture
def short_comparisons(monkeypatch):
    """The one change to the examples: a comparison takes one step, on one seed."""
    compare = hd.compare

    def shortened(f, arms, steps=None, seeds=None, **options):
        return compare(f, arms, steps=1, seeds=1, **options)

    monkeypatch.setitem(vars(hd), "compare", shortened)


@pytest.mark.usefixtures("readers_folder", "short_comparisons")
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page, "python")],
    ids=lambda page: page.relative_to(ROOT).as_posix(),
)
def test_a_pages_examples_run(page):
    exec(compile("\n".join(blocks(page, "python")), page.name, "exec"), {})


def test_the_papers_figures_take_under_ten_lines():
    for code in blocks(DOCS / "tutorials/researcher.md", "python"):
        assert len([line for line in code.splitlines() if line]) < 10


def test_the_commands_are_understood():
    parser = build_parser()
    lines = [line for page in PAGES for code in blocks(page, "sh") for line in code.splitlines()]
    lines += re.findall(
        r"\| `(hdgp [^`]+)` \|$", prose(DOCS / "reference/command.md"), re.MULTILINE
    )
    commands = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("hdgp ")]
    assert commands
    for command in commands:
        parser.parse_args(command)


def test_the_example_plan_is_valid():
    (text,) = blocks(DOCS / "how-to/sweeps.md", "toml")
    assert len(SweepPlan.of(text).trials) == 2 * (5 + 5 + 3)


@pytest.mark.usefixtures("readers_folder")
def test_the_example_set_up_gives_a_first_batch():
    (text,) = blocks(DOCS / "reference/formats.md", "toml")
    Path("setup.toml").write_text(text, "utf-8")
    Path("substrate-a.csv").write_text("temp,yield\n20,9\n60,55\n100,31\n")
    assert main(["suggest", "setup.toml", "--count", "1", "--out", "plate.csv"]) == 0


def test_links_lead_to_a_file_and_its_heading():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                headings = re.findall(r"^#+ (.+)", prose(target), re.MULTILINE)
                assert anchor in [slugify(each, "-") for each in headings], f"{page.name}: {anchor}"


def test_every_picture_is_shown():
    text = "".join(map(prose, PAGES))
    assert not [each for each in (DOCS / "images").iterdir() if f"images/{each.name})" not in text]


def test_the_reference_has_every_public_name():
    entries = re.findall(r"^::: hdgp_core\.(\w+)$", prose(DOCS / "reference/api.md"), re.MULTILINE)
    assert sorted(entries) == sorted(PUBLIC)


@pytest.mark.usefixtures("readers_folder")
@pytest.mark.parametrize("name", [*PUBLIC, "Displayable"])
def test_a_public_name_has_examples_that_pass(name):
    public = Displayable if name == "Displayable" else getattr(hd, name)
    assert name not in PUBLIC or ">>>" in (public.__doc__ or ""), f"{name} has no example"
    names, runner = {"hd": hd, "np": np, "pd": pd}, doctest.DocTestRunner(verbose=False)
    for examples in doctest.DocTestFinder().find(public, name, inspect.getmodule(public), names):
        assert not runner.run(examples).failed
