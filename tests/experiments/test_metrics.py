import math
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as peer

from cmsm.data.dataset import Dataset
from cmsm.errors import CmsmError
from cmsm.experiments.metrics import (
    Predictions,
    calibration_error,
    class_keys,
    confusion_matrix,
    criterion_for,
    criterion_of_runs,
    mean_error,
    measure,
    measure_test,
    measure_validation,
)


@given(st.lists(st.tuples(st.integers(-3, 3), st.integers(-40, 40)), min_size=2, max_size=80))
def test_correlations_match_scipy(pairs):
    labels, predicted = np.array(pairs, float).T
    measures = measure(labels, predicted)
    for name, theirs in {"pearson": stats.pearsonr, "spearman": stats.spearmanr, "kendall": stats.kendalltau}.items():
        with warnings.catch_warnings(action="ignore"):
            assert measures[name] == pytest.approx(theirs(labels, predicted)[0], abs=1e-9, nan_ok=True)


def test_graded_labels_are_also_measured_at_the_nearest_level():
    measures = measure([1, 2, 5, 5], [1.4, 2.6, 9, 4.6], levels=[1, 2, 3, 4, 5])
    assert (measures["mae"], measures["mae_rounded"], measures["accuracy"]) == pytest.approx((1.35, 0.25, 0.75))


def test_tiny_predictions_still_correlate():
    assert measure([1, 2, 3], [1e-200, 2e-200, 3e-200])["pearson"] == pytest.approx(1)


def test_no_rows_measure_nothing():
    assert all(map(math.isnan, measure([], [], levels=[0, 1]).values()))


def test_predictions_must_be_finite():
    with pytest.raises(CmsmError, match="not finite"):
        measure([1, 2], [1, math.inf])


@pytest.mark.parametrize("count", [2, 4])
def test_class_measures_match_scikit_learn(count):
    random, levels = np.random.default_rng(0), np.arange(count) - 1.0
    chances = random.dirichlet(np.ones(count), 300)
    labels, classes = np.array([random.choice(levels, p=row) for row in chances]), levels[chances.argmax(axis=1)]
    measures = measure_test(labels, Predictions(chances @ levels, classes, chances, levels), levels, None, labels)
    precision, recall, f1, _ = peer.precision_recall_fscore_support(labels, classes, average=None)
    assert measures["f1"] == pytest.approx(f1.mean())
    assert [measures[f"precision_{level:g}"] for level in levels] == pytest.approx(precision)
    assert [measures[f"recall_{level:g}"] for level in levels] == pytest.approx(recall)
    assert measures["majority_accuracy"] == max(np.mean(labels == level) for level in levels)
    assert measures.get("auc") == (peer.roc_auc_score(labels, chances[:, 1]) if count == 2 else None)
    np.testing.assert_array_equal(confusion_matrix(labels, classes, levels), peer.confusion_matrix(labels, classes))


def test_calibration_error_is_the_mean_gap_between_confidence_and_accuracy():
    chances = np.array([[0.95, 0.05]] * 4 + [[0.25, 0.75]] * 4)
    labels = np.array([0, 0, 1, 1, 1, 1, 1, 0])
    assert calibration_error(labels, chances, np.array([0, 1])) == pytest.approx((0.45 + 0) / 2)


def test_any_label_makes_a_name_that_mlflow_takes():
    assert class_keys(np.arange(3), ["très bien", "a/b", True]) == ["très_bien", "a_b", "True"]
    assert class_keys(np.arange(2), ["👎", "👍"]) == ["__0", "__1"]


@pytest.mark.parametrize(("rare", "name"), [([1] * 10, "f1"), (np.linspace(0.5, 1, 10), "rmse")])
def test_a_constant_that_has_the_least_mae_does_not_win(rare, name):
    rows = Dataset("lopsided", ["text"] * 100, [*[0] * 90, *rare])
    useful, constant = Predictions(0.15 + 0.8 * rows.scores), Predictions(np.zeros(100))
    assert mean_error(rows.scores, constant.scores) < mean_error(rows.scores, useful.scores)
    criterion = criterion_for(rows)
    runs = [measure_validation(rows.scores, each, rows) for each in (useful, constant)]
    assert criterion.name == name and criterion_of_runs(runs) == criterion
    assert criterion.sign * runs[0][criterion.key] < criterion.sign * runs[1][criterion.key]
    assert criterion_of_runs([*runs, {"validation_mae": 0.1}]).name == "mae"


def test_evenly_spread_scores_are_chosen_by_mae():
    assert criterion_for(Dataset("stars", ["text"] * 10, [1, 2, 3, 4, 5] * 2)).name == "mae"
