"""Using a page through Streamlit's AppTest."""

import json

import plotly.graph_objects as go


def jobs_of(app):
    """The work that a page has left running, as a browser would find it at the next tick."""
    for name, held in app.session_state.items():
        if name == "start_comparison":
            yield from held.jobs
        elif name.startswith("_cache-job-"):
            yield from filter(None, held.values())


def ran(element):
    app = element.run()
    awaited = set()
    while jobs := set(jobs_of(app)) - awaited:
        while running := [job for job in jobs if job.thread.is_alive()]:
            for job in running:
                job.keep_alive()
            running[0].thread.join(0.2)
        awaited |= jobs
        app = app.run()
    assert not app.exception, app.exception[0].stack_trace
    for figure in figures_of(app):
        go.Figure(figure)  # the app leaves out Plotly's check of every property
    return app


def click(app, label):
    return ran(next(button for button in app.button if label in button.label).click())


def upload(app, frame):
    content = frame if isinstance(frame, bytes) else frame.to_csv(index=False).encode()
    return ran(app.file_uploader(key="upload").set_value(("runs.csv", content, "text/csv")))


def text_of(app):
    return " ".join(element.value for element in (*app.markdown, *app.caption))


def runs_of(app):
    (player,) = app.session_state["_cache-lockstep"].values()
    return player.steppable.runs


def figures_of(app):
    return [json.loads(chart.proto.spec) for chart in app.get("plotly_chart")]
