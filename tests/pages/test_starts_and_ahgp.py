import numpy as np

from tests.pages.driving import click, text_of

SMALL_COMPARISON = {"task_d": 10, "task_n": 40}


def test_a_counter_example_is_one_click(visit):
    text = text_of(click(visit("starts", **SMALL_COMPARISON), "A start too long"))
    assert "poor optimum" in text and "badge[trained]" in text and "looks like noise" in text


def test_shuffling_changes_nothing_inside_ahgp(visit):
    table = visit("ahgp", shuffle="true", known_n=40).table[0].value
    np.testing.assert_allclose(
        table["AHGP"].astype(float), table["After your changes"].astype(float), rtol=2e-3
    )
