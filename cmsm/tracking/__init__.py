"""The store, its runs and logged models, queries and the UI."""

import os

# MLflow reads these as it is imported. The last keeps its links out of `--json` output.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("MLFLOW_MODEL_CATALOG_URI", "")
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
