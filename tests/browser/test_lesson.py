import re
from io import BytesIO
from xml.etree import ElementTree

import pandas as pd
from playwright.sync_api import expect

from hdgp_core.figures.style import KERNEL_COLOURS, power_text
from tests.browser.driving import choose, downloaded, go, settle

# Blanks a chart by hand, and looks in the very next frame, so that no timing matters.
IS_COVERED_WHEN_BLANK = """async () => {
    const slot = document.querySelector(".st-key-chart-gradients");
    const frame = () => new Promise(requestAnimationFrame);
    do await frame(); while (!slot.querySelector(".js-plotly-plot .xtick"));
    await frame();
    slot.querySelector(".js-plotly-plot .plot-container").replaceChildren();
    await null;
    await frame();
    return slot.querySelector(".hdgp-last-drawing .xtick")?.checkVisibility();
}"""


def test_a_cold_deep_link_and_the_back_button_restore_each_view(page):
    """It runs first of the browser's tests, so that the server has served nothing yet."""

    def follow(link, title):
        page.get_by_role("link", name=link).first.click()
        expect(page.locator("h1")).to_have_text(title)
        settle(page)

    seed = page.get_by_role("spinbutton", name="Seed")
    go(page, "/bounds?convention=GPyTorch")
    expect(page.get_by_role("cell", name="262", exact=True).first).to_be_visible()
    expect(page.get_by_role("link", name="Compare starts")).to_be_visible()
    settle(page)
    assert b"SE (d), Lemma 4.2 & 262" in downloaded(page, "LaTeX")

    page.get_by_role("tab", name="A start that grows").click()
    expect(page).to_have_url(re.compile(r"tab=A\+start"))
    follow("Cause", "The cause")
    seed.fill("3")
    seed.press("Enter")
    expect(page).to_have_url(re.compile("seed=3"))
    follow("Gradients", "Vanishing gradients")  # which has a seed too
    seed.press("ArrowUp")
    expect(page).to_have_url(re.compile("seed=4"))
    page.go_back()
    expect(page.locator("h1")).to_have_text("The cause")
    expect(page.get_by_text("Measured on")).to_be_visible()
    expect(seed).to_have_value("3")
    page.go_back()
    expect(page.get_by_role("tab", selected=True)).to_have_text("A start that grows")


def test_the_landing_page_redraws_without_the_server_and_its_warm_up_takes_a_point(page):
    sent = []
    page.on("websocket", lambda socket: socket.on("framesent", sent.append))
    page.goto("/?d=301")
    headline, slider = page.locator(".headline").first, page.get_by_role("slider").first
    expect(headline).to_have_text(re.compile("At d = 301, from ℓ₀ = ln 2.* dead"))
    expect(page.locator("[data-key=gradient] .plot")).to_be_in_viewport(ratio=1)
    expect(page.get_by_text("Where to go next")).to_be_attached()
    settle(page)
    before, box, matrix = len(sent), slider.bounding_box(), page.locator("[data-key=matrix] .plot")
    identity = matrix.inner_html()
    slider.hover()
    page.mouse.down()
    page.mouse.move(box["x"], box["y"] + 10)
    expect(headline).to_have_text(re.compile("At d = 2,.* safe"))
    assert matrix.inner_html() != identity
    page.mouse.up()
    expect(page).to_have_url(re.compile(r"\?d=2$"))
    slider.press("End")
    page.get_by_role("button", name="√d").click()
    expect(headline).to_have_text(re.compile("At d = 600, from ℓ₀ = √d.* safe"))
    expect(page.locator(".live pre").first).to_contain_text("for d in [600]")
    data = pd.read_csv(BytesIO(downloaded(page, "Data"))).set_index(["series", "Dimension d"])
    shown = power_text(data.loc[("SE from √d", 600), "log10 gradient"])
    assert shown in headline.inner_text() and len(sent) == before
    assert ElementTree.fromstring(downloaded(page, "Image")).tag.endswith("svg")

    page.get_by_role("button", name="Play").first.click()
    expect(headline).to_have_text(re.compile(r"At d = \d\d,"))
    page.get_by_role("button", name="Pause").click()
    paused = headline.inner_text()
    page.reload()
    expect(headline).to_have_text(paused)

    posterior, slider = page.locator("[data-key=posterior]"), page.get_by_role("slider").last
    points, headlines = posterior.locator("[data-name=points] circle"), page.locator(".headline")
    expect(points).to_have_count(9)
    settle(page)
    slider.press("Home")
    posterior.locator(".plot").click(position={"x": 300, "y": 60})
    expect(points).to_have_count(10)
    # This runs the page again, which must leave the live slider where it is.
    page.get_by_role("radio", name="Matérn").click()
    expect(posterior.locator(f"path[stroke='{KERNEL_COLOURS['matern']}']").first).to_be_attached()
    settle(page)
    expect(headlines.last).to_contain_text("At ℓ = 0.003 ")
    assert "ell=0.003" in page.url and "warm_kernel=" in page.url


def test_charts_take_the_theme_and_are_redrawn_without_a_gap_or_a_leftover(page):
    go(page, "/gradients")
    expect(page.get_by_text("Reproduce this")).to_be_attached()
    settle(page)
    tick = page.locator(".js-plotly-plot .xtick text").first
    expect(tick).to_be_visible()
    for scheme, channel in (("dark", r"2\d\d"), ("light", r"[1-5]\d")):
        page.emulate_media(color_scheme=scheme)
        expect(tick).to_have_css("fill", re.compile(rf"rgb\({channel},"))
    assert page.evaluate(IS_COVERED_WHEN_BLANK)

    go(page, "/quadrature?integrand=Sombrero")
    slot = page.locator(".st-key-chart-belief-ahgp")
    expect(slot.locator(".js-plotly-plot .contour").first).to_be_attached()
    choose(page.get_by_role("combobox", name="Integrand"), "Hennig 1-D")
    expect(slot.locator(".js-plotly-plot .js-fill").first).to_be_attached()
    expect(slot.locator(".contour")).to_have_count(0)

    # A map must keep its colour bar when it is drawn anew.
    go(page, "/optimization?problem=Six-hump+camel+(2)&run_seed=3&arm_count=1")
    for step in (1, 2):
        page.get_by_role("button", name="Step", exact=True).click()
        expect(page.get_by_text(f"step {step}:").first).to_be_visible()
        settle(page)
        expect(page.locator(".js-plotly-plot .cbfill").nth(12)).to_be_attached()
