"""Where the default method's parameters start: afresh, or at an earlier model's."""

from dataclasses import dataclass

import numpy as np

from cmsm.config import Settings
from cmsm.model.channel_matrices import ChannelMatrices
from cmsm.model.channels import (
    CARRY,
    CARRY_ONE,
    HEAR_ONE,
    HEAR_SCORE,
    LANES,
    OWN,
    SEND,
    SEND_ONE,
    SEND_SCORE,
    SHARED,
    group_count,
)
from cmsm.model.codes import ACTIVE, KNOWN, STEPS, intensity_in, score_in, slot_in
from cmsm.model.pieces import spell
from cmsm.model.simd.lanes import Floats
from cmsm.model.vocabulary import Vocabulary
from cmsm.text.bytewise import Integers
from cmsm.text.keys import KIND_BITS, SENTENCE_END, key_of
from cmsm.training.adaptive import recipes
from cmsm.training.adaptive.features import Features, WordTable, all_features, rarity
from cmsm.training.adaptive.function_words import FILLER_RATE, FILLERS, INTENSIFIERS, NEGATORS, keys_of
from cmsm.training.adaptive.recipes import Recipe
from cmsm.training.adaptive.steps import COLUMNS, INTENSITY, SCORE, WORD_FACTS, Parameters, Words
from cmsm.training.training_set import TrainingSet

FULL_STOP = key_of(".", SENTENCE_END)
_STRONGEST_START = 0.9  # of a polarity, since 1 needs endless evidence
_DROPOUT_HALVED_AT = 1e-3  # a word's share of all tokens


@dataclass(frozen=True, eq=False)
class Start:
    """Arrays of words have one more entry than the vocabulary, for tokens that are no words of it."""

    vocabulary: Vocabulary
    counts: Floats
    slots: Integers
    earlier_codes: Integers  # of each word, or 0
    features: Features
    words: Words
    parameters: Parameters


def own_count(counts: Floats) -> int:
    return min(int(np.count_nonzero(counts >= recipes.FEWEST_USES_FOR_OWN)), recipes.MOST_OWN_VECTORS)


def make_start(
    training_set: TrainingSet,
    vocabulary: Vocabulary,
    counts: Floats,
    earlier: ChannelMatrices | None,
    recipe: Recipe,
    settings: Settings,
) -> Start:
    random, scale, keys = np.random.default_rng(settings.seed), training_set.scale, vocabulary.keys
    codes = earlier.encode(keys, *spell(vocabulary.words)) if earlier else np.zeros(len(keys), np.int64)
    fresh = codes & KNOWN == 0
    labels = scale.polarities(training_set.word_labels(vocabulary))
    labelled = np.isfinite(labels) & fresh & settings.word_scores
    priors = np.nan_to_num(scale.polarities(training_set.word_priors(vocabulary))) * (fresh & ~labelled)
    features = all_features(WordTable(vocabulary, counts, priors), recipe, settings)

    scores = np.zeros((len(keys) + 1, COLUMNS), np.float32)
    scores[:-1, SCORE], scores[:-1, INTENSITY] = score_in(codes) / STEPS, intensity_in(codes) / STEPS
    usual = np.arctanh(_STRONGEST_START * scale.polarities(training_set.labels).mean())  # which the link gives
    scores[:-1, SCORE][labelled] = recipe.label_start * (np.arctanh(_STRONGEST_START * labels[labelled]) - usual)
    feature_scores = np.zeros((len(features.rates), COLUMNS), np.float32)
    feature_scores[:, [SCORE, INTENSITY]] = features.starts

    listed = {kind: np.isin(keys, keys_of(kind.words)) & settings.function_words for kind in (NEGATORS, INTENSIFIERS)}
    with_own = (slot_in(codes) > 0) | (listed[NEGATORS] | listed[INTENSIFIERS]) & fresh
    with_own[np.lexsort((keys, -counts))[: own_count(counts)]] = True
    with_own &= keys != FULL_STOP
    slots = np.cumsum(with_own) * with_own

    shared, own = _draw(settings, recipe, int(with_own.sum()), random)
    rates = rarity(counts, counts.sum()) ** recipe.rarity
    if earlier:
        width = max(min(earlier.m, settings.m) - 2, 0)
        shared[:, :width] = _by_channel(earlier.shared)[:, :width]
        had = slot_in(codes)[with_own]
        own[1:, :, :width] = _by_channel(earlier.own[had])[:, :, :width]
    rates[np.isin(keys, keys_of(FILLERS)) & settings.function_words] *= FILLER_RATE
    for kind, chosen in listed.items():
        rates[chosen & fresh] *= kind.score_rate
        if kind.channel < settings.m - 2 and settings.sharing and not earlier:
            own[slots[chosen], SEND, kind.channel] = kind.gain / recipe.score_channel
            own[slots[chosen], CARRY, kind.channel] = kind.carry

    facts = np.zeros(len(keys) + 1, WORD_FACTS)
    bounds = np.searchsorted(features.words, np.arange(len(keys) + 1))
    columns = {
        "slot": slots * own[0].size,
        "first": bounds[:-1],
        "end": bounds[1:],
        "rate": rates,
        # Rare words are dropped most, since it is rare words that new text lacks.
        "dropout": (settings.dropout or 0) / (1 + counts / counts.sum() / _DROPOUT_HALVED_AT),
        "active": ((counts > 0) | (np.diff(bounds) > 0) | (codes & ACTIVE > 0)) & (keys != FULL_STOP),
        "ends_sentence": keys & KIND_BITS == SENTENCE_END,
    }
    for name, column in columns.items():
        facts[name][:-1] = column
    feature_rates = features.rates * (settings.learning_rate or 0) / recipes.LEARNING_RATE
    words = Words(
        facts, features.features.astype(np.int32), features.values.astype(np.float32), feature_rates.astype(np.float32)
    )
    squares = np.full(shared.size, recipes.SHARED_SQUARES, np.float32)
    link = np.array([0, 0, 1, 1], np.float32)
    parameters = Parameters(scores.ravel(), feature_scores.ravel(), _by_group(own), _by_group(shared), squares, link)
    return Start(vocabulary, counts, slots, codes, features, words, parameters)


