"""VADER (Hutto & Gilbert 2014): a lexicon and rules. Only the map onto the labels' scale is learned."""

import numpy as np
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LinearRegression
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from cmsm.config import Settings
from cmsm.data.dataset import Dataset
from cmsm.rivals.selection import Judge
from cmsm.rivals.table import FittedRival


def fit_vader(settings: Settings, training: Dataset, validation: Dataset) -> FittedRival:
    analyser, judge = SentimentIntensityAnalyzer(), Judge(training, validation)
    known: dict[str, float] = {}

    def compound(rows: Dataset) -> np.ndarray:
        # Raw text, not our tokens: VADER's rules read capitals, punctuation and emoji.
        known.update((text, analyser.polarity_scores(text)["compound"]) for text in rows.texts if text not in known)
        return np.array([known[text] for text in rows.texts])

    inputs = compound(training)
    line = LinearRegression().fit(inputs[:, None], training.scores)
    steps = IsotonicRegression(out_of_bounds="clip").fit(inputs, training.scores)
    maps = {
        "range": lambda rows: np.interp(compound(rows), (-1, 1), (judge.low, judge.high)),
        "linear": lambda rows: line.predict(compound(rows)[:, None]),
        "isotonic": lambda rows: steps.predict(compound(rows)),
    }
    return judge.best(FittedRival(predict, {"calibration": name}) for name, predict in maps.items())
