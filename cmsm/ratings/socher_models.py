"""The learned rows of the table in Socher et al. (2012), as one network with parts switched off.

An adverb has a vector a and a matrix A, an adjective b and B. Ba and Ab are joined into p, and a softmax on p gives
the profile. A word's vector is one that its slot shares plus its own, so an unseen word has a sensible default.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from cmsm.errors import CmsmError
from cmsm.ratings.learning import TrainingPairs, WeightArray, Weights, minimise, transform, transform_gradients
from cmsm.ratings.lecture_models import Predictor
from cmsm.ratings.pairs import Pairs
from cmsm.ratings.profiles import Array
from cmsm.ratings.settings import ModelSettings

MATRIX_PENALTY_FACTOR = 3.0
WORD_NOISE = 0.01
LAYER_NOISE = 0.1


@dataclass(frozen=True)
class Form:
    """Which of the matrices A and B are learned, the others staying the identity, and how Ba and Ab are joined."""

    matrices: str
    join: str


FORMS = {
    "average": Form("", "mean"),
    "product": Form("", "product"),
    "concatenation": Form("", "stack"),
    "matrix-vector": Form("A", "second"),
    "rnn": Form("", "tanh"),
    "linear-mvr": Form("AB", "sum"),
    "mv-rnn": Form("AB", "tanh"),
}
_MIXES = {"mean": (0.5, 0.5), "sum": (1.0, 1.0), "second": (0.0, 1.0)}


class Pass:
    """The network run on pairs of word numbers. Weights A and B are differences from the identity."""

    def __init__(self, form: Form, weights: Weights, adverb: Array, adjective: Array) -> None:
        self.form, self.weights, self.adverb, self.adjective = form, weights, adverb, adjective
        # Around zero a product would have no gradient.
        centre = float(form.join in ("product", "second"))
        self.a = (weights["a"] + (weights["shared a"] + centre)).take(adverb, axis=0)
        self.b = (weights["b"] + (weights["shared b"] + centre)).take(adjective, axis=0)
        self.left = self.a + transform(weights["B"], adjective, self.a) if "B" in form.matrices else self.a
        self.right = self.b + transform(weights["A"], adverb, self.b) if "A" in form.matrices else self.b
        if form.join in _MIXES:
            self.p = _MIXES[form.join][0] * self.left + _MIXES[form.join][1] * self.right
        elif form.join == "product":
            self.p = self.left * self.right
        else:
            self.p = self.stacked = np.hstack([self.left, self.right])
        if form.join == "tanh":
            self.layer = weights["W"] + np.vstack([np.eye(self.a.shape[1])] * 2)
            self.p = np.tanh(self.stacked @ self.layer)
        self.logits = self.p @ weights["softmax"] + weights["bias"]

    def gradients(self, errors: Array, training: TrainingPairs) -> Weights:
        form, weights = self.form, self.weights
        found = {"softmax": self.p.T @ errors, "bias": np.ones(len(errors)) @ errors}
        for_p = errors @ weights["softmax"].T
        if form.join == "tanh":
            for_p *= 1 - self.p**2
            found["W"] = self.stacked.T @ for_p
            for_p = for_p @ self.layer.T
        if form.join in _MIXES:
            for_a, for_b = (share * for_p for share in _MIXES[form.join])
        elif form.join == "product":
            for_a, for_b = for_p * self.right, for_p * self.left
        else:
            for_a, for_b = map(np.ascontiguousarray, np.hsplit(for_p, 2))
        if "B" in form.matrices:
            found["B"], through = transform_gradients(weights["B"], self.adjective, self.a, for_a)
            for_a += through
        if "A" in form.matrices:
            found["A"], through = transform_gradients(weights["A"], self.adverb, self.b, for_b)
            for_b += through
        found["a"], found["b"] = training.adverbs.total(for_a), training.adjectives.total(for_b)
        return found | {"shared a": found["a"].sum(axis=0), "shared b": found["b"].sum(axis=0)}


def network_arrays(form: Form, training: TrainingPairs, width: int, penalty: float) -> dict[str, WeightArray]:
    categories, weight = training.counts.shape[1], training.weight
    arrays = {
        "softmax": WeightArray((width * (1 + (form.join == "stack")), categories), penalty, weight / 4, LAYER_NOISE),
        "bias": WeightArray((categories,), 0.01, weight),
    }
    if form.join == "tanh":
        arrays["W"] = WeightArray((2 * width, width), penalty, weight / 4, LAYER_NOISE)
    for vector, slot in (("a", training.adverbs), ("b", training.adjectives)):
        words = len(slot.words)
        arrays[f"shared {vector}"] = WeightArray((width,), penalty, weight)
        arrays[vector] = WeightArray((words, width), penalty, slot.weight[:, None], WORD_NOISE)
        if vector.upper() in form.matrices:
            shape, curvature = (words, width, width), slot.weight[:, None, None]
            arrays[vector.upper()] = WeightArray(shape, MATRIX_PENALTY_FACTOR * penalty, curvature, WORD_NOISE)
    return arrays


def fit_network(name: str, pairs: Pairs, settings: ModelSettings, penalty: float) -> Predictor:
    """`penalty` draws vectors and the softmax toward zero, and matrices toward the identity."""
    form, training = FORMS[name], TrainingPairs(pairs, settings.train_count)

    def objective(weights: Weights) -> tuple[float, Weights]:
        run = Pass(form, weights, training.adverbs.of_pair, training.adjectives.of_pair)
        loss, errors = training.loss(run.logits)
        return loss, run.gradients(errors, training)

    weights = minimise(network_arrays(form, training, settings.width, penalty), objective, settings.seed)
    for names, slot in (("aA", training.adverbs), ("bB", training.adjectives)):
        weights |= {name: slot.spread(weights[name]) for name in names if name in weights}

    def predict(chains: Array, adjectives: Array) -> Array:
        if chains.shape[1] != 1:
            raise CmsmError(f"{name} is trained on one adverb at a time. For a chain of adverbs, use matrix.")
        return softmax(Pass(form, weights, chains[:, 0].copy(), adjectives).logits, axis=1)

    return predict
