"""One fold, a tracked training run, cross-validation, sweeps and their metrics."""
