"""Ridge and logistic regression on tf-idf weights of word and character n-grams."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV

from cmsm.config import Settings
from cmsm.data.dataset import Dataset
from cmsm.rivals.constant import fit_constant
from cmsm.rivals.ordinal import Grades
from cmsm.rivals.ridge import PENALTIES, search_ridge
from cmsm.rivals.selection import Judge
from cmsm.rivals.table import FittedRival

MOST_ROWS_TO_LEAVE_OUT = 3000  # exact leave-one-out errors take time cubic in the rows
FEWEST_ROWS_TO_SEARCH_ON = 200  # fewer validation rows choose worse than the default does
LOGISTIC_PENALTY = 0.1
LOGISTIC_PENALTIES = (1, 0.3, 0.1, 0.03, 0.01)
_BINS = 10


def tfidf_features(training: Dataset) -> Callable[[Dataset], sparse.csr_matrix]:
    """Words and pairs of words, beside runs of 2 to 5 characters within words. Each half has unit length."""
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, token_pattern=r"\S+")
    characters = TfidfVectorizer(ngram_range=(2, 5), sublinear_tf=True, analyzer="char_wb")

    @lru_cache(maxsize=2)
    def features(rows: Dataset) -> sparse.csr_matrix:
        halves = (words, [" ".join(tokens) for tokens in rows.tokens.lists()]), (characters, rows.texts)
        weigh = TfidfVectorizer.transform if hasattr(words, "idf_") else TfidfVectorizer.fit_transform
        return sparse.hstack([weigh(*half) for half in halves], format="csr")

    features(training)
    return features


def fit_tfidf_ridge(settings: Settings, training: Dataset, validation: Dataset) -> FittedRival:
    if _teaches_nothing(training):
        return fit_constant(settings, training, validation)
    features, judge = tfidf_features(training), Judge(training, validation)
    if len(training) > MOST_ROWS_TO_LEAVE_OUT and len(validation) >= FEWEST_ROWS_TO_SEARCH_ON:
        return search_ridge(features, training, judge)
    inputs, weights = features(training), training.weights
    rows = np.random.default_rng(0).permutation(len(training))[:MOST_ROWS_TO_LEAVE_OUT]
    ridge = RidgeCV(PENALTIES).fit(inputs[rows], training.scores[rows], None if weights is None else weights[rows])
    penalty = float(ridge.alpha_)
    if len(rows) < len(training):
        ridge = Ridge(penalty, solver="sparse_cg").fit(inputs, training.scores, weights)
    return judge.bounded(FittedRival(lambda rows: ridge.predict(features(rows)), {"penalty": penalty}))


def fit_tfidf_logistic(settings: Settings, training: Dataset, validation: Dataset) -> FittedRival:
    """Each class weighs the same in all, however few rows it has."""
    grades = Grades.of(training.scores, _BINS if training.levels is None else len(training))
    if _teaches_nothing(training) or len(grades.values) < 2:
        return fit_constant(settings, training, validation)
    features, judge = tfidf_features(training), Judge(training, validation)
    inputs = features(training)

    def fit(penalty: float) -> FittedRival:
        logistic = LogisticRegression(alpha=penalty, class_weight="balanced", max_iter=1000)
        logistic.fit(inputs, grades.of_rows, training.weights)
        chosen = {"penalty": penalty}
        return FittedRival.of_classes(lambda rows: logistic.predict_proba(features(rows)), grades.values, chosen)

    if len(validation) < FEWEST_ROWS_TO_SEARCH_ON:
        return judge.bounded(fit(LOGISTIC_PENALTY))
    return judge.follow(fit, LOGISTIC_PENALTIES)


def _teaches_nothing(training: Dataset) -> bool:
    return not (len(training.tokens.ids) and np.ptp(training.scores))
