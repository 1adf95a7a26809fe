"""Arms that differ in one thing, set against each other in words. They are paired by name."""

import pandas as pd

from hdgp_core.lab.standings import Quote, record_in_words
from hdgp_core.lab.sweep_summary import duels

SHORT, LONG, RANDOM = " from ln 2", " from √d", "Random search"
WHOLE, WITHOUT = "SE from √d", "Without "


def starts(finals: pd.DataFrame, quote: Quote) -> list[str]:
    """Compares √d with ln 2, and with random search, for each kernel on one problem."""
    pairs, sentences = _pairs(finals), []
    for arm in sorted(set(finals["arm"]), reverse=True):
        kernel = arm.removesuffix(LONG)
        if (arm, short := kernel + SHORT) not in pairs.index:
            continue
        sentence = (
            f"{quote(kernel)}: against the start ln 2 (median {_median(finals, short)}), the start "
            f"√d (median {_median(finals, arm)}) {record_in_words(pairs.loc[arm, short])}."
        )
        if (arm, RANDOM) in pairs.index:
            sentence += (
                f" Against random search (median {_median(finals, RANDOM)}), √d "
                f"{record_in_words(pairs.loc[arm, RANDOM])}."
            )
        sentences.append(f"{sentence} {_deaths(finals, short, arm)}")
    return sentences


def ingredients(finals: pd.DataFrame, quote: Quote) -> list[str]:
    """Compares each arm that lacks an ingredient with the whole protocol, the worst first."""
    pairs, medians = _pairs(finals), finals.groupby("arm")["best"].median().sort_values()
    sentences = [
        f"{quote(arm)} the median is {_median(finals, arm)}. Against the whole protocol, that "
        f"arm {record_in_words(pairs.loc[arm, WHOLE])}."
        for arm in medians.index
        if arm.startswith(WITHOUT) and (arm, WHOLE) in pairs.index
    ]
    if not sentences:
        return []
    return [f"With the whole protocol the median is {_median(finals, WHOLE)}.", *sentences]


def _pairs(finals: pd.DataFrame) -> pd.DataFrame:
    return duels(finals).set_index(["arm", "rival"])


def _median(finals: pd.DataFrame, arm: str) -> str:
    return f"{finals.loc[finals['arm'] == arm, 'best'].median():,.5g}"


def _deaths(finals: pd.DataFrame, short: str, long: str) -> str:
    shares = finals.groupby("arm")["dead"].mean()
    return (
        f"The fit was dead at {shares[short]:.0%} of the steps from ln 2, and at "
        f"{shares[long]:.0%} from √d."
    )
