"""Results in, Plotly figures out. Nothing here computes, and nothing else imports Plotly."""
