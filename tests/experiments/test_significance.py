import numpy as np
import pytest
from scipy import stats

from cmsm.experiments.significance import corrected_t_test, jackknife

DIFFERENCES = np.array([0.02, -0.01, 0.03, 0.015, 0.0, 0.025, -0.005, 0.01, 0.02, 0.005])


def test_without_overlap_it_is_the_plain_paired_test():
    plain, ours = stats.ttest_1samp(DIFFERENCES, 0), corrected_t_test(DIFFERENCES, 0)
    assert ours.p == pytest.approx(plain.pvalue)
    assert (ours.mean - ours.margin, ours.mean + ours.margin) == pytest.approx(tuple(plain.confidence_interval()))


def test_overlap_widens_the_interval_as_nadeau_and_bengio_give_it():
    ratio = corrected_t_test(DIFFERENCES, 1 / 8).margin / corrected_t_test(DIFFERENCES, 0).margin
    assert ratio == pytest.approx(np.sqrt(1 + 10 / 8))


def test_repeating_the_same_folds_brings_no_certainty():
    repeated = np.tile(DIFFERENCES, 100)
    assert corrected_t_test(repeated, 0).p < 1e-50
    assert corrected_t_test(repeated, 1 / 8).p > 0.01


def test_equal_runs_do_not_differ_and_one_pair_proves_nothing():
    assert corrected_t_test(np.zeros(10), 1 / 8).p == 1
    assert np.isnan(corrected_t_test(np.array([0.1]), 1 / 8).p)
    assert corrected_t_test(np.empty(0), 1 / 8).pairs == 0


def test_the_jackknife_of_a_mean_is_the_plain_paired_test():
    plain = stats.ttest_1samp(DIFFERENCES, 0)
    ours = jackknife(lambda kept: DIFFERENCES[kept].mean(), np.arange(10), 20, 0.01)
    assert (ours.p, ours.mean + ours.margin) == pytest.approx((plain.pvalue, plain.confidence_interval(0.99).high))
