import shlex
from pathlib import Path

import pandas as pd
import pytest

from cmsm.experiments import jobs
from cmsm.experiments.results import cv_runs, read_results
from cmsm.tracking.queries import fetched, find_rows
from cmsm.tracking.store import open_store

GRID = "{method: [gradual-identity, constant], m: [2, 3], max_iter: 2, folds: 3, probes: [good, not good]}"


def table(printed):
    return pd.DataFrame(printed["cells"]).drop(columns="run_id")


def test_a_sweep_shares_folds_and_grows_without_redoing_cells(run_cmsm, store):
    Path("mine.yaml").write_text(GRID)
    assert "gradual-identity m=3" in run_cmsm("sweep", "mine.yaml", "--jobs", 1).stdout
    runs = cv_runs(store, "mine")
    assert list(runs["label"]) == ["gradual-identity m=2", "gradual-identity m=3", "constant"]
    assert runs["folds_digest"].nunique() == 1 and set(runs["parent_id"]) == {find_rows(store, "sweep")[0]["run_id"]}
    assert read_results(store, runs, "probes")["text"].value_counts().to_dict() == {"good": 9, "not good": 9}
    Path("mine.yaml").write_text(GRID.replace("[2, 3]", "[2, 3, 4]"))
    grown = run_cmsm("sweep", "mine.yaml", "--jobs", 1, "--json")
    assert (grown["folds"], grown["folds_reused"], len(cv_runs(store, "mine"))) == (12, 9, 4)
    Path("mine.yaml").write_text(GRID)
    run_cmsm("sweep", "mine.yaml")
    assert (
        len(cv_runs(store, "mine")),
        len(find_rows(store, "fold")),
        len(find_rows(store, "sweep")),
    ) == (3, 12, 2)


def test_a_sweep_states_marks_and_plots_its_winner(run_cmsm, store):
    for grid in ("{method: constant, folds: 3}", GRID):  # the constant wins the first
        Path("mine.yaml").write_text(grid.replace("folds: 3}", "folds: 3, probes: [good, not good]}"))
        run_cmsm("sweep", "mine.yaml", "--jobs", 1)
    cells, sweep = cv_runs(store, "mine"), find_rows(store, "sweep")[0]
    best = cells.loc[cells["validation_mae"].idxmin()]
    assert list(cells["run_id"][cells["name"].str.startswith("[best] ")]) == [best["run_id"]]
    shared = ["method", "m", "data_name", "test_mae", "test_pearson", "validation_mae"]
    assert [sweep[name] for name in shared] == list(best[shared])
    page = store.client.get_run(sweep["run_id"]).data.tags["mlflow.note.content"]
    assert f"the best of 3 cells is gradual-identity m={best['m']:.0f}" in page
    with fetched(store, sweep["run_id"], "") as folder:
        assert pd.read_csv(folder / "summary.csv")["best"].sum() == 1 and (folder / "summary.png").exists()


def test_classes_with_a_split_of_their_own_are_swept_and_reported(run_cmsm, store):
    parts = ["train", "train", "dev", "test"] * 4
    rows = [f"room {n} was good,pos,{part}\nroom {n} was bad,neg,{part}" for n, part in enumerate(parts)]
    Path("own.csv").write_text("\n".join(["text,label,split", *rows]))
    Path("mine.yaml").write_text("{data: own.csv, method: [constant, bow-ridge]}")
    assert "is bow-ridge, with test macro-F1 1.000" in run_cmsm("sweep", "mine.yaml", "--jobs", 1).stdout
    assert "leads constant by 0.667" in run_cmsm("report", "--json")["findings"][0]


def test_where_rmse_chooses_the_winner_it_is_also_the_score_that_is_shown(run_cmsm, store):
    rows = [f"room {n} was {'good' if n % 4 else 'superb'},{0 if n % 4 else n / 10}" for n in range(48)]
    Path("lopsided.csv").write_text("\n".join(["text,score", *rows]))
    Path("mine.yaml").write_text("{data: lopsided.csv, folds: 3, method: [constant, bow-ridge]}")
    swept = run_cmsm("sweep", "mine.yaml", "--jobs", 1, "--json")
    assert f"is bow-ridge, with test RMSE {swept['cells'][1]['test_rmse']:.3f}" in swept["findings"][0]
    with fetched(store, swept["run_id"], "summary.csv") as path:
        assert list(pd.read_csv(path))[:3] == ["label", "test_rmse", "validation_rmse"]


