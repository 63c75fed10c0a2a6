"""Whether and how to start from an earlier model."""

from dataclasses import replace

import numpy as np

from cmsm.data.dataset import Dataset
from cmsm.model.full import FullMatrices
from cmsm.model.model import Model

_MOST_ROWS_TO_LOOK_AT = 2000
_LEAST_KNOWN, _MOST_SEEN = 0.7, 0.25  # shares of words, and of rows
_FAINT, _SURE, _LEAST_T = 0.15, 0.35, 1.5  # correlations, and a t statistic
_RETOLD_PHRASES = 60_000


def verdict_on(ready: Model, training: Dataset) -> tuple[bool | None, str]:
    """Whether to start from the ready model, and why. None calls for training both ways."""
    rows = training.take(np.arange(0, len(training), 1 + len(training) // _MOST_ROWS_TO_LOOK_AT))
    scores, known, words = ready.score_and_count(rows.tokens)
    if known.sum() < _LEAST_KNOWN * words.sum():
        return False, f"it knows only {known.sum() / words.sum():.0%} of the words"
    if (seen := np.logical_or(*ready.seen(rows.tokens.keys())).mean()) > _MOST_SEEN and len(training) > 50:
        return False, f"it learned from {seen:.0%} of these rows, which so could not test the result"
    correlation = np.corrcoef(scores, rows.scores)[0, 1] if np.ptp(scores) and np.ptp(rows.scores) else 0.0
    reason = f"its scores have r = {correlation:.2f} with the labels"
    t = abs(correlation) * np.sqrt(max(len(rows) - 2, 0) / (1 + 1e-9 - correlation**2))
    if t < _LEAST_T or abs(correlation) < _FAINT:
        return False, reason
    return (True if abs(correlation) >= _SURE and t > 2 * _LEAST_T else None), reason


def retold(earlier: Model, training: Dataset) -> Dataset:
    """What a model of full matrices knows, as rows that channel matrices can learn it from."""
    matrices = earlier.matrices
    assert isinstance(matrices, FullMatrices)
    words, random = np.array(earlier.words, object), np.random.default_rng(0)
    # The words that have learned most are those whose matrices differ most from the usual one outside the corner.
    usual = np.median(matrices.blocks[:: 1 + len(matrices.blocks) // 200], axis=0)
    learned = np.array([np.square(block - usual)[..., :-1].sum() for block in matrices.blocks])[matrices.slots] + 1e-9
    count = min(_RETOLD_PHRASES, 30 * len(words))
    first, second = random.choice(words, (2, count), p=learned.astype(float) / learned.astype(float).sum())
    pairs = second + " " + random.choice(words, count)
    texts = [*words, *pairs, *(first + " " + pairs)[: count // 2], *training.texts[:_MOST_ROWS_TO_LOOK_AT]]
    scores = earlier.score(texts)
    if not earlier.scale.bounded:
        scores = np.clip(scores, *np.quantile(scores, [0.01, 0.99]))
    return replace(Dataset("retold", texts, scores), weights=np.where(np.arange(len(texts)) < len(words), 4.0, 1.0))
