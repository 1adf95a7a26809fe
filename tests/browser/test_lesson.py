import re
from io import BytesIO
from xml.etree import ElementTree

import pandas as pd
from playwright.sync_api import expect

from hdgp_core.figures.style import KERNEL_COLOURS, power_text
from tests.browser.driving import downloaded, go, settle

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


def test_a_cold_deep_link_restores_its_settings(tab):
    """First of the browser's tests, so that the server has served nothing yet."""
    go(tab, "/bounds?convention=GPyTorch")
    expect(tab.get_by_role("cell", name="262", exact=True).first).to_be_visible()
    expect(tab.get_by_role("link", name="Compare starts")).to_be_visible()
    settle(tab)
    assert b"SE (d), Lemma 4.2 & 262" in downloaded(tab, "LaTeX")


def test_the_landing_page_redraws_under_the_hand_without_the_server(page):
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


def test_the_warm_up_takes_a_point_and_a_run_of_the_page_leaves_live_sliders_alone(tab):
    go(tab, "/")
    posterior, slider = tab.locator("[data-key=posterior]"), tab.get_by_role("slider").last
    points, headline = posterior.locator("[data-name=points] circle"), tab.locator(".headline")
    expect(points).to_have_count(9)
    settle(tab)
    slider.press("Home")
    posterior.locator(".plot").click(position={"x": 300, "y": 60})
    expect(points).to_have_count(10)
    tab.get_by_role("radio", name="Matérn").click()
    expect(posterior.locator(f"path[stroke='{KERNEL_COLOURS['matern']}']").first).to_be_attached()
    settle(tab)
    expect(headline.last).to_contain_text("At ℓ = 0.003 ")
    assert "ell=0.003" in tab.url and "warm_kernel=" in tab.url


def test_back_restores_each_view_and_a_link_holds_the_tab(tab):
    def follow(link, title):
        tab.get_by_role("link", name=link).first.click()
        expect(tab.locator("h1")).to_have_text(title)
        settle(tab)

    seed, chosen = tab.get_by_role("spinbutton", name="Seed"), tab.get_by_role("tab", selected=True)
    go(tab, "/bounds")
    tab.get_by_role("tab", name="A start that grows").click()
    expect(tab).to_have_url(re.compile(r"tab=A\+start"))
    follow("Cause", "The cause")
    seed.fill("3")
    seed.press("Enter")
    expect(tab).to_have_url(re.compile("seed=3"))
    follow("Gradients", "Vanishing gradients")  # which has a seed too
    seed.press("ArrowUp")
    expect(tab).to_have_url(re.compile("seed=4"))
    tab.go_back()
    expect(tab.locator("h1")).to_have_text("The cause")
    expect(tab.get_by_text("Measured on")).to_be_visible()
    expect(seed).to_have_value("3")
    tab.go_back()
    expect(chosen).to_have_text("A start that grows")


def test_the_last_drawing_covers_a_blank_chart(tab):
    go(tab, "/gradients")
    expect(tab.get_by_text("Reproduce this")).to_be_attached()
    settle(tab)
    expect(tab.locator(".js-plotly-plot .xtick").first).to_be_visible()
    assert tab.evaluate(IS_COVERED_WHEN_BLANK)


def test_a_charts_text_takes_the_theme(tab):
    go(tab, "/compare")
    tick = tab.locator(".js-plotly-plot .xtick text").first
    for scheme, channel in (("dark", r"2\d\d"), ("light", r"[1-5]\d")):
        tab.emulate_media(color_scheme=scheme)
        expect(tick).to_have_css("fill", re.compile(rf"rgb\({channel},"))


def test_no_last_drawing_stays_over_a_chart_of_another_kind(tab):
    go(tab, "/quadrature?integrand=Sombrero")
    slot = tab.locator(".st-key-chart-belief-ahgp")
    expect(slot.locator(".js-plotly-plot .contour").first).to_be_attached()
    settle(tab)
    tab.get_by_role("combobox", name="Integrand").click()
    tab.get_by_role("option", name="Hennig 1-D").click()
    expect(slot.locator(".js-plotly-plot .js-fill").first).to_be_attached()
    expect(slot.locator(".contour")).to_have_count(0)


def test_arms_train_live_to_a_verdict(tab):
    go(tab, "/starts?task_d=300&task_n=60")
    expect(tab.get_by_text("dead for Adam and L-BFGS-B", exact=True)).to_be_visible()
    expect(tab.get_by_text("Test MSE", exact=False).filter(has_text="at step")).to_have_count(2)
