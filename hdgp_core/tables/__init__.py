"""From the bytes of a file, to a typed Table, to numbers that a GP can fit."""
