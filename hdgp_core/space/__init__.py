"""What may be tried: inputs, their limits, and constraints. No torch, and no tables."""
