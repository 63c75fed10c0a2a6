"""Word matrices that share strength, and one AdaGrad pass over phrases that trains them.

    W(word) = base + own(word) + sum of feature(word) * shared(feature)

The base is the identity, or the word's matrix in an earlier model. The features are the word's score s, 1, |s|
and a soft sign of s. The score is the sum of the word's part, its stem's part, and a learned multiple of what a
lexicon or teacher hints.
"""

from typing import NamedTuple

import numpy as np

from cmsm.jit import helper, kernel
from cmsm.model.recurrence import backward, forward
from cmsm.model.simd.lanes import Floats, Size, fetch, store, total, zeros
from cmsm.text.scanner import Integers

SCORE, ONE, STRENGTH, SIGN = range(FEATURES := 4)
_TOKENS_PER_SHARED_STEP = 32  # a step for each token lets one long text push the shared matrices over the edge


class Parameters(NamedTuple):
    """What is learned; also the shape of AdaGrad's sums of squares, where a word's own matrix has one sum."""

    own: Floats  # slot 0 stays zero, for words too rare to have a matrix of their own
    shared: Floats
    word_scores: Floats
    stem_scores: Floats  # slot 0 stays zero, for short words
    hint_weight: Floats


class Words(NamedTuple):
    """What is fixed for each word."""

    bases: Floats  # slot 0 is the identity
    base_slots: Integers
    own_slots: Integers
    stem_slots: Integers
    starts: Floats  # of `word_scores`, which are drawn back to these
    hints: Floats
    own_pulls: Floats
    score_pulls: Floats
    dropouts: Floats


class Rates(NamedTuple):
    own: float
    score: float
    stem: float
    shared: float
    shared_pull: float
    error_clip: float
    shortest_dropout: float  # the fewest tokens in a sentence that may lose one
    low: float
    high: float


@helper
def _score(learned: Parameters, words: Words, word: int) -> float:
    stem = learned.stem_scores[words.stem_slots[word]]
    return learned.word_scores[word] + stem + learned.hint_weight[0] * words.hints[word]


@helper
def _soft_sign(score: float) -> float:
    return np.float32(min(max(2 * score, -0.5), 0.5))  # type: ignore[return-value]


@helper
def _build(target: Floats, size: Size, learned: Parameters, base: Floats, own_slot: int, score: float) -> None:
    m, shared, sign = len(size), learned.shared, _soft_sign(score)
    for i in range(m):
        row = fetch(base, i * m, size) + fetch(learned.own, (own_slot * m + i) * m, size)
        row = row + fetch(shared, (ONE * m + i) * m, size) + score * fetch(shared, (SCORE * m + i) * m, size)
        row = row + abs(score) * fetch(shared, (STRENGTH * m + i) * m, size)
        store(target, i * m, row + sign * fetch(shared, (SIGN * m + i) * m, size))


@helper
def _score_slope(size: Size, shared: Floats, score: float, row: Floats, column: Floats) -> float:
    of_strength, of_sign = np.float32(int(score > 0) - int(score < 0)), np.float32(2 * int(abs(score) < 0.25))
    m, summed = len(size), zeros(row, size)
    for i in range(m):
        slope = fetch(shared, (SCORE * m + i) * m, size) + of_strength * fetch(shared, (STRENGTH * m + i) * m, size)
        summed = summed + row[i] * (slope + of_sign * fetch(shared, (SIGN * m + i) * m, size))
    return total(summed * fetch(column, 0, size))


@helper
def _adagrad(values: Floats, squares: Floats, at: int, slope: float, rate: float, pull: float, home: float) -> None:
    """The pull is applied as a division, which cannot overshoot however strong it is."""
    squares[at] += slope * slope
    step = rate / np.sqrt(squares[at])
    values[at] = home + (values[at] - home - step * slope) / (1 + step * pull)


@helper
def _add_outer(target: Floats, slot: int, size: Size, kept: float, row: Floats, column: Floats, step: float) -> None:
    m, scaled = len(size), np.float32(step) * fetch(column, 0, size)
    for i in range(m):
        at = (slot * m + i) * m
        store(target, at, np.float32(kept) * fetch(target, at, size) + row[i] * scaled)


@kernel
def expand(size: Size, learned: Parameters, words: Words, chosen: Integers, scores: Floats) -> Floats:
    """The matrices of the chosen words, were these their scores."""
    area = len(size) ** 2
    matrices = np.empty(len(chosen) * area, np.float32)
    for place, word in enumerate(chosen):
        base = words.bases[words.base_slots[word] * area :]
        _build(matrices[place * area :], size, learned, base, words.own_slots[word], scores[place])
    return matrices


