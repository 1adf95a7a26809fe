"""Synthetic tasks, the losses, and the loop that trains a network on them."""
