"""From trained parameters to a model's matrices, with the words that only an earlier model knew."""

from dataclasses import replace

import numpy as np

from cmsm.model.channel_matrices import ChannelMatrices
from cmsm.model.channels import (
    HEAR,
    HEAR_ONE,
    HEAR_SCORE,
    LANES,
    OWN,
    SEND,
    SEND_ONE,
    SEND_SCORE,
    SHARED,
    Link,
    group_count,
)
from cmsm.model.codes import ACTIVE, COMMON, KNOWN, MILD, SHIFTER, STEPS, in_halves, in_steps, intensity_in, score_in
from cmsm.model.scale import Scale
from cmsm.model.simd.lanes import Floats
from cmsm.model.vocabulary import Vocabulary
from cmsm.text.bytewise import Integers
from cmsm.training.adaptive.features import PIECE_VALUE
from cmsm.training.adaptive.function_words import NEGATORS, keys_of
from cmsm.training.adaptive.start import FULL_STOP, Start, resized
from cmsm.training.adaptive.steps import COLUMNS, SCORE, SQUARES, Parameters

_COMMON_SHARE = 1.5e-3  # of all tokens
_STRONG_QUANTILE, _MILD_SHARE = 0.98, 0.4  # a mild word has at most that share of a strong one's score
_REVERSING_GAIN = -0.5
_MOST_TELLING, _TELLING_SHARE, _LETTERS_TO_TELL = 1500, 0.1, range(4, 17)
_MOST_USES_OF_A_TYPO = 10


def collect(
    start: Start, learned: Parameters, kept: Integers, m: int, scale: Scale, link: Link, earlier: ChannelMatrices | None
) -> ChannelMatrices:
    """`kept` are the places of the words that the model is to know."""
    vocabulary, counts, features = start.vocabulary.take(kept), start.counts[kept], start.features
    shared = learned.shared.reshape(group_count(m), SHARED, LANES)
    own = learned.own.reshape(-1, group_count(m), OWN, LANES)
    feature_scores = learned.features.reshape(-1, COLUMNS)[:, :SQUARES]
    scores = learned.words.reshape(-1, COLUMNS)[:-1, :SQUARES].astype(np.float64)
    for column, of_features in zip(scores.T, feature_scores.T, strict=True):
        column += np.bincount(features.words, features.values * of_features[features.features], len(column))
    scores, slots, active = scores[kept], start.slots[kept], vocabulary.keys != FULL_STOP
    scores[~active] = 0

    sizes = np.abs(scores[:, 0])
    mild = sizes <= _MILD_SHARE * np.quantile(
        sizes, _STRONG_QUANTILE, weights=np.sqrt(counts + 1), method="inverted_cdf"
    )
    shifter = (mild & _reverses(shared, own)[slots]) | np.isin(vocabulary.keys, keys_of(NEGATORS.words))
    flags = KNOWN | ACTIVE * active | SHIFTER * shifter | MILD * (mild & ~shifter)
    flags |= COMMON * (counts >= _COMMON_SHARE * counts.sum()) | start.earlier_codes[kept] & (COMMON | SHIFTER)
    telling = _telling(vocabulary, sizes * np.log(counts + 2))
    is_piece = features.keys != 0
    piece_keys, piece_scores = features.keys[is_piece], PIECE_VALUE * feature_scores[is_piece]

    if earlier:
        others = np.flatnonzero(~np.isin(earlier.vocabulary.keys, vocabulary.keys))
        used, places = np.unique(np.r_[0, earlier.slots[others]], return_inverse=True)
        slots = np.r_[slots, np.where(places[1:], places[1:] + len(own) - 1, 0)]
        own = np.concatenate([own, resized(earlier.own[used[1:]], m)])
        telling_keys = np.r_[earlier.vocabulary.keys[earlier.telling], vocabulary.keys[telling]]
        rest = earlier.vocabulary.take(others)
        vocabulary = Vocabulary(vocabulary.words + rest.words, np.r_[vocabulary.keys, rest.keys])
        scores, flags = np.r_[scores, earlier.scores[others] / STEPS], np.r_[flags, earlier.flags[others]]
        telling = np.array(list(dict.fromkeys(vocabulary.places_of(telling_keys).tolist())))[: 2 * _MOST_TELLING]
        added = np.r_[piece_scores, earlier.piece_scores / STEPS]
        piece_keys, places = np.unique(np.r_[piece_keys, earlier.piece_keys], return_inverse=True)
        piece_scores = np.column_stack([np.bincount(places, column, len(piece_keys)) for column in added.T])
    words = slots.astype(np.int32), flags.astype(np.uint8), in_steps(scores), telling.astype(np.int32)
    matrices = ChannelMatrices(
        m, vocabulary, scale, link, shared, in_halves(own), *words, piece_keys, in_steps(piece_scores)
    )
    unrated = start.parameters.words[SCORE::COLUMNS][kept] == 0
    rare = np.flatnonzero(unrated & (counts > 0) & (counts <= _MOST_USES_OF_A_TYPO))
    return _borrowing(matrices, rare, counts[rare])


def _borrowing(matrices: ChannelMatrices, rare: Integers, uses: Floats) -> ChannelMatrices:
    """A typo that training met a few times must not count for less than one that it never met."""
    codes, scores = matrices.resembled(matrices.vocabulary.take(rare).words), matrices.scores.copy()
    theirs, own = np.column_stack([score_in(codes), intensity_in(codes)]), scores[rare].astype(np.int64)
    borrowed = theirs + (own - theirs) * (uses / (uses + _MOST_USES_OF_A_TYPO))[:, None]
    scores[rare] = np.where(np.abs(theirs[:, :1]) > np.abs(own[:, :1]), borrowed, own)
    return replace(matrices, scores=scores)


def _reverses(shared: Floats, own: Floats) -> Floats:
    """For each slot, whether it takes much from the score of the word after it, or of the word before it."""
    on_next = ((own[:, :, SEND] + shared[:, SEND_ONE]) * shared[:, HEAR_SCORE]).sum(axis=(1, 2))
    on_last = ((own[:, :, HEAR] + shared[:, HEAR_ONE]) * shared[:, SEND_SCORE]).sum(axis=(1, 2))
    return (np.minimum(on_next, on_last) < _REVERSING_GAIN) & (np.arange(len(own)) > 0)


def _telling(vocabulary: Vocabulary, worth: Floats) -> Integers:
    most = min(_MOST_TELLING, int(_TELLING_SHARE * len(worth)) + 50)
    best = np.argsort(-worth, kind="stable")[:most].tolist()
    spelt = vocabulary.words
    return np.array(
        [at for at in best if spelt[at].isascii() and spelt[at].isalpha() and len(spelt[at]) in _LETTERS_TO_TELL],
        np.int64,
    )
