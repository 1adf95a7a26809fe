"""The engine: models of the outcomes, what a point is worth, and the search for the best one."""
