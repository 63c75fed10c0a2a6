import sys
from pathlib import Path

import numpy as np
import pytest

from cmsm.config import Settings
from cmsm.data.dataset import Dataset
from cmsm.errors import CmsmError
from cmsm.rivals.table import fit_rival, rival_named

SOURCE = """
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

ridge = make_pipeline(CountVectorizer(), Ridge(0.01))
forest = make_pipeline(CountVectorizer(), RandomForestRegressor(3))
margins = make_pipeline(CountVectorizer(), LinearSVC())
number = 5

def logistic():
    return make_pipeline(CountVectorizer(), LogisticRegression(alpha=0.01))

class Lookup:
    def fit(self, texts, scores):
        self.scores = dict(zip(texts, scores))
    def predict(self, texts):
        return [self.scores[text] for text in texts]

class Short(Lookup):
    def predict(self, texts):
        return [0]
"""
ROWS = Dataset("stars", ["awful", "okay", "superb"] * 4, [1, 3, 5] * 4)


@pytest.fixture(autouse=True)
def module(own_folder, monkeypatch):
    Path("mine.py").write_text(SOURCE)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    sys.modules.pop("mine", None)


def fitted(method, rows=ROWS, **settings):
    return fit_rival(Settings.for_method(method=method, **settings), rows)


@pytest.mark.parametrize("name", ["ridge", "margins", "logistic", "Lookup"])
def test_an_instance_a_function_or_a_class_is_fitted_on_texts(name):
    assert fitted(f"mine:{name}").predict(ROWS) == pytest.approx(ROWS.scores, abs=0.1)


def test_a_classifier_gives_probabilities_of_the_labels():
    rival = fitted("mine:logistic")
    assert rival.levels[rival.probabilities(ROWS).argmax(axis=1)].tolist() == ROWS.scores.tolist()
    with pytest.raises(CmsmError, match="is a classifier"):
        fitted("mine:logistic", Dataset("fine", ROWS.texts, np.sqrt(np.arange(12))))


def test_a_margin_ranks_two_classes_and_keeps_their_sides():
    rival = fitted("mine:margins", Dataset("two", ["awful", "superb"] * 4, [1, 5] * 4))
    scores = rival.predict(Dataset("new", ["awful awful", "awful", "superb", "superb superb"], [1, 1, 5, 5]))
    assert 1 < scores[0] < scores[1] < 3 < scores[2] < scores[3] < 5


def test_each_fit_has_its_own_copy_and_the_runs_seed():
    noisy = Dataset("noisy", ROWS.texts, np.arange(12) % 5)
    first, again, other = (fitted("mine:forest", noisy, seed=seed) for seed in (1, 1, 2))
    assert first.predict(ROWS).tolist() == again.predict(ROWS).tolist() != other.predict(ROWS).tolist()


def test_weights_reach_the_last_step():
    rows = Dataset("weighed", ["same", "same"], [0, 4], weights=np.array([3.0, 1.0]))
    assert fitted("mine:ridge", rows).predict(rows) == pytest.approx([1, 1])


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ("absent:ridge", "no module 'absent'"),
        ("mine:rigde", "Did you mean 'ridge'"),
        ("mine:number", "has no `fit`"),
        ("mine.py:ridge", "must be a module and a name"),
        ("mine:", "must be a module and a name"),
        ("needy:model", r"needy.py, line 1\): ModuleNotFoundError: No module named 'not_installed'"),
    ],
)
def test_a_bad_name_is_explained_before_any_fit(method, message):
    Path("needy.py").write_text("import not_installed\n")
    with pytest.raises(CmsmError, match=message):
        rival_named(method).source_digest()


def test_faults_of_the_estimator_name_it():
    with pytest.raises(CmsmError, match="each of the 12 texts"):
        fitted("mine:Short").predict(ROWS)
    with pytest.raises(CmsmError, match=r"mine:Lookup failed in predict \(.*mine.py, line \d+\): KeyError"):
        fitted("mine:Lookup").predict(Dataset("new", ["new"], [0]))


def test_only_a_module_and_a_name_is_the_users_own():
    assert [bool(rival_named(method)) for method in ("a:b", "vader", "adaptive", r"C:\my.yaml", None)] == [
        1,
        1,
        0,
        0,
        0,
    ]


def test_it_runs_on_workers_and_an_edit_means_new_folds(tracking_uri, run_cmsm):
    command = "cv", "--method", "mine:ridge", "--folds", 3, "--json"
    first = run_cmsm(*command, "--jobs", 2)
    assert first["test_mae"] < first["test_constant_mae"]
    assert run_cmsm(*command, "--jobs", 1)["folds_reused"] == 3
    Path("mine.py").write_text(SOURCE + "# edited\n")
    assert run_cmsm(*command, "--jobs", 1)["folds_reused"] == 0