def word_scores(learned: Parameters, words: Words) -> Floats:
    return np.asarray(_score(learned, words, slice(None)))  # type: ignore[arg-type]


@kernel
def train_pass(
    size: Size,
    learned: Parameters,
    squares: Parameters,
    shared_start: Floats,
    words: Words,
    rates: Rates,
    lesson: tuple[Integers, Integers, Floats, Floats],
    order: Integers,
    chance: int,
) -> None:
    stream, starts, targets, weights = lesson
    m, area, longest = len(size), len(size) ** 2, 1
    for text in order:
        longest = max(longest, starts[text + 1] - starts[text])
    # One text's words, scores, matrices, rows and columns, and where its sentences end.
    present, scores, matrices = (
        np.empty(longest, np.int64),
        np.empty(longest, np.float32),
        np.empty(longest * area, np.float32),
    )
    rows, columns = np.empty(longest * m, np.float32), np.empty(longest * m, np.float32)
    places, ends = np.arange(longest), np.zeros(longest + 1, np.int64)
    shared_slopes, waiting = np.zeros(len(shared_start), np.float32), 0
    for text in order:
        at, count, sentences, product = starts[text], 0, 0, 0.0
        while at < starts[text + 1]:
            length, first = stream[at], count
            for position in range(at + 1, at + 1 + length):
                word = stream[position]
                chance = (chance * 6364136223846793005 + 1442695040888963407) & 0x7FFFFFFFFFFFFFFF
                if length < rates.shortest_dropout or chance >> 33 >= words.dropouts[word] * 2**30:
                    present[count], scores[count] = word, _score(learned, words, word)
                    base = words.bases[words.base_slots[word] * area :]
                    _build(matrices[count * area :], size, learned, base, words.own_slots[word], scores[count])
                    count += 1
            at += length + 1
            if count > first:
                store(rows, first * m, fetch(words.bases, 0, size))
                product += forward(matrices, size, 1, places[first:count], rows[first * m :])
                sentences += 1
                ends[sentences] = count
        product, target = product / max(sentences, 1), targets[text]
        # Scores are clipped to the labels' range, so beyond an extreme label is no error.
        if sentences == 0 or (product > rates.high <= target) or (product < rates.low >= target):
            continue
        error = min(max(product - target, -rates.error_clip), rates.error_clip) * weights[text] / sentences
        for sentence in range(sentences):
            backward(matrices, size, places[ends[sentence] : ends[sentence + 1]], error, columns[ends[sentence] * m :])

        for place in range(count):
            word, score, row, column = present[place], scores[place], rows[place * m :], columns[place * m :]
            slope, pull = _score_slope(size, learned.shared, score, row, column), words.score_pulls[word]
            _adagrad(learned.word_scores, squares.word_scores, word, slope, rates.score, pull, words.starts[word])
            stem, slot = words.stem_slots[word], words.own_slots[word]
            if stem:
                _adagrad(learned.stem_scores, squares.stem_scores, stem, slope, rates.stem, pull, 0.0)
            if words.hints[word]:
                _adagrad(learned.hint_weight, squares.hint_weight, 0, slope * words.hints[word], rates.score, 0.0, 0.0)
            if slot:
                before, after = fetch(row, 0, size), fetch(column, 0, size)
                squares.own[slot] += total(before * before) * total(after * after)
                step = rates.own / np.sqrt(squares.own[slot])
                _add_outer(learned.own, slot, size, 1 / (1 + step * words.own_pulls[word]), row, column, -step)
            _add_outer(shared_slopes, SCORE, size, 1.0, row, column, score)
            _add_outer(shared_slopes, ONE, size, 1.0, row, column, 1.0)
            _add_outer(shared_slopes, STRENGTH, size, 1.0, row, column, abs(score))
            _add_outer(shared_slopes, SIGN, size, 1.0, row, column, _soft_sign(score))
        waiting += count
        if waiting >= _TOKENS_PER_SHARED_STEP:
            rate, pull, waiting = np.float32(rates.shared), np.float32(rates.shared_pull), 0
            for entry in range(len(shared_slopes)):
                slope, shared_slopes[entry] = shared_slopes[entry], 0
                squares.shared[entry] += slope * slope
                drift = learned.shared[entry] - shared_start[entry]
                learned.shared[entry] -= rate * (slope + pull * drift) / np.sqrt(squares.shared[entry])
