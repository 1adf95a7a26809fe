"""Using a page in the browser."""

from contextlib import contextmanager
from urllib.parse import urlparse

from playwright.sync_api import expect
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

FOLLOW = """address => {
    history.pushState(null, "", address);
    dispatchEvent(new PopStateEvent("popstate"));
}"""


def settle(page):
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")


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
    with page.expect_download() as download:
        page.get_by_role("button", name=name).first.click()
    return download.value.path().read_bytes()
