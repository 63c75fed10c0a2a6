"""Classes and their probabilities, read from a text's evidence and intensity together.

One score cannot tell a neutral text from a mixed one, but those two can.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cmsm.model.simd.lanes import Floats

FEATURES = 4
_THRESHOLD_SHARPNESS = 4.0  # log odds for each level's width


@dataclass(frozen=True, eq=False)
class Classes:
    levels: Floats  # on the scores' scale, lowest first
    weights: Floats  # of a softmax: feature, level
    names: tuple[Any, ...] | None = None  # the user's own label for each level, if not the level itself
    favours: Floats | float = 0.0  # the log odds by which each level may trail the likeliest, and still be predicted

    @classmethod
    def between(cls, levels: Floats, thresholds: Floats) -> Classes:
        """Classes that give way to each other at these values of the evidence."""
        slope = _THRESHOLD_SHARPNESS / (np.diff(thresholds).mean() if np.ptp(thresholds) > 0 else 1.0)
        weights = np.zeros((FEATURES, len(levels)))
        weights[0, 1:], weights[1] = -slope * np.cumsum(thresholds), slope * np.arange(len(levels))
        return cls(levels, weights)

    @property
    def labels(self) -> NDArray[Any]:
        if self.names is None:
            return self.levels
        return np.array(self.names, None if len(set(map(type, self.names))) == 1 else object)

    def check(self) -> None:
        count = len(self.levels)
        shaped = self.levels.ndim == 1 and self.weights.shape == (FEATURES, count)
        if not (shaped and len(self.names or self.levels) == count and np.shape(self.favours) in ((), (count,))):
            raise ValueError("its levels and classes do not match")

    def probabilities(self, evidence: Floats, intensity: Floats) -> Floats:
        """The predicted class is the likeliest. Only where a favoured one wins narrowly are its odds raised."""
        logits = logits_of(features(evidence, intensity), self.weights)
        if np.any(self.favours):
            favours = np.asarray(self.favours)[:, None]
            wins = (logits + favours).argmax(axis=0) == np.arange(len(logits))[:, None]
            lead = logits - np.where(wins, -np.inf, logits).max(axis=0)
            logits += wins * np.maximum(favours - lead, 0) / 2
        return softmax(logits)


def features(evidence: Floats, intensity: Floats) -> Floats:
    size = np.abs(evidence)  # the last is logaddexp(evidence, -evidence), which numpy does not vectorise
    return np.array([np.ones(len(evidence)), evidence, intensity, size + np.log(1 + np.exp(-2 * size))])


def logits_of(features: Floats, weights: Floats) -> Floats:
    """A row for each level. It uses no matrix product, whose rounding would depend on the number of texts."""
    return np.asarray(sum(weight[:, None] * feature for weight, feature in zip(weights, features, strict=True)))


def softmax(logits: Floats) -> Floats:
    """A row for each text."""
    odds = np.exp(logits - np.max(logits, axis=0))
    return (odds / sum(odds)).T
