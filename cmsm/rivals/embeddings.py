"""Kernel ridge regression on a sentence-transformers model's embeddings of whole texts."""

from typing import Any

import numpy as np
from sklearn.kernel_ridge import KernelRidge

from cmsm.config import Settings
from cmsm.data.dataset import Dataset
from cmsm.rivals.selection import Judge, search_by_coordinate
from cmsm.rivals.table import FittedRival
from cmsm.text.embeddings import embed

MOST_ROWS = 9000  # the fit is cubic in these, and embedding them is slower still
ROWS_TO_SEARCH_ON = 2000
_ROWS_AT_ONCE = 2000
_START = {"alpha": 0.1, "gamma": 0.5}
_CHOICES = {"alpha": (0.01, 0.03, 0.1, 0.3, 1.0, 3.0), "gamma": (0.1, 0.25, 0.5, 1.0, 2.0)}


def sample_like(training: Dataset, validation: Dataset, seed: int) -> np.ndarray:
    """At most MOST_ROWS rows in random order, where lengths that are common among validation rows come first.

    SST trains on every node of a tree but tests on sentences, and a plain sample would hold few of those.
    """
    bands, wanted = (np.log2(rows.tokens.lengths + 1).astype(int) for rows in (training, validation))
    weights = (np.bincount(wanted, minlength=bands.max() + 1)[bands] + 1) / np.bincount(bands)[bands]
    size = min(len(training), MOST_ROWS)
    return np.random.default_rng(seed).choice(len(training), size, replace=False, p=weights / weights.sum())


def fit_embeddings(settings: Settings, training: Dataset, validation: Dataset) -> FittedRival:
    model, rows = str(settings.teacher), training.take(sample_like(training, validation, settings.seed))
    judge = Judge(training, validation, _ROWS_AT_ONCE)
    vectors, judged, mean = embed(model, rows.texts), embed(model, judge.validation.texts), rows.scores.mean()
    labels = (rows.scores - mean).astype(np.float32)

    def fit(options: dict[str, Any], count: int) -> KernelRidge:
        return KernelRidge(kernel="rbf", **options).fit(vectors[:count], labels[:count])

    def attempt(options: dict[str, Any]) -> tuple[float, dict[str, Any]]:
        return judge.error_of(mean + fit(options, ROWS_TO_SEARCH_ON).predict(judged)), options

    options = search_by_coordinate(attempt, _START, _CHOICES)
    ridge = fit(options, len(rows))

    def predict(texts: Dataset) -> np.ndarray:
        batches = (texts.texts[first : first + _ROWS_AT_ONCE] for first in range(0, len(texts), _ROWS_AT_ONCE))
        return mean + np.concatenate([ridge.predict(embed(model, batch)) for batch in batches])

    return judge.bounded(FittedRival(predict, {"teacher": model, "rows": len(rows), **options}))
