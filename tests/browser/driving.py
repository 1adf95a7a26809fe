"""Using a page in the browser."""

from contextlib import contextmanager, suppress
from urllib.parse import urlparse

import pytest
from playwright.sync_api import TimeoutError as PlaywrightTimeoutError
from playwright.sync_api import expect
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

FOLLOW = """address => {
    history.pushState(null, "", address);
    dispatchEvent(new PopStateEvent("popstate"));
}"""


def settle(page):
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")


def assert_no_crash(page):
    assert not page.get_by_test_id("stException").all_inner_texts()


def go(page, address):
    """To another page as the browser's Forward button does, without loading the app again."""
    if urlparse(page.url).path in ("blank", urlparse(address).path):
        page.goto(address)
        expect(page.locator("h1")).to_be_attached()
    else:
        title = page.locator("h1").inner_text()
        page.evaluate(FOLLOW, address)
        expect(page.locator("h1")).not_to_have_text(title)
    settle(page)
    assert_no_crash(page)


def choose(box, name):
    """Picks from a list, which may close while an expander unfolds or the page is redrawn."""
    option = box.page.get_by_role("option", name=name)
    for _ in range(20):
        settle(box.page)
        if not option.count():
            box.click()
        with suppress(PlaywrightTimeoutError):
            return option.click(timeout=5000)
    pytest.fail(f"the option {name!r} never stayed open")


@contextmanager
def rerun(socket):
    """Waits until what the block does has gone to the server, and the page has run to its end."""
    sent = []

    def ends_the_run(frame):
        message = ForwardMsg.FromString(frame)
        was_cut_short = message.script_finished == ForwardMsg.FINISHED_EARLY_FOR_RERUN
        return bool(sent) and message.HasField("script_finished") and not was_cut_short

    socket.once("framesent", lambda frame: sent.append(frame))
    with socket.expect_event("framereceived", ends_the_run):
        yield


def downloaded(page, name):
    """A browser that lags a whole rerun asks for a file that is gone, and is told to try again."""
    button = page.get_by_role("button", name=name).first
    with page.expect_download() as download:
        button.click()
        while not download.is_done():
            if page.get_by_test_id("stDownloadButtonError").count():
                button.click()
            page.wait_for_timeout(50)
    return download.value.path().read_bytes()
