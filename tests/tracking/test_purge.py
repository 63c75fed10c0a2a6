from pathlib import Path

import pytest
from mlflow.entities import ViewType

from cmsm.tracking.queries import read_json
from cmsm.tracking.runs import record_run
from cmsm.tracking.store import open_store


def run_with_files(store, kind, name, parent=None, **tags):
    """Its artifact and its logged model's file both hold its name."""
    run_id = record_run(store, kind, name, parent, tags=tags, files={"a.json": f'"{name}"'.encode()})
    model_id = store.client.create_logged_model(store.experiment_id, "model", run_id).model_id
    Path("model.json").write_text(f'"{name}"')
    store.client.log_model_artifact(model_id, "model.json")
    return run_id, model_id


def test_deleted_runs_go_with_their_parts_and_no_registered_version_breaks(store, run_cmsm, monkeypatch):
    client, registered = store.client, store.client.create_registered_model("mine").name
    cv, _ = run_with_files(store, "cv", "cv")
    run_with_files(store, "fold", "its fold", cv)
    lender, _ = run_with_files(store, "cv", "lender")
    run_with_files(store, "fold", "lent fold", lender)
    run_with_files(store, "cv", "borrower", folds_under=lender)
    champion, model_id = run_with_files(store, "train", "champion")
    client.create_model_version(registered, f"models:/{model_id}", champion)
    for run_id in (cv, lender, champion):
        client.delete_run(run_id)
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "dropped")
    other = open_store()
    by_path, _ = run_with_files(other, "train", "by path")
    run_with_files(other, "train", "beside it")
    client.create_model_version(registered, client.get_run(by_path).info.artifact_uri)
    client.delete_experiment(other.experiment_id)

    def names():
        runs = client.search_runs(["0", other.experiment_id], run_view_type=ViewType.ALL)
        return {run.info.run_name: run.info.lifecycle_stage for run in runs}

    before = names()
    assert "its fold" in run_cmsm("gc", "--dry-run").stdout and names() == before
    assert "Kept champion" in run_cmsm("gc").stderr
    assert names() == {"lent fold": "active", "borrower": "active", "champion": "deleted", "by path": "deleted"}
    assert client.get_experiment(other.experiment_id).lifecycle_stage == "deleted"
    left = sorted(path.read_text().strip('"') for path in Path("mlruns").rglob("*.json"))
    assert left == sorted([*names(), *names()])
    assert read_json(store, "", "model.json", client.get_model_version_download_uri(registered, "1")) == "champion"


@pytest.mark.ci
def test_a_server_needs_its_database(mlflow_server, mlflow_database, run_cmsm):
    store = open_store()
    run_id, _ = run_with_files(store, "train", "gone")
    files = store.artifacts_at(store.client.get_run(run_id).info.artifact_uri)
    store.client.delete_run(run_id)
    assert "--database" in run_cmsm("gc", code=1).stderr and files.list_artifacts()
    run_cmsm("gc", "--database", mlflow_database)
    assert not files.list_artifacts()
    assert run_id not in [run.info.run_id for run in store.client.search_runs(["0"], run_view_type=ViewType.ALL)]
