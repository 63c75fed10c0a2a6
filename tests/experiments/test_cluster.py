import os
import signal
import socket
import threading
import time
from pathlib import Path

import pandas as pd
import pytest

from cmsm import workers
from cmsm.errors import CmsmError
from cmsm.experiments import cv
from cmsm.experiments.results import cv_runs, read_results
from cmsm.tracking.queries import find_rows
from cmsm.tracking.store import open_store

pytestmark = pytest.mark.ci

# The files have relative paths, which lead nowhere from a worker's folder.
EXPERIMENT = """
folds: 6
m: 4
max_iter: 3
data: mine.csv
grids: [{method: [adaptive, gradual, bow-ridge]}, {lexicon: words.csv}, {continue_from: earlier.cmsm, also: starter}]
"""


def kill_after(monkeypatch, folds, process):
    real, recorded = cv.CrossValidation.record, []

    def record(self, *arguments):
        recorded.append(arguments)
        if len(recorded) == folds:
            process.kill()
        real(self, *arguments)

    monkeypatch.setattr(cv.CrossValidation, "record", record)


def test_a_cluster_that_loses_a_worker_gives_the_local_table(run_cmsm, cluster, mlflow_server, new_store, monkeypatch):
    rows = [f"w{n % 7} v{n % 11} w{n % 13},{(n % 7 - 3) * (n % 11 - 5) / 15}" for n in range(300)]
    Path("mine.csv").write_text("\n".join(rows))
    Path("words.csv").write_text("w1,-1\nw6,1\nv2,0.5")
    Path("grid.yaml").write_text(EXPERIMENT)
    new_store(Path("local").absolute())
    run_cmsm("train", "--m", 4, "--max-iter", 1, "--out", "earlier.cmsm")
    local = run_cmsm("sweep", "grid.yaml", "--jobs", 1, "--json")

    monkeypatch.setenv("MLFLOW_TRACKING_URI", mlflow_server.replace("://", "://me:secret@"))
    kill_after(monkeypatch, 5, cluster.workers[0])
    remote = run_cmsm("sweep", "grid.yaml", "--scheduler", cluster.address, "--json")
    assert cluster.workers[0].poll() is not None and (remote["folds"], remote["folds_reused"]) == (30, 0)
    pd.testing.assert_frame_equal(*(pd.DataFrame(each["cells"]).drop(columns="run_id") for each in (local, remote)))

    store = open_store()
    runs = cv_runs(store, "grid")
    assert len(read_results(store, runs, "predictions")) == 5 * 300
    assert pd.DataFrame(find_rows(store, "fold"))["parent_id"].isin(runs["run_id"]).sum() == 30
    assert set(runs["lexicon"].dropna()) == {"words.csv"}
    assert "secret" not in pd.DataFrame(find_rows(store)).to_csv() + run_cmsm("sweep", "grid.yaml").output


def test_a_lost_scheduler_is_one_message_and_the_work_resumes(run_cmsm, cluster, postgres, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", postgres("direct"))
    command = ("cv", "--m", 2, "--max-iter", 1, "--repeats", 2)
    kill_after(monkeypatch, 3, cluster.scheduler)
    assert "Lost the Dask scheduler" in run_cmsm(*command, "--scheduler", cluster.address, code=1).stderr
    resumed = run_cmsm(*command, "--jobs", 1, "--json")
    assert resumed["folds_finished"] == 20 and resumed["folds_reused"] >= 3


def test_a_lost_scheduler_is_the_same_message_whenever_it_is_noticed(cluster, wait_until):
    with workers.open_workers(scheduler=cluster.address) as remote:
        running = remote.submit(time.sleep, 3600)
        assert remote.size == 2
        os.kill(cluster.scheduler.pid, signal.SIGSTOP)  # so that the next question is still open when it dies
        threading.Timer(0.2, cluster.scheduler.kill).start()
        with pytest.raises(CmsmError, match="Lost the Dask scheduler"):
            _ = remote.size
        wait_until(running.done)
        with pytest.raises(CmsmError, match="Lost the Dask scheduler"):
            remote.submit(int)
        remote.shutdown(cancel_futures=True)


def test_a_wrong_database_password_is_not_repeated(run_cmsm, postgres, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", postgres("locked").replace("test-password", "secret"))
    output = run_cmsm("train", code=1).output
    assert "authentication failed" in output and "secret" not in output


def test_an_absent_scheduler_is_one_message(run_cmsm, tracking_uri, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 1)
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        result = run_cmsm("cv", "--scheduler", f"tcp://127.0.0.1:{held.getsockname()[1]}", code=1)
    assert result.output.startswith("Error: Cannot reach a Dask scheduler")
