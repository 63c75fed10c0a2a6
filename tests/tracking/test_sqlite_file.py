import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import mlflow
import pytest

from cmsm.tracking.queries import fetched, find_rows
from cmsm.tracking.runs import record_run
from cmsm.tracking.store import open_store


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def enter(folder, monkeypatch):
    monkeypatch.chdir(folder)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder / 'mlflow.db'}")
    return open_store()


def kept_file(store, run_id):
    with fetched(store, run_id, "a.txt") as path:
        return path


@pytest.mark.parametrize("experiment", ["", "mine"])
@pytest.mark.parametrize("relocate", [shutil.copytree, shutil.move])
def test_a_copied_or_moved_folder_works_where_it_now_is(relocate, experiment, new_store, tmp_path, monkeypatch):
    old, new = tmp_path / "old é", tmp_path / "new #1"
    new_store(old)
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", experiment)
    store = enter(old, monkeypatch)
    earlier = record_run(store, "train", "x", files={"a.txt": b"kept"})
    model = store.client.create_logged_model(store.experiment_id, "model", earlier)
    store.client.log_model_artifact(model.model_id, str(kept_file(store, earlier)))
    store.client.create_registered_model("mine")
    store.client.create_model_version("mine", f"models:/{model.model_id}", earlier)
    relocate(old, new)
    before = contents(old)

    store = enter(new, monkeypatch)
    for run_id in (earlier, record_run(store, "train", "y", files={"a.txt": b"new"})):
        assert kept_file(store, run_id).is_relative_to(new)
    for uri in ("models:/mine/1", f"models:/{model.model_id}"):
        folder = Path(mlflow.artifacts.download_artifacts(uri, dst_path=str(tmp_path / "fetched")))
        assert (folder / "a.txt").read_text() == "kept"
    assert store.client.get_model_version_download_uri("mine", "1").startswith(new.as_uri())
    assert store.client.get_logged_model(model.model_id).artifact_location.startswith(new.as_uri())
    assert contents(old) == before


def test_a_copy_of_the_database_alone_never_writes_to_the_original(new_store, tmp_path, monkeypatch):
    new_store(tmp_path / "old")
    (tmp_path / "new").mkdir()
    shutil.copy(tmp_path / "old" / "mlflow.db", tmp_path / "new")
    store = enter(tmp_path / "new", monkeypatch)
    assert kept_file(store, record_run(store, "train", "x", files={"a.txt": b""})).is_relative_to(tmp_path / "new")


def test_files_that_are_kept_apart_from_the_database_stay_there(new_store, tmp_path, monkeypatch):
    new_store(tmp_path / "project")
    earlier = record_run(enter(tmp_path / "project", monkeypatch), "train", "x", files={"a.txt": b"kept"})
    (tmp_path / "databases" / "mlruns").mkdir(parents=True)
    shutil.move(tmp_path / "project" / "mlflow.db", tmp_path / "databases")
    assert kept_file(enter(tmp_path / "databases", monkeypatch), earlier).is_relative_to(tmp_path / "project")


def test_a_store_that_mlflow_was_killed_while_making_is_made_again():
    killed_in_a_migration = """
import os, mlflow, sqlalchemy
@sqlalchemy.event.listens_for(sqlalchemy.Engine, "after_cursor_execute")
def die(connection, cursor, statement, *rest):
    if "ADD COLUMN" in statement:
        os._exit(9)
mlflow.MlflowClient("sqlite:///mlflow.db").search_experiments()
"""
    assert subprocess.run([sys.executable, "-c", killed_in_a_migration], capture_output=True).returncode == 9
    store = open_store(create=False)
    assert [record_run(store, "train", "x")] == [row["run_id"] for row in find_rows(store)]


@pytest.mark.ci
def test_a_database_that_holds_other_tables_keeps_them():
    with closing(sqlite3.connect("mlflow.db")) as database:
        database.executescript("CREATE TABLE notes (text); INSERT INTO notes VALUES ('mine');")
        record_run(open_store(), "train", "x")
        assert database.execute("SELECT * FROM notes").fetchall() == [("mine",)]
