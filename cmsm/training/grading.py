"""Fitting classes and their probabilities to rows that the matrices did not learn from."""

import numpy as np

from cmsm.model.classes import FEATURES, Classes, features
from cmsm.model.simd.lanes import Floats
from cmsm.training.learner import Judged

_FIRMNESS = 0.5  # of the prior, as a precision
_NEWTON_STEPS, _CLOSE_ENOUGH = 30, 1e-3
_LEAST_SHARE = 0.5  # of its true rows, that a class is to be predicted for
_MOST_FAVOUR = 2.5  # in log odds


def fit_classes(prior: Classes, judged: Judged) -> Classes:
    """Multinomial logistic regression. With few rows it stays near the prior."""
    weights, count = prior.weights.copy(), len(prior.levels)
    rows = zip(judged.evidence.tolist(), judged.intensity.tolist(), strict=True)
    inputs = np.reshape([features(*row) for row in rows], (-1, FEATURES)).T
    truth = np.abs(judged.labels[:, None] - prior.levels).argmin(axis=1)[:, None] == np.arange(count)

    def probabilities(weights: Floats) -> Floats:
        return Classes(prior.levels, weights).choose(judged.evidence, judged.intensity)[1]

    def loss(weights: Floats) -> float:
        surprise = -np.log(probabilities(weights)[truth] + 1e-300).sum()
        return surprise + _FIRMNESS * np.square(weights - prior.weights).sum() / 2

    for _ in range(_NEWTON_STEPS):
        chances = probabilities(weights)
        slope = np.einsum("fr,rk", inputs, chances - truth) + _FIRMNESS * (weights - prior.weights)
        spread = (inputs.T[:, :, None] * chances[:, None]).reshape(len(chances), FEATURES * count)
        within = np.einsum("rfk,gr,kl->fkgl", spread.reshape(-1, FEATURES, count), inputs, np.eye(count), optimize=True)
        curvature = within.reshape(weights.size, -1) - np.einsum("ri,rj", spread, spread)
        step = np.linalg.solve(curvature + _FIRMNESS * np.eye(weights.size), slope.ravel()).reshape(weights.shape)
        before = loss(weights)
        while np.abs(step).max() >= _CLOSE_ENOUGH and loss(weights - step) > before:
            step /= 2
        weights -= step
        if np.abs(step).max() < _CLOSE_ENOUGH:
            break
    logits, favours = np.log(probabilities(weights) + 1e-300), np.zeros(count)
    for level in np.argsort(-truth.sum(axis=0)):
        favours[level] = _favour(logits + favours, level, int(truth[:, level].sum()))
    return Classes(prior.levels, weights, prior.names, favours)


def _favour(logits: Floats, level: int, rows: int) -> float:
    """What a rare class needs added to its log odds, if it would otherwise hardly ever be the likeliest."""
    if not (wanted := int(_LEAST_SHARE * rows)):
        return 0.0
    deficits = np.delete(logits, level, axis=1).max(axis=1) - logits[:, level]
    return float(np.clip(np.partition(deficits, wanted)[wanted], 0, _MOST_FAVOUR))
