"""VADER (Hutto & Gilbert 2014): a lexicon and rules. Only the map onto the labels' scale is learned."""

import re
from functools import cache

import numpy as np
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LinearRegression
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from cmsm.config import Settings
from cmsm.data.dataset import Dataset
from cmsm.rivals.selection import Judge
from cmsm.rivals.table import FittedRival

# VADER is made for sentences: its score of a whole review is nearly always -1 or 1. These are counts of words.
LONG_ON_AVERAGE = 50
LONG = 200
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?:<br ?/?>\s*|\n\s*){2,}")


def fit_vader(settings: Settings, training: Dataset, validation: Dataset) -> FittedRival:
    analyser, judge = SentimentIntensityAnalyzer(), Judge(training, validation if len(validation) else training)
    # One unit for all of a data set's usual rows, so that one map suits them.
    by_sentence = bool(np.median(training.word_counts) > LONG_ON_AVERAGE)

    @cache
    def compound_of(text: str) -> float:
        # Raw text, not our tokens: VADER's rules read capitals, punctuation and emoji.
        parts = _SENTENCE_END.split(text.strip()) if by_sentence or len(text.split()) > LONG else [text]
        return float(np.mean([analyser.polarity_scores(part)["compound"] for part in parts if part] or [0]))

    def compound(rows: Dataset) -> np.ndarray:
        return np.array([compound_of(text) for text in rows.texts])

    inputs = compound(training)
    line = LinearRegression().fit(inputs[:, None], training.scores, training.weights)
    steps = IsotonicRegression(out_of_bounds="clip").fit(inputs, training.scores, training.weights)
    maps = {
        "range": lambda rows: np.interp(compound(rows), (-1, 1), (judge.low, judge.high)),
        "linear": lambda rows: line.predict(compound(rows)[:, None]),
        "isotonic": lambda rows: steps.predict(compound(rows)),
    }
    unit = {"by_sentence": by_sentence}
    return judge.best(FittedRival(predict, {"calibration": name, **unit}) for name, predict in maps.items())
