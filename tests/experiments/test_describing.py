import json
import shlex
from dataclasses import asdict, replace
from pathlib import Path

import pytest

from cmsm.cli.cv import cv
from cmsm.cli.options import data_settings, model_settings
from cmsm.config import DataSettings, Settings
from cmsm.experiments.describing import NAME_WIDTH, cv_command, mark_tags, run_label, run_name
from cmsm.experiments.fold import FoldResult
from cmsm.experiments.inputs import load_inputs
from cmsm.experiments.results import stored_settings
from cmsm.experiments.summaries import agreed_settings, outside_resources, summary_notes


def test_names_differ_within_the_width_that_the_ui_shows():
    data, long = DataSettings(), Settings.for_method(method="gradual-identity", learning_rate=0.00123, penalty=0.5)
    inputs = load_inputs(data)
    runs = [(data, long), (data, replace(long, max_iter=7)), (replace(data, fold=1), long), (data, Settings())]
    names = [run_name(inputs, *run, first=kind) for run in runs for kind in ("", "cv")]
    assert len({name[:NAME_WIDTH] for name in names}) == 8
    assert f"adaptive m={Settings.m} starter" in names


def test_a_label_has_only_what_its_method_reads():
    assert run_label(asdict(Settings(method="mine:model", m=3, seed=2))) == "mine:model seed=2"
    assert run_label(asdict(Settings.for_method(method="gradual")), ["in/a.csv"]) == "gradual m=200 also=a.csv"


def test_a_mark_replaces_the_one_before():
    marked = mark_tags("[diverged] cv m=2", "best")["mlflow.runName"]
    assert (marked, mark_tags(marked, None)["mlflow.runName"]) == ("[best] cv m=2", "cv m=2")


@pytest.mark.parametrize("method", ["gradual", "my own.yaml", "mine:model"])
def test_the_command_of_a_stored_cross_validation_asks_for_the_same(method):
    Path("my own.yaml").write_text("m: 5")
    data = DataSettings("it's here.csv", folds=4, labels=("low", "so so", "high"), group_column="shop")
    settings = Settings.for_method(method=method, m=Settings.m, rescale=False)
    asked = json.dumps({"data": asdict(data), "settings": asdict(settings), "run": {"keep_models": True}})
    given = cv.make_context("cv", shlex.split(cv_command({"asked": asked, "repeats": 2}))[2:]).params
    assert (data_settings(given), model_settings(given)) == (data, settings)
    assert (given["repeats"], given["keep_models"]) == ("2", True)


def test_settings_of_the_first_release_start_from_no_model():
    assert stored_settings({"data": {}, "settings": {"continue_from": None, "gone": 1}})[1].continue_from == "none"


def test_folds_that_start_differently_are_summarised_as_such():
    def fold(start, note, outside):
        return FoldResult({"continue_from": start, "penalty": 0.1}, {"outside_resources": outside}, {"start": note})

    ready = [fold("english", f"From english, by {gain}.", "lexicon,continue_from=english") for gain in (0.1, 2e-05)]
    folds = [fold("none", "From nothing.", "lexicon"), *ready]
    asked = {"continue_from": "auto", "penalty": None}
    assert agreed_settings(folds, asked) == {"continue_from": "auto", "penalty": 0.1}
    assert agreed_settings(ready, asked)["continue_from"] == "english"
    assert outside_resources(folds) == "lexicon,continue_from=english"
    assert summary_notes(folds) == {"start": "In 1 of 3 folds: From nothing. In 2 of 3 folds: From english, by 0.1."}
