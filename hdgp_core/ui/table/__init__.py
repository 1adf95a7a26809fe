"""The page that analyzes a table."""
