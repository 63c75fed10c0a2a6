import numpy as np
import pandas as pd
import pytest

from cmsm.data.labels import check_labels, read_labels
from cmsm.errors import CmsmError

RANDOM = np.random.default_rng(0)
STARS = RANDOM.choice([1, 2, 3, 4, 5], 3000, p=[0.06, 0.09, 0.15, 0.3, 0.4])


@pytest.mark.parametrize(
    ("labels", "order", "scores", "names"),
    [
        (["Positive", "negative", "positive ", "Positive"], None, [1, 0, 1, 1], ("negative", "Positive")),
        (["very_positive", "NEU", "very negative"], None, [2, 1, 0], ("very negative", "NEU", "very_positive")),
        (np.array([True, False]), None, [1, 0], (False, True)),
        (pd.Series(["yes", "no"], dtype="category"), None, [1, 0], ("no", "yes")),
        (["mid", "HIGH", "low"], ["low", "mid", "high", "top"], [1, 2, 0], ("low", "mid", "HIGH")),
        (np.array([7, 30, 2]), [30, 7, 2], [1, 0, 2], (30, 7, 2)),
        (["4 stars", "1 star", "2.5 Stars"], None, [4, 1, 2.5], None),
        (["4/5", "1 / 5", "3.0 out of 5 stars"], None, [4, 1, 3], None),
        (["80%", "5 %"], None, [80, 5], None),
        (["1,200.5", "1 200,5", "1.200.000", "４．５"], None, [1200.5, 1200.5, 1_200_000, 4.5], None),
        ([[1], [2.5]], None, [1, 2.5], None),
    ],
)
def test_labels_become_scores_and_names(labels, order, scores, names):
    read = read_labels(labels, order)
    assert (read[0].tolist(), read[1]) == (scores, names)


@pytest.mark.parametrize(
    ("labels", "order", "message"),
    [
        (["low", "high"], None, r"no known order: high, low.*labels=\['high', 'low'\]"),
        (["positive", "mixed", "negative"], None, "Item 1 of y holds 'mixed'.*negative, mixed, positive"),
        (["low", "hgih"], ["low", "high"], "Item 1 of y holds 'hgih', which is not among low, high"),
        (["pos", None, "neg"], None, "Item 1 of y holds 'None'"),
        (np.array([1, np.nan]), None, "Item 1 of y holds 'nan'"),
        (["4/5", "3/5", "8/10"], None, "Item 2 of y holds '8/10'"),
        (np.ones((150, 2)), None, r"shape \(150, 2\)"),
        ({1, 2}, None, "one column"),
    ],
)
def test_unreadable_labels_say_why(labels, order, message):
    with pytest.raises(CmsmError, match=message):
        read_labels(labels, order)


@pytest.mark.parametrize(
    ("usual", "odd"),
    [
        *((STARS, odd) for odd in ([999], [55], [-1], [9], [0] * 90, [99] * 400, [0, 0, -999, 55, 44])),
        (STARS / 2 + 2.5, [45]),
        (STARS > 4, [99]),
        (RANDOM.uniform(-1, 1, 500), [55]),
        (RANDOM.integers(0, 101, 3000), [999, -1]),
    ],
)
def test_odd_labels_are_refused_dropped_or_kept(usual, odd):
    scores = np.concatenate([usual, odd]).astype(float)
    with pytest.raises(CmsmError, match=rf"Item {len(usual)} holds {odd[0]},.*odd_labels='drop'"):
        check_labels(scores)
    assert np.array_equal(scores[check_labels(scores, "drop")], usual)
    assert check_labels(scores, "keep").all()


@pytest.mark.parametrize(
    "scores",
    [
        STARS - 1,
        STARS - 3,
        RANDOM.binomial(10, 0.6, 3000),
        np.append(RANDOM.integers(1, 11, 3000), [0] * 60),
        RANDOM.integers(0, 6, 3000),
        RANDOM.random(3000) < 0.05,
        RANDOM.choice([-1, 0, 1], 3000, p=[0.02, 0.7, 0.28]),
        RANDOM.choice([1, 2, 3, 4, 7, 8, 9, 10], 3000, p=[0.01] * 4 + [0.24] * 4),
        RANDOM.choice([1, 4, 5], 3000, p=[0.02, 0.08, 0.9]),
        RANDOM.poisson(0.3, 3000),
        *(RANDOM.lognormal(0, spread, 2000) for spread in (0.5, 1, 2, 3)),
        *(RANDOM.standard_t(freedom, 2000) for freedom in (1, 2, 3)),
        np.array([]),
    ],
)
def test_honest_labels_pass(scores):
    assert check_labels(scores.astype(float)).all()
