"""Amortized hyperparameter inference (Liu et al. 2020): a network predicts the kernel.

Shapes: b tasks, n rows, d inputs, m mixture components. Networks read standardized columns.
"""
