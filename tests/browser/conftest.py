import os
import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from benchmarks import browser
from benchmarks.servers import listening
from tests.browser.driving import assert_no_crash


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


@pytest.fixture
def screen():
    """A projector's. A test module may override it."""
    return {"viewport": {"width": 1280, "height": 720}}


@pytest.fixture
def page(chromium, server, screen):
    """The test's own tab and session. It may ask nothing of any other host.

    Loading the app costs Chromium several seconds of script, which a warm cache hardly shortens. So
    a test that visits several pages moves between them with `driving.go`.
    """
    context, outside = chromium.new_context(base_url=server, **screen), []
    context.set_default_timeout(60_000)

    def refuse(route):
        outside.append(route.request.url)
        route.abort()

    context.route(re.compile(r"^https?://(?!127\.0\.0\.1[:/])"), refuse)
    with context:
        yield (tab := context.new_page())
        assert_no_crash(tab)
    assert not outside
