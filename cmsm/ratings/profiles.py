"""Profiles, which are distributions over rating categories, along the last axis of an array."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

PRIOR_OCCURRENCES = 20
UNIFORM_SHARE = 0.01
INTERVAL = (0.025, 0.975)


def normalise(weights: Array) -> Array:
    return weights / weights.sum(axis=-1, keepdims=True)


def profile(counts: Array, totals: Array) -> Array:
    """The lecture's Pr: relative frequencies, scaled to sum to one."""
    return normalise(counts / totals)


def smoothed_profile(counts: Array, totals: Array) -> Array:
    """What every model is given: Pr after adding a few occurrences, spread like the corpus."""
    return profile(counts + PRIOR_OCCURRENCES * normalise(totals), totals)


def distribution(weights: Array) -> Array:
    """What every model's output goes through, so that it sums to one and holds no zero."""
    return (1 - UNIFORM_SHARE) * normalise(np.maximum(weights, 1e-300)) + UNIFORM_SHARE / weights.shape[-1]


def centred(categories: Array) -> Array:
    """Categories with the middle of the scale at 0."""
    return categories - (categories.min() + categories.max()) / 2


def kl_divergence(observed: Array, predicted: Array) -> Array:
    """KL(observed || predicted) in nats."""
    return (observed * np.log(np.where(observed > 0, observed / predicted, 1))).sum(axis=-1)


def sum_by(groups: Array, rows: Array, group_count: int) -> Array:
    """The sum of the rows in each group."""
    return np.stack([np.bincount(groups, column, group_count) for column in rows.T], axis=1)


def as_ratings(categories: Array) -> Array:
    """Whole numbers if all of them are, so that a file says 4 and not 4.0."""
    is_whole = np.abs(categories).max() < 2**53 and (categories == categories.round()).all()
    return categories.astype(np.int64 if is_whole else np.float64)
