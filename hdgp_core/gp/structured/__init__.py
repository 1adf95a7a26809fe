"""A GP whose structure the evidence finds: pooled lengthscales, main effects, and pairs."""
