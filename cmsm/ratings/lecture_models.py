"""The lecture's four models, and the two constants of Socher's table. None has a penalty to choose."""

from collections.abc import Callable
from functools import partial

import numpy as np

from cmsm.ratings.pairs import Pairs
from cmsm.ratings.profiles import Array, distribution, normalise, smoothed_profile, sum_by

# From rows of adverbs, outermost first, and an adjective for each row, to weights over the categories.
Predictor = Callable[[Array, Array], Array]


def _stepwise(pairs: Pairs, modify: Callable[[Array, Array], Array]) -> Predictor:
    def predict(chains: Array, adjectives: Array) -> Array:
        profiles = pairs.adjective_profiles[adjectives]
        for step, adverbs in enumerate(chains.T[::-1]):
            profiles = modify(adverbs, distribution(profiles) if step else profiles)
        return profiles

    return predict


def _mean_by_adverb(pairs: Pairs, effects: Array) -> Array:
    """Over each adverb's frequent pairs; 0 for an adverb that has none."""
    adverb = pairs.adverb[pairs.frequent]
    sizes = np.bincount(adverb, minlength=len(pairs.adverbs))
    return sum_by(adverb, effects[pairs.frequent], len(pairs.adverbs)) / np.maximum(sizes, 1)[:, None]


def _joined(join: np.ufunc, pairs: Pairs) -> Predictor:
    own = smoothed_profile(pairs.counts.adverbs, pairs.counts.totals)
    return _stepwise(pairs, lambda adverbs, profiles: join(own[adverbs], profiles))


intersective, disjunctive = partial(_joined, np.multiply), partial(_joined, np.add)


def differences(pairs: Pairs) -> Predictor:
    shifts = _mean_by_adverb(pairs, pairs.observed - pairs.adjective_profiles[pairs.adjective])
    return _stepwise(pairs, lambda adverbs, profiles: profiles + shifts[adverbs])


def ratios(pairs: Pairs) -> Predictor:
    # A table of profiles may hold zeros, which cannot divide.
    factors = 1 + _mean_by_adverb(pairs, pairs.observed / distribution(pairs.adjective_profiles)[pairs.adjective] - 1)
    return _stepwise(pairs, lambda adverbs, profiles: distribution(profiles) * factors[adverbs])


def uniform(pairs: Pairs) -> Predictor:
    return lambda _chains, adjectives: np.ones((len(adjectives), len(pairs.categories)))


def mean(pairs: Pairs) -> Predictor:
    typical = normalise(pairs.observed[pairs.frequent].sum(axis=0))
    return lambda _chains, adjectives: np.tile(typical, (len(adjectives), 1))
