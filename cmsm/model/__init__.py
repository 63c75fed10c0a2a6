"""Word matrices, the kernels that multiply them, scoring, explaining and the model file."""
