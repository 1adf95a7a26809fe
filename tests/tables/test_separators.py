import pytest

import hdgp_core as hd


@pytest.mark.parametrize("label", ["|conv~0|+|skip~1|", "red;green", "a|b,c|d"])
def test_a_mark_inside_every_label_is_no_separator(label):
    names = ",".join("xy"[: label.count(",") + 1]) + ",score"
    text = "\n".join([names, *(f"{label},{score}.5" for score in range(8))])
    frame = hd.read_table(text.encode()).frame
    assert ",".join(frame.columns) == names and frame["score"].sum() == 32


def test_a_mark_inside_labels_is_no_separator():
    rows = "".join(f"|none~0|+|conv~{k}|skip~1|,{30 + k}.5\n" for k in range(12))
    assert list(hd.read_table(f"arch,accuracy\n{rows}".encode()).frame) == ["arch", "accuracy"]
