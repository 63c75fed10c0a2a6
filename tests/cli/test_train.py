import signal
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cmsm
from cmsm.config import DataSettings
from cmsm.data.sources import load_dataset
from cmsm.experiments import train
from cmsm.text.tokens import tokenise
from cmsm.tracking.queries import fetched, find_rows

QUICK = ("train", "--m", 4, "--max-iter", 3)


def test_a_run_holds_settings_curves_metrics_and_artifacts(run_cmsm, store):
    printed = run_cmsm(*QUICK, "--method", "gradual", "--fold", 2, "--out", "new/m.cmsm", "--json")
    run = store.client.get_run(printed["run_id"])
    assert run.info.status == "FINISHED" and run.info.run_name.endswith("gradual m=4 max_iter=3 fold=2 starter")
    assert f"test MAE {printed['test_mae']:.3f}" in run.data.tags["mlflow.note.content"]
    assert {"m": "4", "split": "phrases", "learning_rate": "0.1"}.items() <= run.data.params.items()
    assert run.inputs.dataset_inputs[0].dataset.digest == printed["data_digest"]
    assert {"test_spearman", "test_kendall", "test_constant_mae", "wall_seconds"} <= set(run.data.metrics)
    for stage in ("short", "full"):
        losses = sorted(
            store.client.get_metric_history(run.info.run_id, f"{stage}/validation_loss"), key=lambda p: p.step
        )
        assert [point.step for point in losses] == [0, 1, 2, 3]
        assert np.argmin([point.value for point in losses]) == run.data.metrics[f"iterations_{stage}"]
    with fetched(store, run.info.run_id, "") as folder:
        assert {path.name for path in folder.iterdir()} == {"loss.png", "matrices", "predictions.csv", "settings.yaml"}
        predictions = pd.read_csv(folder / "predictions.csv", keep_default_na=False)
        again = run_cmsm("train", "--config", folder / "settings.yaml", "--json")
    assert again["test_mae"] == printed["test_mae"]
    assert (predictions["label"] - predictions["predicted"]).abs().mean() == pytest.approx(printed["test_mae"])
    for source in ("new/m.cmsm", f"runs:/{run.info.run_id}"):
        assert cmsm.load(source).score(predictions["text"]) == pytest.approx(predictions["predicted"])


def test_the_summary_of_a_demo_that_diverges(run_cmsm, store):
    result = run_cmsm(*QUICK, "--method", "gradual", "--learning-rate", 1e6)
    assert "Pearson r" in result.stdout and "not good" in result.stdout
    for words in ("demo", "-P m=200 -P data=scl-opp -P method=gradual", "cmsm ui", "diverged", "learning_rate"):
        assert words in result.stderr
    assert "diverged" in find_rows(store)[0] and find_rows(store)[0]["name"].startswith("[diverged] ")


def test_json_says_that_a_run_diverged(run_cmsm):
    answer = run_cmsm(*QUICK, "--method", "gradual", "--learning-rate", 1e6, "--json")
    assert "learning_rate" in answer["diverged"] and answer["notes"]["diverged"] == answer["diverged"]


def test_a_final_fit_that_diverges_says_so(run_cmsm, store, monkeypatch):
    def refit(fitted, *rows, real=train.refit):
        return real(replace(fitted, settings=replace(fitted.settings, learning_rate=1e6)), *rows)

    monkeypatch.setattr(train, "refit", refit)
    result = run_cmsm(*QUICK, "--method", "gradual-identity", "--learning-rate", 0.001, "--final-fit")
    assert "Warning: In the final fit" in result.stderr
    assert find_rows(store)[0]["mark"] == "diverged"


@pytest.mark.parametrize("flag", ["--score-column", "--data"])
def test_two_columns_or_files_are_refused(run_cmsm, flag):
    assert f"{flag} is given twice: a and b" in run_cmsm("train", flag, "a", flag, "b", code=2).stderr


def test_arguments_as_mlflow_run_passes_them(run_cmsm, tracking_uri, tmp_path):
    caller = tmp_path / "caller"
    caller.mkdir()
    rows = [f"{'=' * (n % 2)}w{n % 7} v{n % 11},{n % 5 + 1}" for n in range(77)]
    (caller / "stars.csv").write_text("\n".join(["text,score", *rows]))
    (caller / "tuned.yaml").write_text("m: 3\nmax-iter: 1\nseed: 5")
    given = "--file stars.csv --config tuned.yaml --m 2 --stems False --word_scores true --final_fit false --json"
    printed = run_cmsm("--folder", caller, "train", *given.split(), "true")
    used = {"m": 2, "seed": 5, "stems": False, "word_scores": True, "final_fit": False}
    assert used.items() <= printed["settings"].items()
    assert {"test_mae_rounded", "test_accuracy"} <= set(printed)
    assert ",=" not in next(tmp_path.rglob("predictions.csv")).read_text()


