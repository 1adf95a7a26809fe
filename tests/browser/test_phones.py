"""Every page, and the lesson file, at 390 pixels and by touch."""

import re

import pytest
from playwright.sync_api import expect

from benchmarks.browser import DRAWN
from hdgp_core.ui.frame import PAGES
from tests.browser.driving import downloaded, go, settle

WIDTH, HEIGHT = 390, 844
REFUSAL_ICON = "block"
QUICK_SETTINGS = "task_d=10&task_n=40"
CHART = ".js-plotly-plot .nsewdrag, .live .plot"
CONTROL = (
    ".live input, [data-testid=stMain] :is([data-testid=stSlider], [data-testid=stSelectbox], "
    "[data-testid=stButtonGroup], [data-testid=stNumberInput], [data-testid=stRadio])"
)
OVER_A_CHART = """plots => plots.flatMap(plot => {
    const boxes = selector => [...plot.querySelectorAll(selector)]
        .filter(node => node.checkVisibility())
        .map(node => [selector, node.getBoundingClientRect()]);
    const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 2
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 2;
    const chart = [...boxes(".nsewdrag"), ...boxes(".annotation-text")];
    return [...boxes(".legend .bg"), ...boxes(".modebar-btn")]
        .filter(([, box]) => chart.some(([, part]) => meet(box, part)))
        .map(([selector]) => `${selector} in ${plot.innerText.slice(0, 80)}`);
})"""
BROKEN_WORDS = r"""titles => titles.flatMap(title => {
    const [texts, broken] = [document.createTreeWalker(title, NodeFilter.SHOW_TEXT), []];
    while (texts.nextNode()) {
        for (const word of texts.currentNode.data.matchAll(/\p{L}+/gu)) {
            const range = new Range();
            range.setStart(texts.currentNode, word.index);
            range.setEnd(texts.currentNode, word.index + word[0].length);
            if (range.getClientRects().length > 1) broken.push(word[0]);
        }
    }
    return broken;
})"""


@pytest.fixture
def screen():
    return {"viewport": {"width": WIDTH, "height": HEIGHT}, "has_touch": True, "is_mobile": True}


def swipe(page, start, end):
    finger = page.context.new_cdp_session(page)
    for step in range(7):
        x, y = (a + (b - a) * step / 6 for a, b in zip(start, end, strict=True))
        touch = {"type": "touchMove" if step else "touchStart", "touchPoints": [{"x": x, "y": y}]}
        finger.send("Input.dispatchTouchEvent", touch)
    finger.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def assert_a_swipe_scrolls(page, chart):
    for _ in range(10):  # a page that is still being laid out may drop a touch
        chart.evaluate("chart => chart.scrollIntoView({block: 'center'})")
        box = chart.bounding_box()
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        swipe(page, (x, y), (x, y - 150))
        page.wait_for_timeout(300)
        if chart.bounding_box()["y"] < box["y"] - 50:
            return
    pytest.fail("a swipe over the chart does not scroll the page")


def assert_it_suits_a_phone(page):
    expect(page.locator(DRAWN).first).to_be_attached()
    expect(page.locator(".modebar-btn")).to_have_count(0)  # once the server knows the width
    expect(page.get_by_text("training", exact=True)).to_have_count(0)
    settle(page)
    assert not page.get_by_test_id("stAlertContentError").filter(has_text=REFUSAL_ICON).count()
    assert not page.get_by_text("Page not found").count()
    chart = page.locator(CHART).filter(visible=True).first
    assert not page.locator(".js-plotly-plot").evaluate_all(OVER_A_CHART)
    assert not page.locator("h1, h2, h3, h4, .headline, .title").evaluate_all(BROKEN_WORDS)
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth") <= WIDTH
    gaps = (
        page.locator(CONTROL)
        .filter(visible=True)
        .evaluate_all(
            "(controls, chart) => controls.map(control => "
            "chart.getBoundingClientRect().top - control.getBoundingClientRect().bottom)",
            chart.element_handle(),
        )
    )
    assert any(-50 < gap < HEIGHT for gap in gaps), "no control within a screen above the chart"
    assert_a_swipe_scrolls(page, chart)


@pytest.mark.timeout(900)  # eleven pages, perhaps on a busy machine
def test_every_page_works_on_a_phone(page, subtests):
    for name in PAGES:
        with subtests.test(name):
            go(page, f"/{name}?{QUICK_SETTINGS}")
            assert_it_suits_a_phone(page)


def test_the_lesson_file_works_offline_on_a_phone(page, tmp_path):
    go(page, "/")
    expect(page.get_by_text("Where to go next")).to_be_attached()
    settle(page)
    page.get_by_role("button", name="The lesson as one file").click()
    page.get_by_test_id("stMain").get_by_role("button", name="Stop").click()
    page.get_by_role("button", name="Resume").click()
    expect(page.get_by_role("button", name="Save lesson.html")).to_be_visible(timeout=240_000)
    settle(page)
    content = downloaded(page, "Save lesson.html")
    assert len(content) < 15e6
    (path := tmp_path / "lesson.html").write_bytes(content)
    asked, errors, page = [], [], page.context.new_page()
    page.context.set_offline(True)
    page.on("request", lambda request: asked.append(request.url))
    page.on("pageerror", errors.append)
    page.goto(path.as_uri())

    for figure in page.locator(".live:has(input)").all():
        slider, drawings = figure.get_by_role("slider"), set()
        for key in ("Home", "End"):
            slider.press(key)
            drawings.add(figure.locator(".plot").first.inner_html())
        assert len(drawings) == 2 and not any("NaN" in drawing for drawing in drawings)
    captions = " ".join(page.locator("#starts-figure .caption").all_inner_texts())
    assert re.findall(r"after training: (\w+)", captions) == ["Dead", "Healthy", "Healthy"]

    question = page.locator(".question").first
    expect(question.locator(".answer")).to_be_hidden()
    question.get_by_role("button", name="Near that point").tap()
    expect(question.locator(".answer")).to_contain_text("Yes.")

    slider = page.locator("#prior-figure input")
    slider.scroll_into_view_if_needed()
    box = slider.bounding_box()
    middle = box["y"] + box["height"] / 2
    swipe(page, (box["x"] + box["width"] - 8, middle), (box["x"], middle))
    expect(slider).to_have_value("0")
    assert_a_swipe_scrolls(page, page.locator("#prior-figure .plot").first)
    assert not page.locator("h1, h2, h3, .headline, .title").evaluate_all(BROKEN_WORDS)
    assert page.evaluate("document.documentElement.scrollWidth") == WIDTH
    assert asked == [path.as_uri()] and not errors
