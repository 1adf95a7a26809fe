"""What a sweep shows, in a sentence or two."""

from collections.abc import Callable

import pandas as pd

from hdgp_core.lab.sweep_summary import duels, mean_ranks

FEWEST_SEEDS = 5  # luck wins five of five once in 32 times
LEAST_SHARE = 0.9  # of the shared seeds, for a win to be clear

Quote = Callable[[str], str]  # how to write an arm's name


def on_one_problem(finals: pd.DataFrame, picked: str | None, quote: Quote, sign: float = 1) -> str:
    """Says how the picked arm stands, or else the arm with the best mean rank.

    A `sign` of -1 undoes the negation by which a minimized function was maximized.
    """
    if finals["best"].isna().all():
        return "no run has a value: every evaluation failed."
    ranks = mean_ranks(finals).round(9)
    arm = picked if picked and picked in ranks else str(ranks.idxmin())
    own, ahead = finals[finals["arm"] == arm], (ranks < ranks[arm]).sum()
    step = own["step"].iloc[0]
    median = f"with a median of {sign * own['best'].median():z,.5g} over {_seeds(len(own))}"
    if len(ranks) == 1:
        return f"only {quote(arm)} reaches step {step}, {median}."
    jointly = "jointly " * int((ranks == ranks[arm]).sum() > 1)
    place = f"{jointly}ranks {f'number {ahead + 1}' if ahead else 'first'} of {len(ranks)}"
    return f"{quote(arm)} {place} at step {step}, {median}. {_evidence(finals, arm, quote)}"


def over_all_problems(finals: pd.DataFrame, quote: Quote) -> str:
    """Says which arm has the best mean rank over all of a sweep's problems."""
    ranks, count = mean_ranks(finals).round(2).sort_values(), finals["problem"].nunique()
    first = " and ".join(map(quote, ranks.index[ranks == ranks.min()]))
    return f"Over all {count} problems, the best mean rank is {ranks.min():.2f}, by {first}."


def record_in_words(duel: pd.Series) -> str:
    """Words a row of `duels`, as in "wins on 3 of 5 seeds, ties on 1 and loses on 1"."""
    ties = duel["seeds"] - duel["wins"] - duel["losses"]
    counts = {"wins": duel["wins"], "ties": ties, "loses": duel["losses"]}
    parts = [f"{verb} on {count}" for verb, count in counts.items() if count]
    parts[0] += f" of {_seeds(duel['seeds'])}"
    *first, last = parts
    return f"{', '.join(first)}{' and ' * bool(first)}{last}"


def _evidence(finals: pd.DataFrame, arm: str, quote: Quote) -> str:
    record = duels(finals).query("arm == @arm").set_index("rival")
    if record.empty:
        return "It shares no seed with another arm."
    enough, needed = record["seeds"] >= FEWEST_SEEDS, LEAST_SHARE * record["seeds"]
    beaten, lost_to = enough & (record["wins"] >= needed), enough & (record["losses"] >= needed)
    parts = [
        f"It {verb} {_listed(record.index[clear], len(record), quote)}."
        for verb, clear in (("clearly beats", beaten), ("clearly loses to", lost_to))
        if clear.any()
    ]
    if len(unsettled := record[~(beaten | lost_to)]):
        hardest = (unsettled["wins"] / unsettled["seeds"]).idxmin()
        rest = "The rest of the order" if parts else "That"
        outcome = record_in_words(unsettled.loc[hardest])
        parts.append(f"{rest} may be luck: against {quote(hardest)} it {outcome}.")
    return " ".join(parts)


def _listed(arms: pd.Index, rivals: int, quote: Quote) -> str:
    if len(arms) <= 2:
        return " and ".join(map(quote, arms))
    return "every other arm" if len(arms) == rivals else f"{len(arms)} of the {rivals} others"


def _seeds(count: int) -> str:
    return f"{count} seed{'s' * int(count != 1)}"
