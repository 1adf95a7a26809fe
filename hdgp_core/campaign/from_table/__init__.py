"""Inferring a campaign's set-up from a table of experiments."""
