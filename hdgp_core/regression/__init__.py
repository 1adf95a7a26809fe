"""Fitting a table, and judging the fit."""
