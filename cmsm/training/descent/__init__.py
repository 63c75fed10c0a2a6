"""Plain gradient descent on full matrices: the paper's optimiser."""
