"""What the campaign page answers besides the next round: whether to stop, and what to use."""

from collections.abc import Hashable
from dataclasses import dataclass

import pandas as pd
import streamlit as st

from hdgp_core.campaign.knowledge.state import CampaignState
from hdgp_core.campaign.planning.answers import predict, recommended
from hdgp_core.campaign.planning.remarks import doubts_of
from hdgp_core.optimize.outlook import Outlook, outlook
from hdgp_core.progress import OnProgress
from hdgp_core.ui.campaign.editors import as_shown, cell_columns
from hdgp_core.ui.campaign.session import CampaignSession
from hdgp_core.ui.frame import refusals
from hdgp_core.ui.text import literal

RUNS_AHEAD = 10


@dataclass(frozen=True)
class Answers:
    doubts: list[str]
    outlook: Outlook
    recommended: pd.DataFrame

    @classmethod
    def of(cls, campaign: CampaignState, on_progress: OnProgress) -> "Answers":
        ahead = outlook(campaign.context(0, on_progress=on_progress), RUNS_AHEAD)
        return cls(doubts_of(campaign), ahead, recommended(campaign))


def weights_editor(session: CampaignSession) -> None:
    state = session.notebook.state
    goals = [each.name for each in state.columns.targets if each.is_optimized] if state else []
    if state is None or len(goals) < 2:
        return

    def weigh() -> None:
        typed = {name: st.session_state.get(f"weight-{name}", 1.0) for name in goals}
        session.edit(lambda old: old.with_weights(typed if st.session_state["weighs"] else None))

    st.session_state["weighs"] = bool(state.weights)
    about = (
        "Seek one best compromise between the goals, in place of all the trade-offs. Each goal is "
        "divided by the range of its results, and then multiplied by its weight."
    )
    st.toggle("Weigh the goals", key="weighs", on_change=weigh, help=about)
    for name, weight in state.weights.items():
        st.session_state[key := f"weight-{name}"] = weight
        least = min(weight, 0.01)
        st.number_input(literal(f"Weight of {name}"), least, step=0.5, key=key, on_change=weigh)


def show_answers(campaign: CampaignState, answers: Answers, key: Hashable) -> None:
    if not len(best := answers.recommended):
        return
    st.subheader("If you stopped now", anchor=False)
    advice = ":green-badge[Stop here]" if answers.outlook.should_stop else ":blue-badge[Go on]"
    st.markdown(f"{advice} {literal(answers.outlook.reason)}")
    which = (
        "These are the model's best trade-offs, whether or not you have measured them."
        if len(best) > 1
        else "This is the model's best setting, whether or not you have measured it."
    )
    st.dataframe(_with_intervals(campaign, best), hide_index=True, alt="The recommended settings")
    st.caption(f"{which} The brackets give the 95% interval for a new measurement.")
    with st.expander("Predict other settings", icon=":material/query_stats:"):
        typed = st.data_editor(
            as_shown(best[list(campaign.space)].head(1), campaign),
            key=f"predict-{hash(key)}",
            num_rows="dynamic",
            hide_index=True,
            column_config=cell_columns(campaign),
            alt="Settings to predict",
        )
        if len(whole := typed.dropna().reset_index(drop=True)):
            with refusals():
                predicted = _with_intervals(campaign, predict(campaign, whole))
                st.dataframe(predicted, hide_index=True, alt="Their predictions")


def _with_intervals(campaign: CampaignState, predicted: pd.DataFrame) -> pd.DataFrame:
    """Each outcome's four columns as one, in front of the inputs."""
    names = campaign.columns.outcomes
    parts = predicted.iloc[:, -4 * len(names) :].to_numpy(float).reshape(-1, len(names), 4)
    texts = {
        name: [f"{mean:.3g} ({low:.3g} to {high:.3g})" for mean, _, low, high in parts[:, k]]
        for k, name in enumerate(names)
        if not pd.isna(parts[:, k]).all()
    }
    return pd.concat([pd.DataFrame(texts), predicted.iloc[:, : -4 * len(names)]], axis=1)
