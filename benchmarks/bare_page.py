"""The peer of our pages: one slider, and one small chart."""

import plotly.graph_objects as go
import streamlit as st
import torch

slope = st.slider("Slope", 1, 1000, 10)
x = torch.linspace(0, 1, 20).numpy()
st.plotly_chart(go.Figure(go.Scatter(x=x, y=slope * x)))
