import re

import pytest


@pytest.mark.parametrize("cycles", [0, 9])
def test_inside_ahgp_finds_the_period_and_its_snippet_agrees(visit, capsys, cycles):
    app = visit("ahgp", known_d=1, known_n=20, cycles=cycles)
    text = " ".join(each.value for each in app.markdown)
    shown = [float(value) for value in re.findall(r"AHGP finds ([\d.]+) cycles", text)]
    assert shown == pytest.approx([cycles] if cycles else [], abs=0.1)
    assert ("has no periodic component." in text) == (not cycles)
    exec(app.code[1].value, {})
    printed = [float(value) for value in capsys.readouterr().out.strip("[]\n").split()]
    assert printed == pytest.approx(shown, abs=0.006)
