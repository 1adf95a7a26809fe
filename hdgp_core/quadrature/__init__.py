"""Bayesian quadrature: the integral of a GP is normal, and known in closed form."""
