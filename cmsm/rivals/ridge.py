"""Ridge regression on counts of words."""

from collections.abc import Callable
from typing import Any

from sklearn.linear_model import Ridge

from cmsm.config import Settings
from cmsm.data.dataset import Dataset
from cmsm.rivals.counts import WordCounter
from cmsm.rivals.selection import Judge
from cmsm.rivals.table import FittedRival

PENALTIES = (1000, 300, 100, 30, 10, 3, 1, 0.3, 0.1, 0.03, 0.01)


def fit_bow_ridge(settings: Settings, training: Dataset, validation: Dataset) -> FittedRival:
    count = WordCounter(training.tokens)
    return search_ridge(lambda rows: count(rows.tokens), training, Judge(training, validation))


def search_ridge(features: Callable[[Dataset], Any], training: Dataset, judge: Judge) -> FittedRival:
    inputs = features(training)

    def fit(penalty: float) -> FittedRival:
        ridge = Ridge(penalty, solver="sparse_cg").fit(inputs, training.scores, training.weights)
        return FittedRival(lambda rows: ridge.predict(features(rows)), {"penalty": penalty})

    return judge.follow(fit, PENALTIES)
