"""Starts, optimisers and the one training loop. Knows nothing of MLflow."""
