"""Data frames as tables and figures. Knows nothing of models or MLflow."""
