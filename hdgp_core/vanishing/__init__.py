"""Why the lengthscale gradient vanishes (Xu et al. 2025): bounds, the exact law, measurements."""
