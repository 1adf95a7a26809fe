"""HDGP's dashboard: streamlit run app.py"""

from hdgp_core.ui.frame import navigation

navigation().run()
