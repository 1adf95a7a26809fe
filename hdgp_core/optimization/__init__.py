"""Bayesian optimization: the ask-and-tell Study, and runs of it on test problems."""
