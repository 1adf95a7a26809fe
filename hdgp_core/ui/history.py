"""Back and Forward restore a view. history.js keeps the address, and this gives it to the page."""

from contextlib import suppress

from streamlit.runtime.scriptrunner import get_script_run_ctx


def restore_shared_settings() -> None:
    """Streamlit drops from the address any key, such as `seed`, that the page just left also has.

    It has no public way to undo that. If the private one goes, only those settings are lost.
    """
    with suppress(AttributeError):
        run = get_script_run_ctx()
        if run and run.is_history_navigation:
            with run.session_state.query_params() as settings:
                settings.set_initial_query_params(run.query_string)
                settings.populate_from_query_string(run.query_string)
