"""What `matrix` and Socher's models share: the training pairs, the loss, word matrices and L-BFGS."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array

from cmsm.jit import kernel
from cmsm.ratings.pairs import Pairs
from cmsm.ratings.profiles import Array

# No model is exact, so a pair's weight levels off at this many occurrences instead of growing with its count.
FULL_WEIGHT = 100
MAX_ITERATIONS = 100
TOLERANCE = 1e-6

Weights = dict[str, Array]


class Slot:
    """The words that fill one slot of the training pairs, numbered from 0."""

    def __init__(self, words: Array, pair_weights: Array, vocabulary_size: int) -> None:
        self.words, self.of_pair = np.unique(words, return_inverse=True)
        self._vocabulary_size = vocabulary_size
        places = (self.of_pair, np.arange(len(words)))
        self._incidence = csr_array((np.ones(len(words)), places), shape=(len(self.words), len(words)))
        self.weight = self.total(pair_weights)

    def total(self, per_pair: Array) -> Array:
        """Sums over each word's pairs."""
        return self._incidence @ per_pair

    def spread(self, per_word: Array) -> Array:
        """A row for every word of the table, with zeros for those that no training pair has."""
        rows = np.zeros((self._vocabulary_size, *per_word.shape[1:]))
        rows[self.words] = per_word
        return rows


class TrainingPairs:
    """The pairs that train a model, and the cross-entropy of their counts."""

    def __init__(self, pairs: Pairs, train_count: int) -> None:
        sizes = pairs.counts.pairs.sum(axis=1)
        rows = (sizes >= train_count) | pairs.frequent
        self.counts = pairs.counts.pairs[rows]
        self._weighted = self.counts / (1 + sizes[rows, None] / FULL_WEIGHT)
        self._log_totals = np.log(pairs.counts.totals)
        weights = self._weighted.sum(axis=1) / len(pairs.categories)
        self.weight = weights.sum()
        self.adverbs = Slot(pairs.adverb[rows], weights, len(pairs.adverbs))
        self.adjectives = Slot(pairs.adjective[rows], weights, len(pairs.adjectives))

    def loss(self, logits: Array) -> tuple[float, Array]:
        """The loss and its gradient, where the softmax of the logits is Pr. Counts follow Pr times the totals."""
        return _cross_entropy(logits, self._log_totals, self._weighted)


@dataclass(frozen=True)
class WeightArray:
    """Weights that L2 draws toward zero. `curvature` is a rough guess at the loss's, and only speeds the search."""

    shape: tuple[int, ...]
    penalty: float | Array
    curvature: float | Array
    noise: float = 0.0


def minimise(
    arrays: Mapping[str, WeightArray], objective: Callable[[Weights], tuple[float, Weights]], seed: int = 0
) -> Weights:
    """The weights with the least objective plus penalties. `objective` gives its gradient too."""

    def flat(value_of: Callable[[WeightArray], float | Array]) -> Array:
        return np.concatenate([np.broadcast_to(value_of(array), array.shape).ravel() for array in arrays.values()])

    penalties = flat(lambda array: array.penalty)
    # Common words have a thousand times the weight of rare ones; without this L-BFGS crawls.
    scales = 1 / np.sqrt(penalties + flat(lambda array: array.curvature))
    cuts = np.cumsum([math.prod(array.shape) for array in arrays.values()])[:-1]

    def named(weights: Array) -> Weights:
        parts = zip(arrays.items(), np.split(weights, cuts), strict=True)
        return {name: part.reshape(array.shape) for (name, array), part in parts}

    def penalised(scaled: Array) -> tuple[float, Array]:
        weights = scaled * scales
        loss, gradients = objective(named(weights))
        decay = penalties * weights
        gradient = np.concatenate([gradients[name].ravel() for name in arrays]) + decay
        return loss + float(decay @ weights) / 2, gradient * scales

    start = flat(lambda array: array.noise) * np.random.default_rng(seed).standard_normal(len(scales))
    options = {"maxiter": MAX_ITERATIONS, "ftol": TOLERANCE, "maxcor": 5}
    return named(minimize(penalised, start / scales, jac=True, method="L-BFGS-B", options=options).x * scales)


@kernel
def transform(matrices: Array, which: Array, vectors: Array) -> Array:
    """Row i is `matrices[which[i]] @ vectors[i]`."""
    results = np.empty((len(which), matrices.shape[1]))
    for pair in range(len(which)):
        word = which[pair]
        for row in range(matrices.shape[1]):
            total = 0.0
            for column in range(matrices.shape[2]):
                total += matrices[word, row, column] * vectors[pair, column]
            results[pair, row] = total
    return results


@kernel
def transform_gradients(matrices: Array, which: Array, vectors: Array, errors: Array) -> tuple[Array, Array]:
    """Gradients for the matrices and the vectors of `transform`, from those for its results."""
    for_matrices, for_vectors = np.zeros(matrices.shape), np.zeros(vectors.shape)
    for pair in range(len(which)):
        word = which[pair]
        for row in range(matrices.shape[1]):
            error = errors[pair, row]
            for column in range(matrices.shape[2]):
                for_matrices[word, row, column] += error * vectors[pair, column]
                for_vectors[pair, column] += error * matrices[word, row, column]
    return for_matrices, for_vectors


@kernel
def _cross_entropy(logits: Array, offsets: Array, counts: Array) -> tuple[float, Array]:
    loss, errors = 0.0, np.empty(logits.shape)
    for pair in range(len(logits)):
        top, size, partition = -math.inf, 0.0, 0.0
        for category in range(len(offsets)):
            top = max(top, logits[pair, category] + offsets[category])
        for category in range(len(offsets)):
            shifted = logits[pair, category] + offsets[category] - top
            errors[pair, category] = math.exp(shifted)
            partition += errors[pair, category]
            size += counts[pair, category]
            loss -= counts[pair, category] * shifted
        loss += size * math.log(partition)
        for category in range(len(offsets)):
            errors[pair, category] = errors[pair, category] * size / partition - counts[pair, category]
    return loss, errors
