"""Figures that move under the hand. Python computes every frame; the browser only draws them."""
