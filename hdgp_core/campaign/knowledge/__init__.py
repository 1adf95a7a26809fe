"""All that a campaign knows: its state, and the columns, candidates and sources in it."""
