"""The methods that fit a GP to rows, the Fit that they return, and its adapters."""
