"""The page that plans experiments."""
