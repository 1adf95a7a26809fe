import re

import pytest
from playwright.sync_api import expect

from tests.browser.driving import downloaded, settle

# Blanks a chart by hand, and looks in the very next frame, so that no timing matters.
IS_COVERED_WHEN_BLANK = """async () => {
    const slot = document.querySelector(".st-key-chart-dial");
    const frame = () => new Promise(requestAnimationFrame);
    do await frame(); while (!slot.querySelector(".js-plotly-plot .xtick"));
    await frame();
    slot.querySelector(".js-plotly-plot .plot-container").replaceChildren();
    await null;
    await frame();
    return slot.querySelector(".hdgp-last-drawing .xtick")?.checkVisibility();
}"""


def test_a_cold_deep_link_restores_its_settings(page):
    """First in this file, so that the server has served nothing yet."""
    page.goto("/bounds?convention=GPyTorch")
    expect(page.get_by_role("cell", name="262", exact=True).first).to_be_visible()
    expect(page.get_by_role("link", name="Compare starts")).to_be_visible()
    settle(page)
    assert b"SE, Lemma 4.2 & 262" in downloaded(page, "LaTeX")


def test_the_landing_page_makes_its_point_and_takes_a_clicked_point(page):
    page.goto("/?d=300")
    expect(page.get_by_text("it is dead")).to_be_visible()
    chart = page.locator(".js-plotly-plot").first
    expect(chart).to_be_in_viewport(ratio=1)
    settle(page)
    expect(chart.locator(".xtick").first).to_be_visible()
    page.get_by_role("radio", name="√d").click()
    expect(page.get_by_text("it trains")).to_be_visible()
    settle(page)
    expect(page.locator(".hdgp-last-drawing")).to_have_count(0)
    expect(page).to_have_url(re.compile("from="))
    assert b"log10 gradient, SE from ln 2" in downloaded(page, "Data")

    warm_up = page.locator(".st-key-chart-posterior .js-plotly-plot")
    points = warm_up.locator(".trace").filter(has=page.locator(".point")).first.locator(".point")
    expect(points).to_have_count(9)
    area, hint = warm_up.locator(".nsewdrag"), warm_up.get_by_text("click to add")
    for nudge in range(100):  # a redraw drops the hover, until the mouse moves again
        area.hover(position={"x": 300 + nudge, "y": 60}, force=True)
        page.wait_for_timeout(300)
        if hint.count():
            break
    page.mouse.down()
    page.mouse.up()
    expect(points).to_have_count(10)


def test_the_last_drawing_covers_a_blank_chart(page):
    page.goto("/")
    expect(page.get_by_text("The way through")).to_be_attached()
    settle(page)
    expect(page.locator(".st-key-chart-dial .js-plotly-plot .xtick").first).to_be_visible()
    assert page.evaluate(IS_COVERED_WHEN_BLANK)


@pytest.mark.parametrize(("scheme", "is_bright"), [("light", False), ("dark", True)])
def test_a_charts_text_takes_the_theme(page, scheme, is_bright):
    page.emulate_media(color_scheme=scheme)
    page.goto("/gradients")
    channel = r"2\d\d" if is_bright else r"[1-5]\d"
    tick = page.locator(".js-plotly-plot .xtick text").first
    expect(tick).to_have_css("fill", re.compile(rf"rgb\({channel},"))


def test_no_last_drawing_stays_over_a_chart_of_another_kind(page):
    page.goto("/quadrature?integrand=Sombrero")
    slot = page.locator(".st-key-chart-belief-ahgp")
    expect(slot.locator(".js-plotly-plot .contour").first).to_be_attached()
    settle(page)
    page.get_by_role("combobox", name="Integrand").click()
    page.get_by_role("option", name="Hennig 1-D").click()
    expect(slot.locator(".js-plotly-plot .js-fill").first).to_be_attached()
    expect(slot.locator(".contour")).to_have_count(0)


def test_arms_train_live_to_a_verdict(page):
    page.goto("/starts?task_d=300&task_n=60")
    expect(page.get_by_text("never moved", exact=True)).to_be_visible()
    expect(page.get_by_text("Test MSE", exact=False).filter(has_text="at step")).to_have_count(2)
