"""The compiled loops of gradient descent. A term is one token's share of the gradient."""

import numpy as np

from cmsm.jit import helper, kernel
from cmsm.model.phrases import MAX_SENTENCE
from cmsm.model.recurrence import backward, count_sentences, forward
from cmsm.model.simd.lanes import Floats, Size, fetch, store
from cmsm.text.bytewise import Integers
from cmsm.training.slopes import slope_at

# Where a word stands decides which of its entries have a gradient. EDGES is the first row and last column of MIDDLE.
ALONE, FIRST, LAST, MIDDLE, EDGES = range(5)

# One thread's work: terms, how many of them to add before each text, the texts, and their starts in the stream.
Task = tuple[Integers, Integers, Integers, Integers]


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
    matrix, first = word * m * m, at * m
    if role == MIDDLE:
        column = step * fetch(columns, first, size)
        for i in range(m):
            store(target, matrix + i * m, fetch(target, matrix + i * m, size) + rows[np.uint64(first + i)] * column)
    elif role == FIRST:
        store(target, matrix, fetch(target, matrix, size) + step * fetch(columns, first, size))
    elif role == ALONE:
        target[np.uint64(matrix + m - 1)] += step * columns[np.uint64(first + m - 1)]
    else:
        last_step = step * columns[np.uint64(first + m - 1)]
        for i in range(m):
            target[np.uint64(matrix + i * m + m - 1)] += last_step * rows[np.uint64(first + i)]
        if role == EDGES:
            for j in range(m - 1):
                target[np.uint64(matrix + j)] += rows[np.uint64(first)] * (step * columns[np.uint64(first + j)])
            rows[np.uint64(first)] = columns[np.uint64(first + m - 1)] = 0  # which leaves the inside


@kernel
def list_terms(stream: Integers, starts: Integers, texts: Integers) -> Integers:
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
def sweep(
    matrices: Floats,
    size: Size,
    gain: float,
    stream: Integers,
    rows: Floats,
    columns: Floats,
    steps: Floats,
    scores: Floats,
    for_gradient: bool,
    task: Task,
) -> None:
    """Add the task's terms, each times its text's step, and score its texts."""
    terms, term_ends, texts, starts = task
    first = 0
    for place in range(len(term_ends)):
        for term in range(first, term_ends[place]):
            step = steps[np.uint64(terms[term, 3])]
            _add_term(matrices, size, terms[term, 0], terms[term, 1], rows, columns, terms[term, 2], step)
        first = term_ends[place]
        if place < len(texts):
            at, text = starts[place] * len(size), stream[starts[place] : starts[place + 1]]
            scores[texts[place]] = _differentiate(matrices, size, gain, text, rows[at:], columns[at:], for_gradient)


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
