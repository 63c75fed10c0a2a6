import shutil
import sys
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cmsm
from cmsm.data.sources import STARTER
from cmsm.experiments import inputs, jobs
from cmsm.experiments.describing import asked_of
from cmsm.experiments.results import cv_runs, read_results
from cmsm.tracking.queries import fetched, find_rows

QUICK = ("cv", "--m", 2, "--max-iter", 2, "--folds", 3, "--jobs", 1)


def break_fold(monkeypatch, call, error):
    real, calls = jobs.run_fold, []

    def run_fold(*arguments, **options):
        calls.append(arguments)
        if len(calls) == call:
            raise error
        return real(*arguments, **options)

    monkeypatch.setattr(jobs, "run_fold", run_fold)
    return calls


def test_the_parent_holds_means_and_spreads_of_its_children(run_cmsm, store, tmp_path):
    printed = run_cmsm(*QUICK, "--repeats", 2, "--json")
    children, runs = pd.DataFrame(find_rows(store, "fold")), cv_runs(store)
    assert set(children["parent_id"]) == {printed["run_id"]} and children["name"].nunique() == 6
    assert (printed["test_mae"], printed["test_mae_sd"]) == pytest.approx(
        children["test_mae"].agg(["mean", "std"]).tolist()
    )
    assert children["test_digest"].nunique() == 6 and set(children["seed"]) == set(children["split_seed"]) == {0, 1}
    assert (printed["seed"], printed["split_seed"], printed["m"], printed["repeats"]) == (0, 0, 2, 2)
    predictions = read_results(store, runs, "predictions")
    assert set(predictions["row"].value_counts()) == {2}
    errors = (
        (predictions["label"] - predictions["predicted"]).abs().groupby([predictions["repeat"], predictions["fold"]])
    )
    np.testing.assert_allclose(errors.mean(), read_results(store, runs, "folds")["test_mae"])
    assert len(read_results(store, runs, "curves").groupby(["repeat", "fold"])) == 6
    assert asked_of(runs.iloc[0])["settings"]["max_iter"] == 2
    assert not list(tmp_path.rglob("*.cmsm"))
    page = store.client.get_run(printed["run_id"]).data.tags["mlflow.note.content"]
    assert page.startswith("On 6 folds of starter, adaptive m=2") and f"test MAE {printed['test_mae']:.3f} ±" in page
    with fetched(store, printed["run_id"], "folds.csv") as path:
        assert pd.read_csv(path)["test_mae"].mean() == pytest.approx(printed["test_mae"], abs=1e-4)


def test_the_note_on_the_start_and_the_setting_of_that_name_stay_apart(run_cmsm, store):
    Path("mine.csv").write_text("".join(f"room {n} was good,1\nroom {n} was bad,0\n" for n in range(20)))
    for _ in ("run", "reused"):
        assert "ready model english" in run_cmsm("cv", "--data", "mine.csv", "--folds", 3, "--jobs", 1).stderr
    assert {*read_results(store, cv_runs(store), "folds")["start"], *cv_runs(store)["start"]} == {"identity"}


def test_a_fold_is_the_same_as_a_training_run_and_keeps_its_model_if_asked(run_cmsm, store):
    run_cmsm(*QUICK, "--keep-models")
    trained = run_cmsm("train", *QUICK[1:-2], "--fold", 1, "--out", "one.cmsm", "--json")
    (fold,) = (row for row in find_rows(store, "fold") if row["fold"] == 1)
    assert (fold["test_mae"], fold["validation_digest"]) == (trained["test_mae"], trained["validation_digest"])
    with fetched(store, fold["run_id"], "model.cmsm") as path:
        assert cmsm.load(path).score(["not bad"]) == cmsm.load("one.cmsm").score(["not bad"])


def test_work_is_reused_only_for_the_same_data_settings_files_and_code(run_cmsm, tracking_uri, monkeypatch):
    def reused(*more):
        return run_cmsm(*QUICK, "--data", "mine.tsv", "--lexicon", "words.csv", *more, "--json")["folds_reused"]

    shutil.copyfile(STARTER, "mine.tsv")
    Path("words.csv").write_text("good,1\nbad,-1\nfine,0.5")
    assert (reused(), reused(), reused("--seed", 1)) == (0, 3, 0)
    Path("words.csv").write_text("good,1\nbad,-1\nfine,0.4")
    assert reused() == 0
    Path("mine.tsv").write_bytes(b"".join(STARTER.read_bytes().splitlines(keepends=True)[:-1]))
    assert reused() == 0
    monkeypatch.setattr(inputs, "code_digest", lambda: "edited")
    assert reused() == 0


def test_a_failed_fold_is_shown_and_then_retried_alone(run_cmsm, store, monkeypatch):
    calls = break_fold(monkeypatch, 2, ZeroDivisionError("oops"))
    result = run_cmsm(*QUICK, code=1)
    assert "of 2 test folds" in result.stdout and "1 of 3 folds failed" in result.stderr and "oops" in result.stderr
    assert list(read_results(store, cv_runs(store), "folds")["status"]) == ["FINISHED", "FAILED", "FINISHED"]
    assert list(cv_runs(store)["status"]) == ["FAILED"]
    printed = run_cmsm(*QUICK, "--json")
    assert (printed["status"], printed["folds_failed"], len(calls), "error" in printed) == ("FINISHED", 0, 4, False)
    assert list(pd.DataFrame(find_rows(store))["status"]) == ["FINISHED"] * 4


