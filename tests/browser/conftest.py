import os
import re
import subprocess
import sys
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from benchmarks import browser
from benchmarks.servers import listening


@pytest.fixture(scope="session")
def chromium():
    if browser.find_chromium() is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no Chromium on PATH or in CHROMIUM")
    expect.set_options(timeout=60_000)
    with browser.chromium() as launched:
        yield launched


@pytest.fixture(scope="session")
def installed(root, tmp_path_factory):
    """Options for a process that runs HDGP from its wheel, in a folder outside the checkout."""
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder],
        cwd=root,
        check=True,
    )
    (wheel,) = folder.glob("*.whl")
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-index", "--no-deps", wheel]
    subprocess.run([*install, "--target", folder / "site"], check=True)
    return {"cwd": folder, "env": os.environ | {"PYTHONPATH": str(folder / "site")}}


@pytest.fixture(scope="session")
def server(chromium, installed):
    """`hdgp app`, from the wheel."""
    with listening(["hdgp_core", "app", "--headless", "--port"], **installed) as (address, _):
        yield f"http://{address}"


@pytest.fixture(scope="module")
def screen():
    """A projector's. A test module may override it."""
    return {"viewport": {"width": 1280, "height": 720}}


@contextmanager
def opened(chromium, server, screen):
    """A tab that may ask nothing of any other host."""
    context, outside = chromium.new_context(base_url=server, **screen), []
    context.set_default_timeout(60_000)

    def refuse(route):
        outside.append(route.request.url)
        route.abort()

    context.route(re.compile(r"^https?://(?!127\.0\.0\.1[:/])"), refuse)
    yield context.new_page()
    context.close()
    assert not outside


@pytest.fixture(scope="module")
def modules_tab(chromium, server, screen):
    with opened(chromium, server, screen) as tab:
        yield tab


@pytest.fixture
def tab(modules_tab):
    """Shared by a module's tests, which move it with `driving.go`. No page may crash in it."""
    yield modules_tab
    assert modules_tab.get_by_test_id("stException").count() == 0


@pytest.fixture
def page(chromium, server, screen):
    """The same for one test, with a new session. Loading the app costs Chromium many seconds."""
    with opened(chromium, server, screen) as tab:
        yield tab
        assert tab.get_by_test_id("stException").count() == 0
