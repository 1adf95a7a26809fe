"""What the pages share: widgets, state and caches. No other subpackage imports Streamlit."""
