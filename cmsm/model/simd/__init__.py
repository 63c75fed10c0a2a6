"""Short vectors for kernels."""
