import io

import pandas as pd
from playwright.sync_api import expect

import hdgp_core as hd
from tests.browser.driving import downloaded, rerun, settle

ROW_HEIGHT, TEMPERATURE_ROW, HIGH_COLUMN = 35, 1, 3


def type_into(page, socket, grid, row, column, *texts):
    """The grid is a canvas: click its first cell, walk to the wanted one, and type downwards."""
    canvas = page.locator(f".st-key-{grid} .dvn-scroller")
    canvas.click(position={"x": 55, "y": 1.5 * ROW_HEIGHT})
    expect(page.locator(f".st-key-{grid} [aria-selected=true]")).not_to_have_count(0)
    for key in ["Home"] + ["ArrowDown"] * row + ["ArrowRight"] * column:
        page.keyboard.press(key, delay=100)
    for text in texts:
        page.keyboard.press("Enter")
        editor = page.locator("#portal textarea, #portal input")
        editor.fill(text)
        with rerun(socket):  # the grid gathers edits for a moment before it sends them
            editor.press("Enter", delay=100)
        expect(page.locator(f".st-key-{grid} td").filter(has_text=text).first).to_be_attached()
        settle(page)


def wait_for_round(page, number):
    expect(page.get_by_text(f"Round {number}: try these 3")).to_be_visible()
    settle(page)


def upload_results(page, path):
    rows = pd.read_csv(io.BytesIO(downloaded(page, "Your table with these rows")))
    rows["result"] = rows["result"].astype(object).fillna(100 - (rows["temperature"] - 50).abs())
    rows.to_csv(path, index=False)
    page.locator(".st-key-upload input[type=file]").set_input_files(path)


def test_three_rounds_from_a_blank_space(page, tmp_path):
    with page.expect_websocket() as socket:
        page.goto("/next?sample=A+blank+space&count=3")
    wait_for_round(page, 0)
    type_into(page, socket.value, "setup", TEMPERATURE_ROW, HIGH_COLUMN, "65")
    type_into(page, socket.value, "suggestions", 0, 3, "71.5", "failed", "64.5")
    page.get_by_role("button", name="Record this round").click()
    wait_for_round(page, 1)
    for number in (2, 3):
        upload_results(page, tmp_path / f"round-{number}.csv")
        wait_for_round(page, number)
    expect(page.locator(".st-key-plot-progress")).to_be_visible()

    (tmp_path / "campaign.json").write_bytes(downloaded(page, "Save the campaign"))
    campaign = hd.Campaign.load(tmp_path / "campaign.json")
    history = campaign.history
    assert campaign.space["temperature"] == hd.Real(20, 65, step=5)
    assert history["round"].tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2]
    assert history["result"][[0, 2]].tolist() == [71.5, 64.5] and history["status"][1] == "failed"

    page.goto("/next?sample=A+blank+space&count=3")
    wait_for_round(page, 0)
    page.locator(".st-key-upload input[type=file]").set_input_files(tmp_path / "campaign.json")
    wait_for_round(page, 3)
