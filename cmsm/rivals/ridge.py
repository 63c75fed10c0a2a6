"""Ridge regression on counts of words, and on tf-idf weights of words and pairs."""

from collections.abc import Callable
from itertools import product
from typing import Any

from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import Ridge

from cmsm.config import Settings
from cmsm.data.dataset import Dataset
from cmsm.rivals.counts import Counter
from cmsm.rivals.selection import Judge
from cmsm.rivals.table import FittedRival

PENALTIES = (1000, 300, 100, 30, 10, 3, 1, 0.3, 0.1, 0.03, 0.01)


def fit_bow_ridge(settings: Settings, training: Dataset, validation: Dataset) -> FittedRival:
    count = Counter(training.tokens)
    return _search(lambda rows: count(rows.tokens), training, Judge(training, validation))


def fit_tfidf_ridge(settings: Settings, training: Dataset, validation: Dataset) -> FittedRival:
    judge = Judge(training, validation)

    def fit(pairs: bool, norm: str | None) -> FittedRival:
        count = Counter(training.tokens, pairs)
        weights = TfidfTransformer(sublinear_tf=True, norm=norm).fit(count(training.tokens))
        # With a mean weight of one, the same penalties suit rows that are not normalised.
        weights.idf_ = weights.idf_ / weights.idf_.mean()
        return _search(
            lambda rows: weights.transform(count(rows.tokens)), training, judge, pairs=pairs, normalised=bool(norm)
        )

    return judge.best(fit(pairs, norm) for pairs, norm in product((False, True), ("l2", None)))


def _search(features: Callable[[Dataset], Any], training: Dataset, judge: Judge, **chosen: Any) -> FittedRival:
    inputs = features(training)

    def fit(penalty: float) -> FittedRival:
        ridge = Ridge(penalty, solver="sparse_cg").fit(inputs, training.scores)
        return FittedRival(lambda rows: ridge.predict(features(rows)), {**chosen, "penalty": penalty})

    return judge.follow(fit, PENALTIES)