def test_a_stopped_sweep_gives_the_command_that_resumes_it(run_cmsm, store, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    Path("my grid.yaml").write_text("m: [2, 3]")
    with monkeypatch.context() as patch:
        patch.setattr(jobs, "run_fold", interrupt)
        flags = ["--folds", "3", "--no-word-scores", "--method", "constant", "--split", "rows", "--jobs", "1"]
        message = run_cmsm("sweep", "my grid.yaml", *flags, code=130).stderr
    (stopped,) = find_rows(store, "sweep")
    assert stopped["command"] in message
    assert run_cmsm(*shlex.split(stopped["command"])[1:], "--jobs", 1, "--json")["run_id"] == stopped["run_id"]


def test_a_failing_cell_is_named_and_the_others_finish(run_cmsm, store):
    Path("texts.txt").write_text("good\nbad")
    Path("mine.yaml").write_text("{unlabelled: [texts.txt, null], m: 2, max_iter: 1, folds: 3}")
    message = run_cmsm("sweep", "mine.yaml", "--jobs", 1, code=1).stderr
    assert "3 of 6 folds failed" in message and "unlabelled=texts.txt: " in message and "teacher" in message
    assert list(cv_runs(store, "mine")["status"]) == ["FAILED", "FINISHED"]
    assert find_rows(store, "sweep")[0]["status"] == "FAILED"


@pytest.mark.parametrize(
    "axis", ["data: [starter, absent]", "continue_from: [none, absent]", "method: [vader, absent:x]"]
)
def test_bad_input_in_any_cell_is_refused_before_any_work(run_cmsm, store, axis):
    Path("mine.yaml").write_text(axis)
    assert "absent" in run_cmsm("sweep", "mine.yaml", code=1).stderr
    assert not find_rows(store)


@pytest.mark.parametrize("jobs", [1, pytest.param(2, marks=pytest.mark.ci)])
def test_a_killed_sweep_resumes_to_the_table_of_an_unbroken_one(jobs, run_cmsm, new_store, kill_cmsm):
    Path("mine.yaml").write_text("{m: [2, 3, 4], max_iter: 3, folds: 8}")
    new_store(Path("unbroken").absolute())
    unbroken = run_cmsm("sweep", "mine.yaml", "--jobs", 1, "--json")
    expected = read_results(open_store(), cv_runs(open_store(), "mine"), "predictions")

    new_store(Path("broken").absolute())
    kill_cmsm("cmsm.tracking.runs.Run.end", 12, "sweep", "mine.yaml", "--jobs", jobs)  # a fold is half logged
    store = open_store()
    finished = set(pd.DataFrame(find_rows(store, "fold", status="FINISHED"))["run_id"])
    assert 10 <= len(finished) < 24 and cv_runs(store, "mine").attrs["missing"]
    assert find_rows(store, "sweep")[0]["status"] == "KILLED"

    resumed = run_cmsm("sweep", "mine.yaml", "--jobs", jobs, "--json")
    pd.testing.assert_frame_equal(table(resumed), table(unbroken), check_exact=True)
    predictions = read_results(store, cv_runs(store, "mine"), "predictions")
    pd.testing.assert_frame_equal(*(frame.drop(columns="cv_run_id") for frame in (predictions, expected)))
    runs = pd.DataFrame(find_rows(store))
    assert runs["kind"].value_counts().to_dict() == {"fold": 24, "cv": 3, "sweep": 1}
    assert set(runs["status"]) == {"FINISHED"} and finished < set(runs["run_id"])
    assert resumed["folds_reused"] == len(finished)


def test_a_sweep_on_classes_ends_even_if_the_ready_model_has_seen_every_test_row(run_cmsm, store):
    sides = {"positive": "good great happy lovely nice superb", "negative": "bad awful sad terrible poor nasty"}
    rows = [f"{word},{side}" for side, words in sides.items() for word in words.split()]
    Path("words.csv").write_text("\n".join(["text,label", *rows]))
    Path("mine.yaml").write_text("{data: words.csv, folds: 3, m: [4, 8]}")
    printed = run_cmsm("sweep", "mine.yaml", "--jobs", 1, "--json")
    assert [cell["test_f1"] for cell in printed["cells"]] == [None, None]
    assert "no test rows that it had not seen" in printed["findings"][0]
