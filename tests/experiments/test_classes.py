"""Word labels and the columns that divide or weigh rows, through each command."""

from itertools import product
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import f1_score

import cmsm
from cmsm.experiments.results import cv_runs, read_results
from cmsm.tracking.queries import fetched, find_rows

QUICK = ("--data", "calls.csv", "--labels", "cross,calm", "--m", 4, "--max-iter", 5, "--folds", 3)


@pytest.fixture(autouse=True)
def calls(own_folder):
    moods = {"rude": "cross", "fine": "calm", "kind": "calm", "quick": "calm", "clear": "calm"}
    rows = [
        {"text": f"the {who} was {mood} on day{day}", "label": moods[mood], "agent": who, "day": day, "share": 1 + day}
        for day, who, mood in product(range(6), ["clerk", "boss", "driver", "cook", "porter", "nurse"], moods)
    ]
    frame = pd.DataFrame(rows)
    frame.to_csv("calls.csv", index=False)
    return frame


def test_a_run_answers_in_the_users_labels(run_cmsm, store):
    printed = run_cmsm("train", *QUICK, "--json")
    with fetched(store, printed["run_id"], "") as folder:
        predictions, confusion = (pd.read_csv(folder / f"{name}.csv") for name in ("predictions", "confusion"))
        assert (folder / "confusion.png").exists()
    assert list(predictions["predicted"]) == list(cmsm.load(printed["model"]).classify(predictions["text"]))
    assert printed["test_f1"] == pytest.approx(
        f1_score(predictions["label"], predictions["predicted"], average="macro")
    )
    assert printed["test_majority_accuracy"] == pytest.approx((predictions["label"] == "calm").mean())
    assert {"test_auc", "test_precision_cross", "test_recall_calm", "validation_f1"} <= printed.keys()
    assert confusion.set_index("label").sum(axis=1).to_dict() == predictions["label"].value_counts().to_dict()


def test_the_majority_wins_no_sweep_and_no_search(run_cmsm, store):
    Path("both.yaml").write_text("method: [constant, adaptive]")
    swept = run_cmsm("sweep", "both.yaml", *QUICK, "--jobs", 1, "--json")
    assert [cell["best"] for cell in swept["cells"]] == [False, True] and "macro-F1" in swept["findings"][0]
    shown = run_cmsm("cv", *QUICK, "--jobs", 1).stdout
    assert shown.count("Class ") == 2 and "Accuracy of the majority" in shown
    tuned = run_cmsm("tune", *QUICK, "--trials", 4, "--jobs", 1, "--json")
    assert tuned["validation_f1"] == max(row.get("validation_f1", 0) for row in find_rows(store, "trial"))
    for kind in ("sweep", "cv", "tune"):
        assert {"test_mae", "test_f1", "validation_f1", "method", "data_name"} <= find_rows(store, kind)[0].keys()


def test_groups_times_and_weights_make_other_folds(run_cmsm, store, calls):
    columns = [(), ("--group-column", "agent"), ("--time-column", "day"), ("--weight-column", "share")]
    for column in columns:
        assert run_cmsm("cv", *QUICK, *column, "--method", "constant", "--jobs", 1, "--json")["folds_reused"] == 0
    runs = cv_runs(store)[::-1]
    assert runs["data_digest"].nunique() == 4 and "group_column=agent" in runs["name"].iloc[1]
    tables = (read_results(store, runs[at : at + 1], "predictions") for at in (1, 2))
    grouped, timed = (table.join(calls[["agent", "day"]], "row") for table in tables)
    assert set(grouped.groupby("agent")["fold"].nunique()) == {1}
    assert timed["day"].min() > 0


@pytest.mark.parametrize("column", ["group", "time"])
def test_a_search_keeps_groups_apart_and_tests_on_the_future(calls, column):
    from cmsm.search.plan import new_plan

    chosen = {"data": "calls.csv", "labels": "cross,calm", "folds": 3}
    data = new_plan(chosen | {f"{column}_column": "agent" if column == "group" else "day"}, "default")[1]
    for fold in (*data.folds, data.final_fold):
        train, test = calls.iloc[fold.train], calls.iloc[fold.test]
        assert (
            set(train["agent"]).isdisjoint(test["agent"])
            if column == "group"
            else train["day"].max() < test["day"].min()
        )


def test_rows_marked_test_never_train_even_in_a_final_fit(run_cmsm, tracking_uri, calls):
    calls.assign(split=calls["day"].map(lambda day: "test" if day == 5 else "train")).to_csv("calls.csv", index=False)
    assert run_cmsm("train", *QUICK, "--final-fit", "--out", "final.cmsm", "--json")["test_rows"] == 30
    assert "day5" not in cmsm.load("final.cmsm").words and "day4" in cmsm.load("final.cmsm").words
