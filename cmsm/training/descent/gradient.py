"""Scores and exact gradients of a fixed set of phrases, for full matrices."""

from itertools import pairwise

import numpy as np

from cmsm.jit import helper, kernel, map_on_threads, thread_count
from cmsm.model.phrases import MAX_SENTENCE, Phrases
from cmsm.model.recurrence import backward, count_sentences, forward
from cmsm.model.simd.lanes import Floats, Size, fetch, size_of, store
from cmsm.text.scanner import Integers
from cmsm.training.slopes import slope_at

# Where a word stands decides which of its entries have a gradient.
ALONE, FIRST, LAST, MIDDLE = range(4)
_PRODUCTS_WORTH_A_THREAD = 1_500_000


class Gradient:
    """`scores(matrices)`, then `add_to(target, coefficients)` for the gradient at those matrices.

    Each word's terms are summed by one thread in a fixed order, so the result is the same for any thread count.
    Matrices are C-ordered arrays of (word, row, column) in `dtype`.
    """

    def __init__(self, phrases: Phrases, m: int, dtype: type = np.float32) -> None:
        self._size = size_of(m)
        lengths = np.diff(phrases.starts)
        # Equal lengths keep branches predictable, and an equal second word stays in the cache.
        second_words = np.append(phrases.stream, [0, 0, 0])[phrases.starts[:-1] + 2]
        self._order = np.lexsort((second_words, lengths))
        self._phrases = phrases.take(self._order)
        self._rows: Floats = np.empty(len(phrases.stream) * m, dtype)
        self._columns: Floats = np.empty_like(self._rows)

        terms = _list_terms(self._phrases.stream, self._phrases.starts, self._order)
        words, in_middle = terms[:, 0], terms[:, 1] == MIDDLE
        self.middle_words = np.unique(words[in_middle])
        costs = np.where(in_middle, m * m, 8 * m)
        pieces = 4 * thread_count() if costs.sum() > _PRODUCTS_WORTH_A_THREAD and thread_count() > 1 else 1
        text_costs = np.bincount(terms[:, 3], costs, len(phrases))[self._order]
        self._text_ranges = list(pairwise(_cuts(text_costs, pieces)))
        word_cuts = _cuts(np.bincount(words, costs), pieces)
        terms = terms[np.lexsort((words, terms[:, 1]))]
        self._term_groups = [terms[(terms[:, 0] >= low) & (terms[:, 0] < high)] for low, high in pairwise(word_cuts)]

    def scores(self, matrices: Floats, gain: float = 1.0, for_gradient: bool = True) -> Floats:
        """Each text's score, with every matrix times `gain`."""
        scores = np.empty(len(self._order))
        shared = (matrices.reshape(-1), self._size, gain, self._phrases.stream, self._rows, self._columns)

        def sweep(texts: tuple[int, int]) -> None:
            first, end = texts
            _sweep(*shared, self._phrases.starts[first : end + 1], self._order[first:end], scores, for_gradient)

        map_on_threads(sweep, self._text_ranges)
        return scores

    def add_to(self, target: Floats, coefficients: Floats) -> None:
        """Add the gradient of `coefficients @ scores` to `target`, which may be the matrices themselves."""
        shared = (target.reshape(-1), self._size, self._rows, self._columns, coefficients.astype(self._rows.dtype))
        map_on_threads(lambda terms: _add_terms(*shared, terms), self._term_groups)


def _cuts(costs: Floats, pieces: int) -> list[int]:
    inner = np.searchsorted(np.cumsum(costs), np.linspace(0, costs.sum(), pieces + 1)[1:-1])
    return [0, *inner.tolist(), len(costs)]


@helper
def _role(position: int, length: int) -> int:
    return int(position < length - 1) * FIRST + int(position > 0) * LAST


