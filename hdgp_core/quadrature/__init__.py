"""Bayesian quadrature: a GP's integral is known in closed form, and so is the doubt about it."""
