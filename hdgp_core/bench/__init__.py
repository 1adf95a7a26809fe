"""Experiments for a notebook: measured gradients, and optimizers compared over seeds."""