def test_a_final_fit_learns_all_rows_and_reports_the_metrics_from_before(run_cmsm, tracking_uri):
    plain = run_cmsm(*QUICK, "--out", "fold.cmsm", "--json")
    final = run_cmsm(*QUICK, "--out", "all.cmsm", "--final-fit", "--json")
    assert (final["test_mae"], final["test_pearson"]) == (plain["test_mae"], plain["test_pearson"])
    keys = load_dataset(DataSettings()).tokens.keys()
    assert cmsm.load("all.cmsm").seen(keys)[0].all() and not cmsm.load("fold.cmsm").seen(keys)[0].all()
    continued = run_cmsm(*QUICK, "--continue-from", "all.cmsm", "--json")
    assert (continued["test_mae"], continued["test_rows"], continued["validation_rows"]) == (None, 0, 0)


def test_a_final_fit_leaves_out_marked_test_rows_with_their_copies_and_groups(run_cmsm, tracking_uri):
    rows = [
        (f"w{n % 7} v{n % 11}", n % 5 + 1, "train" if n < 50 else "dev" if n < 60 else "test", n) for n in range(70)
    ]
    rows += [(rows[60][0], 1, "train", 70), ("of a test shop", 1, "train", 61), ("of a dev shop", 1, "train", 50)]
    pd.DataFrame(rows, columns=["text", "score", "split", "shop"]).to_csv("own.csv", index=False)
    pd.read_csv("own.csv", usecols=["text", "score"]).to_csv("copy.csv", index=False)
    given = "--data own.csv --also copy.csv --group-column shop --final-fit --out all.cmsm"
    run_cmsm(*QUICK, *given.split())
    trained = cmsm.load("all.cmsm").seen(tokenise([row[0] for row in rows]).keys())[0]
    assert np.flatnonzero(trained).tolist() == [*range(60), 72]


def test_the_model_file_is_written_even_if_the_store_then_fails(run_cmsm, tracking_uri, tmp_path):
    (tmp_path / "mlruns").write_text("in the way of the artifacts")
    run_cmsm(*QUICK, "--out", "kept.cmsm", code=1)
    assert cmsm.load("kept.cmsm").m == 4


def test_a_run_that_learns_nothing_says_so(run_cmsm, tracking_uri):
    Path("few.csv").write_text("text,score\ngood,1\nbad,-1\nfine,0.5")
    assert "the start was kept" in run_cmsm(*QUICK, "--data", "few.csv", "--folds", 3, "--method", "gradual").stderr


def test_a_fits_notes_are_printed_and_tagged(run_cmsm, store):
    message = run_cmsm(*QUICK, "--method", "random-init", "--learning-rate", 1e-9).stderr
    assert f"Warning: {find_rows(store)[0]['no_better_than_constant']}" in message


def test_a_rival_is_a_run_without_a_model(run_cmsm, store):
    printed = run_cmsm("train", "--method", "constant", "--m", 7, "--json")
    assert printed["model"] is None and printed["test_pearson"] is None and "m" not in find_rows(store)[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--out .", "is a folder"),
        ("--out mine.csv/model.cmsm", "not a folder"),
        ("--data mine.csv --out mine.csv", "overwrite the data"),
        ("--lexicon mine.csv --out mine.csv", "overwrite the data"),
        ("--out mlflow.db", "overwrite the tracking store"),
        ("--out models/", "is a folder"),
        ("--method constant --out x", "no model file"),
        ("--method absent:model", "no module 'absent'"),
        ("--fold 10", "fold must be at most 9"),
    ],
)
def test_refusals_come_before_any_run(run_cmsm, store, arguments, message):
    Path("mine.csv").write_text("good,1")
    assert message in run_cmsm("train", *arguments.split(), code=1).stderr
    assert not find_rows(store)


@pytest.mark.ci
def test_curves_appear_during_a_run_and_kill_ends_it_as_killed(store, start_cmsm, wait_until):
    process = start_cmsm("train", "--max-iter", 1_000_000, "--patience", 0)
    wait_until(lambda: any("full/validation_loss" in row for row in find_rows(store, status="RUNNING")), process)
    process.send_signal(signal.SIGTERM)
    assert process.wait() == 130
    assert find_rows(store)[0]["status"] == "KILLED"
    assert "Traceback" not in Path("service.log").read_text()
