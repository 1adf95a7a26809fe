import json

import numpy as np
from playwright.sync_api import expect

import hdgp_core as hd
from hdgp_core.cli import main
from tests.browser.driving import downloaded, settle


def test_an_upload_gives_the_commands_lengthscales_and_then_suggestions(
    page, runs, tmp_path, capsys
):
    hostile = "![pic](/should-not-load.png)"
    runs.insert(1, hostile, runs["yield"] + np.linspace(-1, 1, 50))  # it gets a warning by name
    runs.to_csv(tmp_path / "runs.csv", index=False, sep=";", decimal=",")
    main(["fit", str(tmp_path / "runs.csv"), "--method", "ahgp", "--json"])
    expected = json.loads(capsys.readouterr().out)["lengthscales"]

    page.goto("/table")
    expect(page.get_by_text("A clear signal")).to_be_visible()
    expect(page.get_by_role("tab", name="What matters")).to_be_in_viewport()
    page.locator(".st-key-upload input[type=file]").set_input_files(tmp_path / "runs.csv")
    warning = page.get_by_role("alert").filter(has_text="almost a copy")
    expect(warning.first).to_contain_text(hostile)
    settle(page)
    assert page.locator("img[src*='should-not-load']").count() == 0
    table = page.locator(".st-key-ahgp-lengthscales")
    cells = table.locator("[data-testid^='glide-cell-1-']")
    expect(cells).to_have_count(len(expected))
    np.testing.assert_allclose(np.array(cells.all_text_contents(), float), expected, rtol=1e-4)
    stored = json.loads(downloaded(page, "JSON"))
    np.testing.assert_allclose(stored["lengthscales"], expected, rtol=1e-9)

    page.get_by_role("link", name="Next experiments").click()
    expect(page.get_by_text("Best so far", exact=True).first).to_be_attached()
    settle(page)
    extended = hd.read_table(downloaded(page, "Your table with these rows")).frame
    assert list(extended) == [*runs, "hdgp_id"] and extended["yield"].isna().sum() == 4
