"""Classes and their probabilities, read from a text's evidence and intensity together.

One score cannot tell a neutral text from a mixed one, but those two can.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cmsm.jit import helper, kernel
from cmsm.model.simd.lanes import Floats
from cmsm.text.bytewise import Integers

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

    @cached_property
    def labels(self) -> NDArray[Any]:
        if self.names is None:
            return self.levels
        return np.array(self.names, None if len(set(map(type, self.names))) == 1 else object)

    def check(self) -> None:
        count = len(self.levels)
        shaped = self.levels.ndim == 1 and self.weights.shape == (FEATURES, count)
        if not (shaped and len(self.names or self.levels) == count and np.shape(self.favours) in ((), (count,))):
            raise ValueError("its levels and classes do not match")

    def choose(self, evidence: Floats, intensity: Floats) -> tuple[Integers, Floats]:
        """Each text's class, as a place in `levels`, and its row of probabilities."""
        best, probabilities = np.empty(len(evidence), np.int64), np.empty((len(self.levels), len(evidence)))
        _choose.sized(probabilities.size * 3e-6)(self._terms, evidence, intensity, best, probabilities)
        return best, probabilities.T

    @cached_property
    def _terms(self) -> Floats:
        return np.column_stack([*self.weights, np.broadcast_to(self.favours, len(self.levels))])


@helper
def features(evidence: float, intensity: float) -> tuple[float, float, float, float]:
    size = abs(evidence)
    return 1.0, evidence, intensity, size + math.log(1 + math.exp(-2 * size))


@kernel
def _choose(terms: Floats, evidence: Floats, intensity: Floats, best: Integers, odds: Floats) -> None:
    """`terms` has each level's weights, and then its favour.

    The predicted class is the likeliest. Only where a favoured one wins narrowly are its odds raised.
    """
    for row in range(len(best)):
        one, side, strength, size = features(evidence[row], intensity[row])
        winner, most, rival, total = 0, -math.inf, -math.inf, 0.0
        for at in range(len(terms)):
            logit = terms[at, 0] * one + terms[at, 1] * side + terms[at, 2] * strength + terms[at, 3] * size
            odds[at, row] = logit
            if logit + terms[at, FEATURES] > most:
                winner, most = at, logit + terms[at, FEATURES]
        for at in range(len(terms)):
            rival = rival if at == winner else max(rival, odds[at, row])
        odds[winner, row] += max(terms[winner, FEATURES] - (odds[winner, row] - rival), 0.0) / 2
        best[row], highest = winner, odds[winner, row]
        for at in range(len(terms)):
            odds[at, row] = math.exp(odds[at, row] - highest)
            total += odds[at, row]
        for at in range(len(terms)):
            odds[at, row] /= total
