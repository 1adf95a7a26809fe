import io

import numpy as np
import pandas as pd

from tests.pages.driving import ran, upload


def test_bad_uploads_get_a_message(visit, runs):
    app = visit("table", method="AHGP")
    cases = {
        "empty": b"",
        "binary": bytes(range(256)),
        "only text": b"a,b\nc,d\n",
        "Too few rows": runs.head(3),
        "constant": runs.assign(**{"yield": 1}),
        "infinity": runs.assign(stirring=[np.inf, *range(49)]),
    }
    for message, content in cases.items():
        assert message in upload(app, content).error[0].value


def test_another_sheet_can_be_chosen_after_a_refusal(visit, runs):
    stream = io.BytesIO()
    with pd.ExcelWriter(stream) as book:
        runs.head(3).to_excel(book, sheet_name="pilot", index=False)
        runs.to_excel(book, sheet_name="all", index=False)
    app = upload(visit("table", method="AHGP"), stream.getvalue())
    assert "Too few rows" in app.error[0].value
    assert ran(next(box for box in app.selectbox if box.label == "Sheet").set_value("all")).success
