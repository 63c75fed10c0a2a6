import math
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from cmsm.errors import CmsmError
from cmsm.experiments.metrics import measure


@given(st.lists(st.tuples(st.integers(-3, 3), st.integers(-40, 40)), min_size=2, max_size=80))
def test_correlations_match_scipy(pairs):
    labels, predicted = np.array(pairs, float).T
    measures = measure(labels, predicted)
    for name, peer in {"pearson": stats.pearsonr, "spearman": stats.spearmanr, "kendall": stats.kendalltau}.items():
        with warnings.catch_warnings(action="ignore"):
            assert measures[name] == pytest.approx(peer(labels, predicted)[0], abs=1e-9, nan_ok=True)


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
