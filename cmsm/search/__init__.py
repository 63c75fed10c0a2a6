"""Searching settings with Optuna: the space, the study and its trials."""
