"""The pages that step through optimization and quadrature, and compare methods."""
