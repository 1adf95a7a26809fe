"""All that a campaign knows: its state, and the checked set-up and earlier campaigns in it."""
