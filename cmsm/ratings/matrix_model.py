"""`matrix`: an adverb is a matrix that acts on an adjective's log-profile, and a chain of adverbs is their product.

A log-profile is written in orthogonal polynomials of the rating (slope, curvature, ...), followed by a 1 so that
a matrix can also shift it. With every weight at zero an adverb adds its own log-profile, as `intersective` does.
The shared matrix is a linear function of the adverb's traits, which are that log-profile and a 1.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from cmsm.ratings.learning import TrainingPairs, WeightArray, Weights, minimise, transform, transform_gradients
from cmsm.ratings.pairs import Pairs
from cmsm.ratings.profiles import Array, centred, smoothed_profile
from cmsm.ratings.settings import ModelSettings

MAX_DEGREE = 9
SHARED_PENALTY = 3.0
TRAIT_PENALTY = 10.0
# Entries that turn one degree into another fit single adverbs cheaply, and then mislead the next adverb of a chain.
MIXING_PENALTY_FACTOR = 10.0


@dataclass(frozen=True)
class MatrixPredictor:
    basis: Array
    matrices: Array
    vectors: Array

    def __call__(self, chains: Array, adjectives: Array) -> Array:
        vectors = self.vectors[adjectives]
        for adverbs in chains.T[::-1]:
            vectors = np.einsum("nij,nj->ni", self.matrices[adverbs], vectors)
        return softmax(vectors[:, :-1] @ self.basis.T, axis=1)


def polynomial_basis(categories: Array) -> Array:
    """Orthonormal columns of degree 1, 2, ..., each with a positive leading coefficient."""
    positions = centred(categories) / centred(categories).max()
    basis, triangle = np.linalg.qr(np.vander(positions, min(len(categories), MAX_DEGREE + 1), increasing=True))
    return (basis * np.sign(triangle.diagonal()))[:, 1:]


def _with_one(vectors: Array) -> Array:
    return np.column_stack([vectors, np.ones(len(vectors))])


def fit_matrix(pairs: Pairs, settings: ModelSettings, penalty: float) -> MatrixPredictor:
    """`penalty` draws each adverb toward the shared matrix, and each adjective toward its counted profile."""
    training = TrainingPairs(pairs, settings.train_count)
    counts, basis = pairs.counts, polynomial_basis(pairs.categories)
    adverbs, adjectives, size = training.adverbs, training.adjectives, basis.shape[1]

    def log_profiles(word_counts: Array) -> Array:
        return np.log(smoothed_profile(word_counts, counts.totals)) @ basis

    # A training pair must not be read from its own words' profiles, since a new pair cannot be.
    traits = _with_one(log_profiles(counts.adverbs - adverbs.spread(adverbs.total(training.counts))))
    arguments = log_profiles(counts.adjectives[adjectives.words[adjectives.of_pair]] - training.counts)
    trained_traits, identity = traits[adverbs.words], np.eye(size, size + 1)

    def matrices_of(traits: Array, shared: Array, own: Array, gains: Array) -> Array:
        matrices = np.tensordot(traits, shared, 1) + own + (1 + gains[:, None, None]) * identity
        matrices[:, :, -1] += traits[:, :-1]
        return matrices

    def objective(weights: Weights) -> tuple[float, Weights]:
        matrices = matrices_of(trained_traits, weights["shared"], weights["own"], weights["gains"])
        vectors = _with_one(arguments + weights["corrections"].take(adjectives.of_pair, axis=0))
        loss, errors = training.loss(transform(matrices, adverbs.of_pair, vectors) @ basis.T)
        for_matrices, for_vectors = transform_gradients(matrices, adverbs.of_pair, vectors, errors @ basis)
        return loss, {
            "shared": np.tensordot(trained_traits.T, for_matrices, 1),
            "own": for_matrices,
            "gains": np.einsum("nii->n", for_matrices[:, :, :-1]),
            "corrections": adjectives.total(for_vectors)[:, :-1],
        }

    # Higher degrees are mostly noise: they vary less, and are penalised more.
    degrees = np.arange(1.0, size + 1)
    inputs = np.append(degrees, 1)
    entries = np.outer(degrees, inputs)
    entries[:, :-1] *= np.where(np.eye(size), 1, MIXING_PENALTY_FACTOR)
    by_trait = np.append(TRAIT_PENALTY * degrees, SHARED_PENALTY)[:, None, None]
    shared_curvature = training.weight / np.outer(inputs, inputs)[:, None] ** 2
    own_curvature = adverbs.weight[:, None, None] / inputs**2
    arrays = {
        "shared": WeightArray((size + 1, size, size + 1), by_trait * entries, shared_curvature),
        "own": WeightArray((len(adverbs.words), size, size + 1), penalty * entries, own_curvature),
        "gains": WeightArray((len(adverbs.words),), penalty, adverbs.weight),
        "corrections": WeightArray((len(adjectives.words), size), penalty * degrees, adjectives.weight[:, None]),
    }
    weights = minimise(arrays, objective)
    matrices = matrices_of(traits, weights["shared"], adverbs.spread(weights["own"]), adverbs.spread(weights["gains"]))
    last_rows = np.broadcast_to(np.eye(size + 1)[-1], (len(matrices), 1, size + 1))
    vectors = log_profiles(counts.adjectives) + adjectives.spread(weights["corrections"])
    return MatrixPredictor(basis, np.concatenate([matrices, last_rows], axis=1), _with_one(vectors))
