"""MLflow's UI on a store, with two processes in place of its usual sixteen."""

import os
import sys

from cmsm.console import say
from cmsm.tracking.ports import listen
from cmsm.tracking.store import Store, is_server


def serve_ui(store: Store, host: str, port: int) -> None:
    """Become MLflow's server, which then takes the signals."""
    if is_server(store.uri):
        return say(f"The store is a server, which has a UI of its own. Open {store.shown_uri}")
    listen(host, port).close()  # or the link would lead to whatever holds the port
    page = f"#/experiments/{store.experiment_id}/runs?workflowType=machine_learning"
    say(f"Open http://{host}:{port}/{page}  (Ctrl-C stops the UI)")
    environment = {
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_SERVER_CORS_ALLOWED_ORIGINS": f"http://{host}:{port}",  # else only pages on localhost can list runs
        "PYTHONWARNINGS": "ignore",
        **os.environ,
        "MLFLOW_BACKEND_STORE_URI": store.uri,  # as an argument, a password would show in the list of processes
    }
    arguments = ["ui", "--host", host, "--port", str(port), "--workers", "1", "--uvicorn-opts=--log-level warning"]
    os.execve(sys.executable, [sys.executable, "-m", "mlflow", *arguments], environment)
