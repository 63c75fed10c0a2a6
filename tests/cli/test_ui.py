import json
import re
import socket
from pathlib import Path
from urllib.request import urlopen

import pytest

import cmsm
from benchmarks.ports import free_port
from cmsm.tracking.runs import record_run
from cmsm.tracking.store import open_store
from cmsm.tracking.ui import save_view


def shown_at(store, link):
    """The runs that the link's view lists, each with its cells."""
    experiment_id, key = re.search(r"#/experiments/(\w+)/runs\?.*viewStateShareKey=(\w+)", link).groups()
    view = json.loads(
        json.loads(store.client.get_experiment(experiment_id).tags[f"mlflow.sharedViewState.{key}"])["state"]
    )
    columns = [re.fullmatch(r"(\w+)\.`(.+)`", column).groups() for column in view["selectedColumns"]]
    return [
        (run, {name: getattr(run.data, kind).get(name) for kind, name in columns})
        for run in store.client.search_runs(
            [experiment_id], view["searchFilter"], order_by=[f"{view['orderByKey']} DESC"]
        )
    ]


@pytest.mark.parametrize("where", ["tracking_uri", pytest.param("mlflow_server", marks=pytest.mark.ci)])
def test_the_view_lists_every_run_but_folds_and_trials_with_its_scores(where, request, run_cmsm, monkeypatch):
    request.getfixturevalue(where)
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "a day")
    quick = ("--max-iter", 2, "--folds", 3)
    Path("sizes.yaml").write_text("{method: gradual, m: [2, 3]}")
    trained = run_cmsm("train", "--m", 2, *quick, "--json")["run_id"]
    run_cmsm("sweep", "sizes.yaml", *quick, "--jobs", 1)
    run_cmsm("tune", "--trials", 2, *quick, "--jobs", 1)
    store = open_store()
    store.client.create_run(store.experiment_id, run_name="not cmsm's")

    foreign, *ours = shown_at(store, run_cmsm("ui").stderr if where == "mlflow_server" else save_view(store))
    assert foreign[0].info.run_name == "not cmsm's"
    assert sorted(run.data.tags["cmsm.kind"] for run, _ in ours) == ["cv", "cv", "sweep", "train", "tune"]
    assert len({run.info.run_name[:30] for run, _ in ours}) == len(ours)
    previewed = {"cv": {"folds.csv"}, "sweep": {"summary.csv", "summary.png"}, "tune": {"trials.csv", "history.png"}}
    for run, cells in ours:
        assert all(cells[name] for name in ("method", "cmsm.data_name", "test_mae", "test_pearson", "validation_mae"))
        assert cells["m"] == run.data.params.get("m") or cells["m"] == str(cmsm.load(f"runs:/{run.info.run_id}").m)
        assert cells["m"]
        assert "test MAE" in run.data.tags["mlflow.note.content"]
        files = {each.path for each in store.client.list_artifacts(run.info.run_id)}
        assert previewed.get(run.data.tags["cmsm.kind"], {"predictions.csv"}) <= files
    assert sum(run.info.run_name.startswith("[best] ") for run, _ in ours) == 1
    assert "matrices/words.png" in [each.path for each in store.client.list_artifacts(trained, "matrices")]


def test_without_a_name_the_link_opens_the_experiment_of_the_newest_run(tracking_uri, monkeypatch, run_cmsm):
    with monkeypatch.context() as named:
        named.setenv("MLFLOW_EXPERIMENT_NAME", "mine")
        record_run(open_store(), "train", "newest", params={"m": 7})  # without the tag, as release 0.1 logged it
        named.setenv("MLFLOW_EXPERIMENT_NAME", "mien")
        assert "Did you mean 'mine'?" in run_cmsm("ui", code=1).stderr
    store = open_store()
    assert [(run.info.run_name, cells["m"]) for run, cells in shown_at(store, save_view(store))] == [("newest", "7")]


@pytest.mark.ci
def test_the_link_is_printed_once_the_ui_serves_runs_and_files(store, start_cmsm, wait_until):
    run_id = record_run(store, "train", "mine", files={"a.txt": b"kept"})
    port = free_port()
    process = start_cmsm("ui", "--port", port)

    def get(path):
        with urlopen(f"http://127.0.0.1:{port}/{path}") as response:
            return response.read()

    wait_until(lambda: f"Open http://127.0.0.1:{port}/#" in Path("service.log").read_text(), process)
    assert json.loads(get(f"api/2.0/mlflow/runs/get?run_id={run_id}"))["run"]["info"]["run_name"] == "mine"
    assert get(f"get-artifact?run_id={run_id}&path=a.txt") == b"kept"
    process.terminate()
    assert process.wait() == 0
    with pytest.raises(OSError, match="refused"):
        get("health")


def test_a_port_in_use_is_one_message_and_no_link(run_cmsm, tracking_uri):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        output = run_cmsm("ui", "--port", taken.getsockname()[1], code=1).output
    assert output.startswith("Error: Cannot listen") and output.count("\n") == 1
