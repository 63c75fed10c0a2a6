"""Data frames to tables, figures and pages. Knows nothing of models or MLflow."""
