"""Judging a fit of a table: validation, a verdict, the inputs that matter, and exports."""
