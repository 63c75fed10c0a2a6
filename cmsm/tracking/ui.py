"""MLflow's UI on a store: a view that lists the runs worth reading, and a server of two processes, not sixteen."""

import json
import os
import subprocess
import sys
import time
from contextlib import closing, suppress
from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil
from mlflow import MlflowException

from cmsm.console import say
from cmsm.errors import CmsmError
from cmsm.tracking.ports import listen
from cmsm.tracking.store import SIZE_TAG, Store, all_pages, is_server

VIEW = "cmsm"
STOP_SECONDS = 5
# Only folds have a `repeat`, and only trials a `cmsm.trial`. A test of `cmsm.kind` would also hide runs that lack it.
RUN_FILTER = "params.repeat IS NULL and tags.`cmsm.trial` IS NULL"
# Runs of release 0.1 have only the parameter.
_LACKS_SIZE_TAG = f"{RUN_FILTER} and tags.`cmsm.kind` != '' and params.m != '' and tags.`{SIZE_TAG}` IS NULL"
# MLflow folds a sweep's cells away under the default key, `attributes.start_time`. This is another name for it.
NEWEST_FIRST = "attributes.`created`"
# With their widths in pixels. The first five fit a window of 1280 even beside MLflow's assistant.
COLUMNS = {
    "metrics.`test_mae`": 86,
    "params.`method`": 92,
    f"tags.`{SIZE_TAG}`": 48,
    "tags.`cmsm.data_name`": 122,
    "metrics.`test_pearson`": 106,
    "metrics.`validation_mae`": 118,
    "metrics.`test_f1`": 72,
}
FIXED_COLUMNS = {"attributes.`Run Name`": 262, "runDateAndNestInfo": 48}  # the second has room for the status alone


def save_view(store: Store) -> str:
    """Store the view with the user's experiment, and return the part of the address that opens it."""
    experiment_id = store.experiment_in_use()
    state = {
        "searchFilter": RUN_FILTER,
        "selectedColumns": list(COLUMNS),
        "orderByKey": NEWEST_FIRST,
        "columnOrder": [*FIXED_COLUMNS, *COLUMNS],
        "columnWidths": FIXED_COLUMNS | COLUMNS,
    }
    view = {"name": "Runs without folds and trials", "createdAt": int(time.time() * 1000), "state": json.dumps(state)}
    page = f"#/experiments/{experiment_id}/runs?workflowType=machine_learning"
    try:
        store.client.set_experiment_tag(experiment_id, f"mlflow.sharedViewState.{VIEW}", json.dumps(view))
        for run in list(all_pages(store.client.search_runs, [experiment_id], _LACKS_SIZE_TAG)):
            store.client.set_tag(run.info.run_id, SIZE_TAG, run.data.params["m"])
    except MlflowException:
        say("The store cannot be written to, so the list of runs will include folds and trials.")
        return page
    return f"{page}&viewStateShareKey={VIEW}"


def serve_ui(store: Store, host: str, port: int) -> None:
    """Run MLflow's server until it is interrupted, and print the link once it answers."""
    page = save_view(store)
    if is_server(store.uri):
        address = urlsplit(store.uri)
        server = address._replace(netloc=address.netloc.rpartition("@")[2], query="").geturl().rstrip("/")
        return say(f"The store is a server, which has a UI of its own. Open {server}/{page}")
    listen(host, port).close()  # or the link would lead to whatever holds the port
    reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    origin = f"http://[{reachable}]:{port}" if ":" in reachable else f"http://{reachable}:{port}"
    environment = {
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_SERVER_CORS_ALLOWED_ORIGINS": origin,  # else only pages on localhost can list runs
        "PYTHONWARNINGS": "ignore",
        **os.environ,
        "MLFLOW_BACKEND_STORE_URI": store.uri,  # as an argument, a password would show in the list of processes
    }
    arguments = ["ui", "--host", host, "--port", str(port), "--workers", "1", "--uvicorn-opts=--log-level=warning"]
    process = subprocess.Popen([sys.executable, "-m", "mlflow", *arguments], env=environment)
    try:
        while process.poll() is None and not _answers(reachable, port):
            time.sleep(0.2)
        if process.poll() is None:
            say(f"Open {origin}/{page}  (Ctrl-C stops the UI)")
            say("On a first visit, close MLflow's Assistant panel: it pushes each run's result out of sight.")
        if process.wait():
            raise CmsmError(f"MLflow's server stopped with status {process.returncode}.")
    except KeyboardInterrupt:
        pass
    finally:
        _stop(process)


def _answers(host: str, port: int) -> bool:
    with suppress(OSError), closing(HTTPConnection(host, port, timeout=STOP_SECONDS)) as connection:
        connection.request("GET", "/health")
        return connection.getresponse().status < 500
    return False


def _stop(process: subprocess.Popen[bytes]) -> None:
    """With its children, to which no signal is passed on under Windows."""
    if process.poll() is not None:
        return
    family = [parent := psutil.Process(process.pid), *parent.children(recursive=True)]
    for end in (psutil.Process.terminate, psutil.Process.kill):
        for member in family:
            with suppress(psutil.NoSuchProcess):
                end(member)
        _, family = psutil.wait_procs(family, STOP_SECONDS)
