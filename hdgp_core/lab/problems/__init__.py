"""Test functions to optimize, and sample tables to fit."""