@helper
def _differentiate(
    matrices: Floats, size: Size, gain: float, text: Integers, rows: Floats, columns: Floats, for_gradient: bool
) -> float:
    """One text's score, leaving each word's row and column at its place in the text."""
    m, at, score = len(size), 0, 0.0
    share = 1.0 if len(text) == 0 or text[0] + 1 == len(text) else 1.0 / count_sentences(text, 0, len(text))
    while at < len(text):
        words = text[at + 1 : at + 1 + text[at]]
        weight = share
        for _ in range(len(words) - 1):
            weight *= gain
        score += weight * gain * forward(matrices, size, 1, words, rows[(at + 1) * m :])
        if for_gradient:
            backward(matrices, size, words, weight, columns[(at + 1) * m :])
        at += len(words) + 1
    return score


@helper
def _add_term(
    target: Floats, size: Size, word: int, role: int, rows: Floats, columns: Floats, at: int, step: float
) -> None:
    m = len(size)
    matrix, at = word * m * m, at * m
    if role == MIDDLE:
        column = step * fetch(columns, at, size)
        for i in range(m):
            store(target, matrix + i * m, fetch(target, matrix + i * m, size) + rows[np.uint64(at + i)] * column)
    elif role == FIRST:
        store(target, matrix, fetch(target, matrix, size) + step * fetch(columns, at, size))
    elif role == LAST:
        step *= columns[np.uint64(at + m - 1)]
        for i in range(m):
            target[np.uint64(matrix + i * m + m - 1)] += step * rows[np.uint64(at + i)]
    else:
        target[np.uint64(matrix + m - 1)] += step * columns[np.uint64(at + m - 1)]


@kernel
def _list_terms(stream: Integers, starts: Integers, texts: Integers) -> Integers:
    """For each token: its word, its role, its place in the stream and its text."""
    terms = np.empty((len(stream), 4), np.int32)
    count = 0
    for place in range(len(texts)):
        at = starts[place]
        while at < starts[place + 1]:
            for position in range(stream[at]):
                terms[count, 0], terms[count, 1] = stream[at + 1 + position], _role(position, stream[at])
                terms[count, 2], terms[count, 3] = at + 1 + position, texts[place]
                count += 1
            at += stream[at] + 1
    return terms[:count]


@kernel
def _sweep(
    matrices: Floats,
    size: Size,
    gain: float,
    stream: Integers,
    rows: Floats,
    columns: Floats,
    starts: Integers,
    texts: Integers,
    scores: Floats,
    for_gradient: bool,
) -> None:
    for place in range(len(texts)):
        at, text = starts[place] * len(size), stream[starts[place] : starts[place + 1]]
        scores[texts[place]] = _differentiate(matrices, size, gain, text, rows[at:], columns[at:], for_gradient)


@kernel
def _add_terms(target: Floats, size: Size, rows: Floats, columns: Floats, steps: Floats, terms: Integers) -> None:
    for term in range(len(terms)):
        step = steps[np.uint64(terms[term, 3])]
        _add_term(target, size, terms[term, 0], terms[term, 1], rows, columns, terms[term, 2], step)


@kernel
def descend_text_by_text(
    matrices: Floats,
    size: Size,
    gain: float,
    stream: Integers,
    starts: Integers,
    targets: Floats,
    rates: Floats,
    slopes: Floats,
) -> None:
    """One step of gradient descent after each text, in order."""
    longest = MAX_SENTENCE
    for place in range(len(targets)):
        longest = max(longest, starts[place + 1] - starts[place])
    rows, columns = np.empty(longest * len(size), matrices.dtype), np.empty(longest * len(size), matrices.dtype)
    for place in range(len(targets)):
        text = stream[starts[place] : starts[place + 1]]
        error = _differentiate(matrices, size, gain, text, rows, columns, len(text) > 0) - targets[place]
        step, at = -rates[place] * slope_at(slopes, error) / gain, 0
        while at < len(text):
            for position in range(text[at]):
                word, role = text[at + 1 + position], _role(position, text[at])
                _add_term(matrices, size, word, role, rows, columns, at + 1 + position, step)
            at += text[at] + 1