def _draw(settings: Settings, recipe: Recipe, words: int, random: np.random.Generator) -> tuple[Floats, Floats]:
    """Shared and own vectors, with a column for each channel. The lanes that m leaves over stay zero for good."""
    width, used = group_count(settings.m) * LANES, max(settings.m - 2, 0)
    spread = min(2 * LANES / width, 1) ** 0.5
    shared = random.normal(0, recipes.SHARED_NOISE * spread, (SHARED, width)).astype(np.float32)
    shared[[SEND_ONE, HEAR_ONE]], shared[CARRY_ONE] = 0, random.choice(recipes.OTHER_CARRIES, width)
    own = random.standard_normal((words + 1, OWN, width), np.float32) * np.float32((settings.noise or 0) * spread)
    if settings.sharing:
        for channel, (vector, carry) in enumerate(recipes.CHANNELS):
            strength = recipe.score_channel if vector in (SEND_SCORE, HEAR_SCORE) else recipe.score_channel / 2
            shared[:, channel] = 0
            own[:, :, channel] *= settings.start == "gaussian"
            shared[vector, channel] = recipe.constant_channel if vector in (SEND_ONE, HEAR_ONE) else strength
            shared[CARRY_ONE, channel] = carry
    else:
        shared[:CARRY_ONE] = 0
    shared[:, used:] = own[:, :, used:] = own[0] = 0
    return shared, own


def _by_channel(vectors: Floats) -> Floats:
    """From (..., group, vector, lane) to (..., vector, channel)."""
    *outer, groups, count, lanes = vectors.shape
    return vectors.swapaxes(-3, -2).reshape(*outer, count, groups * lanes)


def _by_group(vectors: Floats) -> Floats:
    """The reverse, flat."""
    return vectors.reshape(*vectors.shape[:-1], vectors.shape[-1] // LANES, LANES).swapaxes(-3, -2).ravel()


def resized(vectors: Floats, m: int) -> Floats:
    """(..., group, vector, lane) with the channels of size m: the first ones, and zeros where there are too few."""
    channels = _by_channel(vectors)[..., : max(m - 2, 0)]
    padded = np.zeros((*channels.shape[:-1], group_count(m) * LANES), vectors.dtype)
    padded[..., : channels.shape[-1]] = channels
    return _by_group(padded).reshape(*vectors.shape[:-3], group_count(m), vectors.shape[-2], LANES)
