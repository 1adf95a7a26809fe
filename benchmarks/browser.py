"""Waits in Chromium, against a bare Streamlit page."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from playwright.sync_api import Browser, Page, WebSocket, sync_playwright

from benchmarks.servers import APP, serving

BARE = Path(__file__).with_name("bare_page.py")
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-gpu",
    "--no-first-run",
]
# A page's address, and a slider that asks the server for its first chart.
SLIDERS = {
    "gradients": ("gradients", "Largest dimension"),
    "gradients, all anew": ("gradients", "Points n"),
}
LIVE_PAGES = {"landing": "", "cause": "cause", "bounds": "bounds"}
MOVES, STARTS, REST_SECONDS, DRAG_SECONDS = 11, 3, 0.6, 4
DRAWN = ".js-plotly-plot .xtick, .live .plot text"
# Counts the animation frames that show another drawing than the last, until the button is let go.
COUNT_FRAMES = """plot => {
    let [frames, last, held] = [0, plot.innerHTML, true];
    const began = performance.now();
    const look = () => {
        frames += plot.innerHTML !== last;
        last = plot.innerHTML;
        if (held) requestAnimationFrame(look);
    };
    look();
    window.rate = new Promise(done => addEventListener("pointerup", () => {
        held = false;
        done((1000 * frames) / (performance.now() - began));
    }, {once: true, capture: true}));
}"""
# From the mouse button's release to the first frame that shows other data in the first chart.
WATCH = """() => {
    const slot = document.querySelector('[class*="st-key-chart-"]') ?? document;
    const chart = () => slot.querySelector(".js-plotly-plot");
    const data = () => JSON.stringify(chart()?.data?.map(trace => [trace.x, trace.y]));
    const before = data();
    window.wait = new Promise(done => addEventListener("pointerup", () => {
        const began = performance.now();
        const look = () => {
            const tick = chart()?.querySelector(".xtick");
            const shown = tick?.checkVisibility({visibilityProperty: true});
            if (shown && data() !== before) done((performance.now() - began) / 1000);
            else if (performance.now() - began > 20000) done(null);
            else requestAnimationFrame(look);
        };
        look();
    }, {once: true, capture: true}));
}"""


def find_chromium() -> str | None:
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium(), args=QUIET)


def _opened(browser: Browser, address: str) -> Page:
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    page.goto(f"http://{address}")
    page.wait_for_selector(DRAWN, timeout=120_000)
    return page


def _move(page: Page, label: str, share: float) -> float:
    page.wait_for_selector("[data-test-script-state=notRunning]")
    time.sleep(REST_SECONDS)
    box = page.get_by_test_id("stSlider").filter(has_text=label).bounding_box()
    assert box is not None
    page.evaluate(WATCH)
    page.mouse.click(box["x"] + share * box["width"], box["y"] + box["height"] - 20)
    return float(page.evaluate("window.wait"))


def slider(case: str) -> dict[str, Any]:
    """Every move is to a value that the server has not seen, on alternate sides of the track."""
    path, label = SLIDERS[case]
    lower, upper = np.linspace(0.1, 0.4, MOVES // 2 + 1), np.linspace(0.85, 0.55, MOVES // 2 + 1)
    with chromium() as browser, serving() as (ours, _), serving(BARE) as (bare, _):
        tabs = (_opened(browser, f"{ours}/{path}"), label), (_opened(browser, bare), "Slope")
        waits = [[_move(*tab, share) for tab in tabs] for share in np.ravel([upper, lower], "F")]
    return dict(zip(("ours", "peer"), np.median(waits[1:], axis=0).tolist(), strict=True))


def frame_rate(case: str) -> dict[str, Any]:
    """Seconds a frame while the mouse drags the slider to and fro, against 30 frames a second."""
    with chromium() as browser, serving() as (address, _):
        page, sent = browser.new_page(viewport={"width": 1280, "height": 720}), list[object]()

        def count_messages(socket: WebSocket) -> None:
            socket.on("framesent", lambda message: sent.append(message))

        page.on("websocket", count_messages)
        page.goto(f"http://{address}/{LIVE_PAGES[case]}")
        for ready in (DRAWN, "[data-test-script-state=notRunning]"):
            page.wait_for_selector(ready, timeout=120_000)
        page.wait_for_timeout(1000 * REST_SECONDS)
        box = page.locator(".live input").first.bounding_box()
        assert box is not None
        left, middle, span = box["x"] + 10, box["y"] + box["height"] / 2, box["width"] - 20
        page.mouse.move(left, middle)
        page.mouse.down()
        page.locator(".live .plot").first.evaluate(COUNT_FRAMES)
        before, ends = len(sent), time.perf_counter() + DRAG_SECONDS
        while time.perf_counter() < ends:
            for place in (left + span, left):
                page.mouse.move(place, middle, steps=40)
        page.mouse.up()
        return {
            "ours": 1 / page.evaluate("window.rate"),
            "peer": 1 / 30,
            "trips": len(sent) - before,
        }


def cold_start(case: str) -> dict[str, Any]:
    def wait(browser: Browser, script: Path) -> float:
        began = time.perf_counter()
        with serving(script) as (address, _):
            page = _opened(browser, f"{address}/{LIVE_PAGES[case]}")
            took = time.perf_counter() - began
            page.close()
        return took

    with chromium() as browser:
        waits = [(wait(browser, APP), wait(browser, BARE)) for _ in range(STARTS + 1)]
    return dict(zip(("ours", "peer"), map(median, zip(*waits[1:], strict=True)), strict=True))
