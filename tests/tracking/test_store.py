import os
import socket
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from cmsm.errors import CmsmError
from cmsm.tracking import store as stores
from cmsm.tracking.queries import fetched, find_rows
from cmsm.tracking.runs import open_run, record_run
from cmsm.tracking.store import open_store


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def test_reading_creates_no_store():
    with pytest.raises(CmsmError, match="no tracking store"):
        open_store(create=False)
    assert not list(Path().iterdir())


def test_the_default_store_and_its_artifacts_are_in_the_current_folder_whatever_its_name(tmp_path, monkeypatch):
    folder = tmp_path / "a b%20é#?"
    folder.mkdir()
    monkeypatch.chdir(folder)
    store = open_store()
    with fetched(store, record_run(store, "fold", "x", files={"a.txt": b"kept"}), "a.txt") as path:
        assert path.read_text() == "kept" and path.is_relative_to(folder / "mlruns")
    assert (folder / "mlflow.db").stat().st_size and list(tmp_path.iterdir()) == [folder]


@pytest.mark.ci
def test_first_runs_started_together_all_succeed(start_cmsm):
    processes = [start_cmsm("train", "--m", 2, "--max-iter", 1) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0], Path("service.log").read_text()
    assert list(pd.DataFrame(find_rows(open_store()))["status"]) == ["FINISHED"] * 3


def test_only_runs_of_this_machines_dead_processes_are_marked(store):
    with subprocess.Popen([sys.executable, "-c", ""]) as ended:
        pass
    dead = {"process": f"{ended.pid}:0"}
    open_run(store, "train", "dead", tags=dead)
    open_run(store, "train", "number reused", tags={"process": f"{os.getpid()}:0"})
    open_run(store, "train", "elsewhere", tags={**dead, "host": "another"})
    open_run(store, "train", "alive")
    statuses = pd.DataFrame(find_rows(open_store())).set_index("name")["status"].to_dict()
    assert statuses == {"dead": "KILLED", "number reused": "KILLED", "elsewhere": "RUNNING", "alive": "RUNNING"}


def test_searches_read_every_page_and_any_text(store, monkeypatch):
    monkeypatch.setattr(stores, "PAGE_SIZE", 2)
    for name in ["plain"] * 5 + ['it\'s "odd"']:
        record_run(store, "fold", "x", tags={"experiment": name})
    assert len(find_rows(store, "fold", {"experiment": "plain"})) == 5
    assert len(find_rows(store, "fold", {"experiment": 'it\'s "odd"'})) == 1


def test_a_named_experiment_is_made_once(tracking_uri, monkeypatch):
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "mine")
    assert open_store().experiment_id == open_store().experiment_id != "0"


@pytest.mark.parametrize("scheme", ["http", pytest.param("postgresql+psycopg", marks=pytest.mark.ci)])
def test_an_unreachable_store_is_one_message_without_the_password(scheme, closed_port, monkeypatch, run_cmsm):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"{scheme}://me:secret@127.0.0.1:{closed_port}/runs")
    output = run_cmsm("train", code=1).output
    assert output.startswith("Error: Cannot reach") and "secret" not in output and output.count("\n") == 1


def test_a_file_that_is_no_store_is_left_alone(run_cmsm):
    Path("mlflow.db").write_text("my notes " * 100)
    assert "mlflow.db" in run_cmsm("train", code=1).stderr
    assert Path("mlflow.db").read_text() == "my notes " * 100


@pytest.mark.parametrize(
    ("uri", "message"),
    [
        ("./mlruns", "Give a database"),
        ("me:secret@127.0.0.1:1", r"is 'me:\*\*\*@127.0.0.1:1'"),
        ("sqlite://mlflow.db", "three slashes"),
        ("sqlite:///notes.txt/mlflow.db", "Cannot create the tracking store"),
    ],
)
def test_a_uri_that_can_be_no_store_is_named(monkeypatch, uri, message):
    Path("notes.txt").touch()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    with pytest.raises(CmsmError, match=message):
        open_store()


@pytest.mark.ci
def test_a_full_disk_is_one_message_and_harms_no_stored_run(store):
    kept = record_run(store, "fold", "kept")
    script = (
        "import resource; from cmsm.cli import main; import cmsm.experiments.train; "
        "resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)); main(['train', '--m', '2'])"
    )
    failed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert failed.returncode == 1 and failed.stderr.startswith("Error: ") and failed.stderr.count("\n") == 1
    assert list(pd.DataFrame(find_rows(open_store()))["run_id"]) == [kept]
