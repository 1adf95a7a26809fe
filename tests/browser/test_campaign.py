import io
import os
import random

import pandas as pd
from playwright.sync_api import expect

import hdgp_core as hd
from tests.browser.driving import downloaded, go, rerun, settle

ROW_HEIGHT, TEMPERATURE_ROW, HIGH_COLUMN = 35, 1, 3


def type_into(page, socket, grid, row, column, *texts):
    """The grid is a canvas: click its first cell, walk to the wanted one, and type downwards."""
    canvas = page.locator(f".st-key-{grid} .dvn-scroller")
    canvas.scroll_into_view_if_needed()
    canvas.hover(position=(first := {"x": 65, "y": 1.5 * ROW_HEIGHT}))
    page.wait_for_timeout(200)  # a grid that has just come into view takes no click
    canvas.click(position=first)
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


class Chemist:
    """Uses the page at random, and remembers each result that is meant to be there."""

    def __init__(self, page, socket, seed):
        self.page, self.socket, self.random = page, socket, random.Random(seed)
        self.recorded, self.in_hand, self.high, self.count = [], [], 100, 2

    def number(self):
        return str(self.random.randint(100, 899) + 0.5)

    def press(self, name, **options):
        with rerun(self.socket):
            self.page.get_by_role("button", name=name).click(**options)
        settle(self.page)

    def type_a_result(self):
        self.in_hand = self.in_hand or [""] * self.count
        row = self.random.randrange(len(self.in_hand))
        words = [word for word in ("failed", "n.d.") if word not in self.in_hand]
        self.in_hand[row] = self.random.choice([self.number(), *words])
        type_into(self.page, self.socket, "suggestions", row, 3, self.in_hand[row])

    def record_with_a_double_click(self):
        if not self.in_hand:
            self.type_a_result()
        self.press("Record this round", click_count=2, delay=150)
        self.recorded, self.in_hand = self.recorded + self.in_hand, []

    def open_the_history(self):
        if not self.recorded:
            self.record_with_a_double_click()
        if not self.page.locator(".st-key-history").is_visible():
            self.page.get_by_text("All experiments").click()
        self.page.wait_for_timeout(700)  # for it to unfold

    def correct_a_result(self):
        self.open_the_history()
        self.recorded[row := self.random.randrange(len(self.recorded))] = self.number()
        type_into(self.page, self.socket, "history", row, 4, self.recorded[row])

    def delete_a_run_and_undo_that(self):
        self.open_the_history()
        self.page.locator(".st-key-history .dvn-scroller").click(position={"x": 15, "y": 52})
        self.press("Delete row(s)")
        assert self.results() == self.recorded[1:] + self.in_hand
        self.press("Undo")

    def change_a_bound(self):
        self.high += 5
        type_into(self.page, self.socket, "setup", TEMPERATURE_ROW, HIGH_COLUMN, str(self.high))

    def ask_for_another_count(self):
        self.count = 5 - self.count
        with rerun(self.socket):
            self.page.get_by_role("spinbutton", name="Experiments").fill(str(self.count))
            self.page.keyboard.press("Enter")
        settle(self.page)

    def leave_the_page(self):
        address = self.page.url
        go(self.page, "/ahgp")
        go(self.page, address)

    def results(self):
        with rerun(self.socket):
            campaign = hd.Campaign.load(downloaded(self.page, "Save the campaign"))
        settle(self.page)
        assert campaign.space["temperature"].high == self.high
        return ["" if pd.isna(cell) else str(cell) for cell in campaign.sheet["result"]]


def test_nothing_typed_is_missing_after_any_action(page):
    with page.expect_websocket() as socket:
        page.goto("/next?sample=A+blank+space&count=2")
    expect(page.get_by_text("Round 0: try these 2")).to_be_visible()
    settle(page)
    chemist = Chemist(page, socket.value, int(os.environ.get("HDGP_SEED", 0)))
    actions = [
        *(chemist.record_with_a_double_click, chemist.correct_a_result, chemist.change_a_bound),
        *(
            chemist.delete_a_run_and_undo_that,
            chemist.ask_for_another_count,
            chemist.leave_the_page,
        ),
    ]
    for action in chemist.random.sample(actions, len(actions)):
        chemist.type_a_result()
        expect(page.get_by_text("Not saved").first).to_be_visible()
        action()
        assert chemist.results() == chemist.recorded + chemist.in_hand, action.__name__
    page.reload()
    expect(page.get_by_text("Your campaign is no longer here")).to_be_visible()


def test_an_input_is_added_and_a_result_counts_though_its_cell_was_still_open(page):
    with page.expect_websocket() as opened:
        page.goto("/next?sample=A+blank+space&count=3")
    wait_for_round(page, 0)
    socket, grid = opened.value, page.locator(".st-key-setup .dvn-scroller")
    with rerun(socket):
        grid.click(position={"x": 80, "y": 4.5 * ROW_HEIGHT}, delay=200)
    page.keyboard.press("Escape")
    for column, text in ((0, "time"), (2, "1"), (3, "24")):
        type_into(page, socket, "setup", 3, column, text)
    grid.click(position={"x": 80, "y": 4.5 * ROW_HEIGHT})
    for key in ("Home", "ArrowRight", "Enter", *"Number", "Enter"):
        page.keyboard.press(key, delay=200)
    expect(page.get_by_text("solvent, time")).to_be_visible()
    settle(page)
    type_into(page, socket, "suggestions", 0, 4, "11.5")
    page.keyboard.press("Enter")
    page.locator("#portal textarea").fill("22.5")
    page.get_by_role("button", name="Record this round").click()
    expect(page.get_by_text("1 earlier run(s) are still pending")).to_be_visible()
    history = hd.Campaign.load(downloaded(page, "Save the campaign")).history
    assert history["result"][:2].tolist() == [11.5, 22.5]
    assert history["time"].equals(history["time"].round(1))