def test_under_mlflow_run_its_new_run_takes_over(run_cmsm, store, monkeypatch):
    calls = break_fold(monkeypatch, 3, KeyboardInterrupt())
    run_cmsm(*QUICK, code=130)
    assert find_rows(store, "cv")[0]["status"] == "KILLED" and cv_runs(store).empty
    made = [store.client.create_run("0").info.run_id for _ in range(3)]
    for run_id, reused in zip(made, (2, 3, 3), strict=True):
        monkeypatch.setenv("MLFLOW_RUN_ID", run_id)
        printed = run_cmsm(*QUICK, "--json")
        assert (printed["run_id"], printed["folds_finished"], printed["folds_reused"]) == (run_id, 3, reused)
    assert list(pd.DataFrame(find_rows(store, "fold"))["parent_id"]) == [made[0]] * 3
    assert (len(calls), len(cv_runs(store))) == (4, 1)


def test_a_worker_with_other_code_is_refused(run_cmsm, tracking_uri, monkeypatch):
    monkeypatch.setattr(jobs, "method_digest", lambda method: "older")
    assert "other cmsm code" in run_cmsm(*QUICK, code=1).stderr


def test_the_same_work_is_not_started_twice_at_once(run_cmsm, store):
    store.client.update_run(run_cmsm(*QUICK, "--json")["run_id"], "RUNNING")
    assert "already running" in run_cmsm(*QUICK, code=1).stderr


@pytest.mark.ci
def test_two_workers_give_the_result_of_one_and_pass_on_errors_in_the_data(run_cmsm, new_store):
    means = []
    for count in (1, 2):
        new_store(Path(f"store-{count}").absolute())
        means.append(run_cmsm(*QUICK, "--jobs", count, "--json")["test_mae"])
    assert means[0] == means[1]
    assert "no file or folder 'absent.csv'" in run_cmsm(*QUICK, "--jobs", 2, "--data", "absent.csv", code=1).stderr


OWN_MODEL = """
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

model = make_pipeline(CountVectorizer(), Ridge(alpha={}))
"""


@pytest.mark.parametrize("jobs", [1, pytest.param(2, marks=pytest.mark.ci)])
def test_an_own_estimator_runs_on_the_same_folds_until_its_file_changes(run_cmsm, store, monkeypatch, jobs):
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(alpha):
        Path("own_ridge.py").write_text(OWN_MODEL.format(alpha))
        try:
            return run_cmsm(*QUICK, "--method", "own_ridge:model", "--jobs", jobs, "--json")
        finally:
            del sys.modules["own_ridge"]

    first, again, edited = run(1), run(1), run(1000)
    assert [each["folds_reused"] for each in (first, again, edited)] == [0, 3, 0]
    assert first["test_mae"] < edited["test_mae"]
    assert first["folds_digest"] == run_cmsm(*QUICK, "--method", "constant", "--json")["folds_digest"]


def test_a_model_uri_travels_to_the_folds_as_its_model(run_cmsm, store):
    uri = run_cmsm("train", *QUICK[1:-2], "--out", "earlier.cmsm", "--json")["model"]
    by_uri, by_file = (run_cmsm(*QUICK, "--continue-from", source, "--json") for source in (uri, "earlier.cmsm"))
    assert (by_uri["continue_from"], by_uri["outside_resources"]) == (uri, "continue_from")
    assert (by_uri["test_mae"], by_uri["test_mae_folds"]) == (by_file["test_mae"], 1)


def test_an_artifact_server_that_fails_while_resuming_costs_no_fold(run_cmsm, store, monkeypatch):
    calls = break_fold(monkeypatch, 3, KeyboardInterrupt())
    run_cmsm(*QUICK, code=130)

    class Unavailable(SimpleHTTPRequestHandler):
        def do_GET(self):
            self.send_error(503)

    with HTTPServer(("127.0.0.1", 0), Unavailable) as server, monkeypatch.context() as patch:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        files = store.artifacts_at(f"http://127.0.0.1:{server.server_port}/api/2.0/mlflow-artifacts/artifacts/0")
        patch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        patch.setattr(type(store), "artifacts_at", lambda *_: files)
        assert "fold.json" in run_cmsm(*QUICK, code=1).stderr
        server.shutdown()
    assert (run_cmsm(*QUICK, "--json")["folds_reused"], len(calls)) == (2, 4)


def test_the_code_digest_covers_every_file_of_the_package(monkeypatch):
    monkeypatch.setattr(cmsm, "__file__", str(Path("copy/__init__.py").absolute()))
    Path("copy/new").mkdir(parents=True)
    digests = set()
    for name, content in [("new/module.py", "1"), ("new/module.py", "2"), ("ready.cmsm", "1"), ("ready.cmsm", "2")]:
        Path("copy", name).write_text(content)
        digests.add(inputs.code_digest.__wrapped__())
    assert len(digests) == 4
