"""Word features, through which words share strength. Each adds its score and its intensity to its words'."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cmsm.config import Settings
from cmsm.model.pieces import pieces_of
from cmsm.model.simd.lanes import Floats
from cmsm.model.vocabulary import Vocabulary
from cmsm.text.bytewise import Integers
from cmsm.training.adaptive.function_words import FILLERS, keys_of
from cmsm.training.adaptive.recipes import PRIOR_RATE, PRIOR_WEIGHT, Recipe

PIECE_VALUE = 0.25
_TOKENS_IN_A_DOCUMENT = 20  # for inverse document frequencies, whatever the rows' real length


class WordTable(NamedTuple):
    """What is known of each word before training."""

    vocabulary: Vocabulary
    counts: Floats
    priors: Floats  # a lexicon's or a teacher's polarity, or 0


class Features(NamedTuple):
    """Word `words[i]` has feature `features[i]` with the value `values[i]`. The rest are for each feature."""

    words: Integers
    features: Integers
    values: Floats
    starts: Floats  # of its score and its intensity
    rates: Floats
    keys: Integers  # by which unknown words find it, or 0


def rarity(counts: Floats, tokens: float) -> Floats:
    """Inverse document frequency, which is 1 for what occurs once."""
    documents = tokens / _TOKENS_IN_A_DOCUMENT + 1
    return (np.log((1 + documents) / (1 + np.clip(counts, 1, documents))) + 1) / (np.log((1 + documents) / 2) + 1)


def _pieces(table: WordTable, recipe: Recipe, settings: Settings) -> Features:
    is_filler = np.isin(table.vocabulary.keys, keys_of(FILLERS)) & settings.function_words
    chosen = np.flatnonzero((table.counts <= recipe.most_uses_with_pieces) & ~is_filler & settings.stems)
    keys, offsets = pieces_of([word.removeprefix("#") for word in table.vocabulary.take(chosen).words])
    words = np.repeat(chosen, np.diff(offsets))
    distinct, features = np.unique(keys, return_inverse=True)
    counts = np.bincount(features, table.counts[words])
    seen, kept = counts > 0, counts[features] > 0
    rates = recipe.piece_rate * rarity(counts[seen], table.counts.sum()) ** recipe.piece_rarity
    places = (np.cumsum(seen) - 1)[features[kept]]
    return Features(
        words[kept], places, np.full(len(places), PIECE_VALUE), np.zeros((len(rates), 2)), rates, distinct[seen]
    )


def _lexicon(table: WordTable, recipe: Recipe, settings: Settings) -> Features:
    """The prior, whose weight is learned, and its size, which may tell of intensity."""
    words = np.flatnonzero(table.priors)
    values = np.r_[table.priors[words], np.abs(table.priors[words])]
    starts, rates = np.diag([max(PRIOR_WEIGHT, recipe.label_start), PRIOR_WEIGHT]), np.full(2, PRIOR_RATE)
    return Features(np.tile(words, 2), np.repeat([0, 1], len(words)), values, starts, rates, np.zeros(2, np.int64))


WORD_FEATURES: dict[str, Callable[[WordTable, Recipe, Settings], Features]] = {"pieces": _pieces, "lexicon": _lexicon}


def all_features(table: WordTable, recipe: Recipe, settings: Settings) -> Features:
    """Every kind's features, numbered through, with entries in the order of their words."""
    kinds = [kind(table, recipe, settings) for kind in WORD_FEATURES.values()]
    firsts = np.cumsum([0, *(len(kind.rates) for kind in kinds[:-1])])
    kinds = [kind._replace(features=kind.features + first) for kind, first in zip(kinds, firsts, strict=True)]
    joined = Features(*map(np.concatenate, zip(*kinds, strict=True)))
    order = np.argsort(joined.words, kind="stable")
    return joined._replace(words=joined.words[order], features=joined.features[order], values=joined.values[order])
