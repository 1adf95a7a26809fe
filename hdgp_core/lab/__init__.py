"""Test problems, runs and sweeps of optimizers on them, and stored benchmark results."""
