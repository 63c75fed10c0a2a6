import math
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from operator import methodcaller
from pathlib import Path

import numpy as np
import pytest

from cmsm.errors import CmsmError
from cmsm.tracking.queries import find_rows, read_json
from cmsm.tracking.runs import open_run, record_run
from cmsm.tracking.store import open_store
from cmsm.tracking.tags import LONGEST_VALUE


@pytest.mark.parametrize(("error", "status"), [(KeyboardInterrupt, "KILLED"), (ZeroDivisionError, "FAILED")])
def test_a_run_ends_as_its_block_does(store, error, status):
    with pytest.raises(error), open_run(store, "train", "x"):
        raise error
    assert find_rows(store)[0]["status"] == status


def test_parameters_come_back_typed_and_metrics_finite(store):
    params = {"m": np.int64(50), "rate": 1e-5, "rescale": True, "lexicon": None, "also": ("a", "b")}
    record_run(store, "fold", "x", params=params, metrics={"mae": 0.5, "r": math.nan, "loss": math.inf})
    (row,) = find_rows(store, "fold")
    assert [row[name] for name in params] == [50, 1e-5, True, None, ["a", "b"]]
    assert row["mae"] == 0.5 and not {"r", "loss"} & set(row)


def test_the_run_of_mlflow_run_is_adopted_once_and_keeps_its_spelling(store, monkeypatch):
    made = store.client.create_run("0").info.run_id
    store.client.log_param(made, "rate", "0.10")
    monkeypatch.setenv("MLFLOW_RUN_ID", made)
    with open_run(store, "train", "named") as run:
        run.log({"rate": 0.1, "m": 3})
    stored = store.client.get_run(made)
    assert (stored.info.run_name, stored.data.params) == ("named", {"rate": "0.10", "m": "3"})
    assert find_rows(store)[0]["rate"] == 0.1
    assert open_run(store, "train", "next").id != made


def test_passwords_reach_no_run(store):
    uri = "postgresql://me:secret@db/studies"
    with pytest.raises(OSError), open_run(store, "tune", uri, tags={"where": uri}) as run:
        run.log({"storage": uri})
        run.log_json("a.json", [uri])
        raise OSError(f"lost {uri}")
    stored = repr([store.client.get_run(run.id).to_dictionary(), read_json(store, run.id, "a.json")])
    assert "secret" not in stored and "lost postgresql://me:***@db" in stored


def test_a_newer_schema_is_refused(store):
    record_run(store, "cv", "x", tags={"schema": 2})
    with pytest.raises(CmsmError, match="newer cmsm"):
        find_rows(store)


def test_runs_can_bring_the_same_new_data_set_at_once(store):
    runs = [open_run(store, "train", "x") for _ in range(4)]
    with ThreadPoolExecutor(len(runs)) as threads:
        for digest in "abcde":
            list(threads.map(methodcaller("log_dataset", "mine", digest, "mine.csv", 3), runs))
    assert [len(store.client.get_run(run.id).inputs.dataset_inputs) for run in runs] == [5] * 4


def test_a_second_command_of_one_entry_point_gets_its_own_run(store, monkeypatch):
    made = store.client.create_run("0").info.run_id
    for seed in (1, 2):
        monkeypatch.setenv("MLFLOW_RUN_ID", made)
        with open_run(store, "train", "x") as run:
            run.log({"seed": seed}, {"mae": seed / 10})
    rows = {(row["run_id"] == made, row["seed"], row["mae"]) for row in find_rows(store)}
    assert rows == {(True, 1, 0.1), (False, 2, 0.2)}


@pytest.mark.ci
def test_mlflow_run_in_a_moved_folder_logs_each_command_there(new_store, tmp_path, monkeypatch):
    new_store(tmp_path / "old")
    monkeypatch.chdir(shutil.move(tmp_path / "old", tmp_path / "new"))
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    commands = " && ".join(f"{sys.executable} -m cmsm train --method constant --fold {fold}" for fold in (1, 2))
    Path("MLproject").write_text(f"entry_points: {{main: {{command: '{commands}'}}}}")
    subprocess.run([sys.executable, "-m", "mlflow", "run", ".", "--env-manager", "local"], check=True)
    assert [(row["fold"], row["status"]) for row in find_rows(open_store())] == [(2, "FINISHED"), (1, "FINISHED")]
    assert len(list(Path("mlruns").rglob("predictions.csv"))) == 2 and not (tmp_path / "old").exists()


@pytest.mark.parametrize("length", [LONGEST_VALUE, 2 * LONGEST_VALUE, 3 * LONGEST_VALUE + 7])
def test_long_parameters_and_tags_come_back_whole(store, length):
    path = "é" * length
    with open_run(store, "cv", "x", tags={"asked": "b" * 5 * LONGEST_VALUE}) as run:
        run.log({"data": path})
    with open_run(store, "cv", "x", tags={"asked": "a" * length}, resume=run.id) as run:
        run.log({"m": 3})
    (row,) = find_rows(store)
    assert (row["data"], row["m"], row["asked"]) == (path, 3, "a" * length)


def test_parameters_that_release_0_1_cut_short_are_read_from_their_texts(store):
    run_id = record_run(store, "train", "x", params={"m": 3, "rescale": True, "data": "a.csv"})
    store.client.set_tag(run_id, "cmsm.params", '{"data": "' + "x" * 7990)
    (row,) = find_rows(store)
    assert (row["m"], row["rescale"], row["data"]) == (3, True, "a.csv")


def test_work_is_resumed_in_the_named_experiment(store, monkeypatch):
    earlier = record_run(store, "sweep", "x")
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "mine")
    named = open_store()
    run = open_run(named, "sweep", "x", resume=earlier)
    assert store.client.get_run(run.id).info.experiment_id == named.experiment_id != "0"
    assert open_run(named, "sweep", "x", resume=run.id).id == run.id
