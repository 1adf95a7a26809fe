"""Exact Gaussian-process regression in torch, in float64.

Names and shapes: n rows, d inputs, m mixture components. `X` (n, d) and `y` (n,) are NumPy
arrays in the user's units; `inputs` and `targets` are the same as tensors, on the unit cube
and standardized. Lengthscales follow GPyTorch: SE is exp(-ρ²/2).
"""
