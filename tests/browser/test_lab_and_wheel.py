import re
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from benchmarks import browser
from tests.browser.driving import settle


def test_a_run_steps_plays_pauses_outlives_its_page_and_resets(page):
    status = page.get_by_text(re.compile(r"SE from ln 2, step \d+")).first
    page.goto("/optimization")
    expect(status).to_contain_text("step 0")
    settle(page)
    page.get_by_role("button", name="Step", exact=True).click()
    expect(status).to_contain_text("of 6 points")
    settle(page)
    page.get_by_role("button", name="Play").click()
    expect(status).to_contain_text(re.compile(r"step ([4-9]|\d\d+)"))
    page.get_by_role("button", name="Pause").click()
    expect(page.get_by_role("button", name="Play")).to_be_visible()
    settle(page)
    page.get_by_role("link", name="Bounds").click()
    expect(page.get_by_role("heading", name="Bounds")).to_be_visible()
    settle(page)
    page.go_back()
    expect(status).to_contain_text(re.compile(r"step ([4-9]|\d\d+)"))
    settle(page)
    page.get_by_role("button", name="Reset", exact=True).click()
    expect(status).to_contain_text("step 0")


@pytest.mark.parametrize("name", ["gradients", "cause", "ahgp", "compare"])
def test_the_other_pages_draw_from_the_wheel(page, name):
    page.goto(f"/{name}")
    expect(page.locator(browser.DRAWN).first).to_be_attached()
    settle(page)
    assert page.get_by_test_id("stAlertContentError").count() == 0


def test_the_wheel_holds_the_command_the_weights_and_the_dashboard(installed, runs):
    runs.to_csv(installed["cwd"] / "runs.csv", index=False)
    site = Path(installed["env"]["PYTHONPATH"])
    where = "from hdgp_core.paths import DASHBOARD; print(DASHBOARD)"
    commands = ["-c", where], ["-m", "hdgp_core", "fit", "runs.csv", "--method", "ahgp"]
    dashboard, verdict = (
        subprocess.check_output([sys.executable, *each], **installed) for each in commands
    )
    assert Path(dashboard.decode().strip()).is_relative_to(site) and b"A clear signal" in verdict
    assert any(site.glob("*/hdgp")) or any(site.glob("*/hdgp.exe"))
