import re
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import expect

from tests.browser.driving import go, settle


def test_a_run_steps_plays_pauses_outlives_its_page_and_a_new_setting(page):
    status = page.get_by_text(re.compile(r"SE from ln 2, step \d+")).first
    page.goto("/optimization?arm_count=1")
    expect(status).to_contain_text("step 0")
    settle(page)
    page.get_by_role("button", name="Step", exact=True).click()
    expect(status).to_contain_text("of 6 values")
    settle(page)
    page.get_by_role("button", name="Play").click()
    expect(status).to_contain_text(re.compile(r"step ([2-9]|\d\d+)"))
    page.get_by_role("button", name="Pause").click()
    expect(page.get_by_role("button", name="Play")).to_be_visible()
    settle(page)
    page.get_by_role("link", name="Bounds").click()
    expect(page.get_by_role("heading", name="Bounds")).to_be_visible()
    settle(page)
    go(page, "/optimization?arm_count=1")
    expect(status).to_contain_text(re.compile(r"step ([2-9]|\d\d+)"))
    settle(page)
    reached = status.inner_text()
    page.get_by_role("radio", name="2", exact=True).click()
    expect(status).to_contain_text("step 0")
    page.get_by_role("button", name="Undo").click()
    expect(status).to_have_text(reached)
    expect(page).to_have_url(re.compile("arm_count=1"))


def test_arms_train_live_to_a_verdict_and_the_headers_stop_pauses_a_sweep(page):
    go(page, "/starts?task_d=300&task_n=60")
    expect(page.get_by_text("dead for Adam and L-BFGS-B", exact=True)).to_be_visible()
    expect(page.get_by_text("Test MSE", exact=False).filter(has_text="at step")).to_have_count(2)
    settle(page)

    go(page, "/compare?sweep=Run+your+own")
    page.get_by_label("The plan").fill('problems = ["ackley-150"]\narms = ["xu"]\nsteps = 300')
    page.get_by_role("button", name="Run", exact=True).click()
    running, resume = page.get_by_text("Running 1,500"), page.get_by_role("button", name="Resume")
    expect(running.first).to_be_visible()
    expect(resume).to_be_hidden()
    page.get_by_test_id("stHeader").get_by_role("button", name="Stop").click()
    expect(resume).to_be_visible()
    expect(running.first).to_be_hidden()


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
