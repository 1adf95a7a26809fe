import io

import pandas as pd
from playwright.sync_api import expect

import hdgp_core as hd
from tests.browser.driving import choose, downloaded, rerun, settle

SOLVENTS = {"methanol": "CO", "ethanol": "CCO", "butanol": "CCCCO", "<b>hexanol": "CCCCCCO"}


def result_of(rows):
    return 10 * rows["solvent"].map(SOLVENTS).str.len() - (rows["temperature"] - 70).abs() / 2


def test_two_rounds_with_molecules_an_earlier_campaign_and_a_plate(page, tmp_path):
    with page.expect_websocket() as socket:
        page.goto("/next?sample=A+blank+space&count=6&plate=24+wells")
    expect(page.get_by_text("Round 0: try these 6")).to_be_visible()
    settle(page)
    page.get_by_text("Give the levels of an input as molecules").click()
    pasted = page.get_by_label("A name and its SMILES on each line").last
    expect(pasted).to_be_visible()
    settle(page)
    pasted.fill("\n".join(map("\t".join, SOLVENTS.items())))
    pasted.press("Control+Enter")
    expect(page.locator(".structures figcaption")).to_have_text(list(SOLVENTS))

    earlier = pd.DataFrame(
        {"solvent": list(SOLVENTS) * 5, "temperature": list(range(20, 101, 20)) * 4}
    )
    earlier.assign(result=result_of(earlier) + 3).to_csv(tmp_path / "May.csv", index=False)
    page.get_by_text("Learn from an earlier campaign").click()
    page.locator(".st-key-earlier input[type=file]").set_input_files(tmp_path / "May.csv")
    expect(page.get_by_text("May is assumed to be related").first).to_be_visible()
    page.get_by_text("Plates", exact=True).click()
    choose(page.locator(".st-key-limited input"), "temperature")
    page.keyboard.press("Escape")
    most = page.get_by_label("Different values of temperature, at most")
    expect(most).to_be_visible()
    settle(page)  # a run that is still under way would write over what is typed
    most.fill("2")
    with rerun(socket.value):
        page.keyboard.press("Enter")

    for number in (0, 1):
        expect(page.get_by_text(f"Round {number}: try these 6")).to_be_visible()
        settle(page)
        expect(page.locator(".st-key-plot-plate .textpoint")).to_have_count(6)
        rows = pd.read_csv(io.BytesIO(downloaded(page, "Your table with these rows")))
        assert rows["temperature"][-6:].nunique() <= 2 and rows["well"].iloc[-1] == "B2"
        rows.assign(result=result_of(rows)).to_csv(path := tmp_path / f"{number}.csv", index=False)
        page.locator(".st-key-upload input[type=file]").set_input_files(path)
    expect(page.get_by_text("Round 2: try these 6")).to_be_visible()
    expect(page.get_by_text("May is closely related").first).to_be_visible()

    campaign = hd.Campaign.load(downloaded(page, "Save the campaign"))
    assert campaign.space["solvent"] == hd.Substance(SOLVENTS)
    assert campaign.best["solvent"].item() == "<b>hexanol" and list(campaign.relatedness) == ["May"]
