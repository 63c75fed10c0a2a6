"""Scores and exact gradients of a fixed set of phrases, for full matrices."""

from functools import partial
from itertools import pairwise

import numpy as np

from cmsm.jit import map_on_threads, thread_count
from cmsm.model.phrases import Phrases
from cmsm.model.simd.lanes import Floats, aligned, size_of
from cmsm.text.bytewise import Integers
from cmsm.training.descent.kernels import EDGES, MIDDLE, Task, list_terms, sweep

_PRODUCTS_WORTH_A_THREAD = 1_500_000
_ENTRIES_IN_CACHE = 250_000
_TRIGRAM = 4  # its length in a stream


class Gradient:
    """`scores(matrices)`, then `add_to(target, coefficients)` or `step` for the gradient at those matrices.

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
        self._rows, self._columns = (aligned(len(phrases.stream) * m, dtype=dtype) for _ in range(2))

        terms = list_terms(self._phrases.stream, self._phrases.starts, self._order)
        terms = terms[np.lexsort((terms[:, 0], terms[:, 1]))]
        words, roles, _, texts = terms.T
        in_middle = roles == MIDDLE
        self.middle_words = np.unique(words[in_middle])
        costs = np.where(in_middle, m * m, 8 * m)
        pieces = 4 * thread_count() if costs.sum() > _PRODUCTS_WORTH_A_THREAD and thread_count() > 1 else 1
        kinds, text_costs = lengths << 32 | second_words, np.bincount(texts, costs, len(phrases))
        self._scoring = self._fused = self._tasks_by_text(terms[:0], kinds, text_costs, pieces)
        self._adding = self._before_fused = self._tasks_by_word(terms, costs, pieces)
        if len(self.middle_words) * m * m > _ENTRIES_IN_CACHE:
            fused = in_middle & ~np.isin(words, words[in_middle & (lengths[texts] != _TRIGRAM)])
            self._fused = self._tasks_by_text(terms[fused], kinds, text_costs, pieces)
            roles[fused], costs[fused] = EDGES, 8 * m
            self._before_fused = self._tasks_by_word(terms, costs, pieces)

    def scores(self, matrices: Floats, gain: float = 1.0, for_gradient: bool = True) -> Floats:
        """Each text's score, with every matrix times `gain`."""
        return self._run(self._scoring, matrices, self._rows[:0], gain, for_gradient)

    def add_to(self, target: Floats, coefficients: Floats) -> None:
        """Add the gradient of `coefficients @ scores` to `target`, which may be the matrices themselves."""
        self._run(self._adding, target, coefficients)

    def step(self, matrices: Floats, coefficients: Floats, gain: float) -> Floats:
        """The same as `add_to(matrices, coefficients)` and then `scores`, with less to fetch from memory.

        Any phrase may need a word's edges, so those change first. Where only trigrams need its inside, that changes
        just before they are scored, and is still in the cache for them.
        """
        self._run(self._before_fused, matrices, coefficients)
        return self._run(self._fused, matrices, coefficients, gain)

    def _run(
        self, tasks: list[Task], matrices: Floats, coefficients: Floats, gain: float = 1.0, for_gradient: bool = True
    ) -> Floats:
        scores, steps = np.empty(len(self._order)), coefficients.astype(self._rows.dtype)
        shared = (matrices.reshape(-1), self._size, gain, self._phrases.stream, self._rows, self._columns)
        map_on_threads(partial(sweep, *shared, steps, scores, for_gradient), tasks)
        return scores

    def _tasks_by_word(self, terms: Integers, costs: Floats, pieces: int) -> list[Task]:
        words = terms[:, 0]
        cuts = _cuts(np.bincount(words, costs), pieces)
        groups = [terms[(words >= low) & (words < high)] for low, high in pairwise(cuts)]
        return [(group, np.array([len(group)]), self._order[:0], self._phrases.starts[:1]) for group in groups]

    def _tasks_by_text(self, terms: Integers, kinds: Integers, costs: Floats, pieces: int) -> list[Task]:
        """Texts of one kind (length and second word) share a task, and all their terms come before the first."""
        ordered, of_terms = np.append(kinds[self._order], np.iinfo(np.int64).max), kinds[terms[:, 3]]
        tasks = []
        for first, end in pairwise(np.searchsorted(ordered, ordered[_cuts(costs[self._order], pieces)])):
            low, high = np.searchsorted(of_terms, ordered[[first, end]])
            term_ends = np.searchsorted(of_terms[low:high], ordered[first:end], "right")
            tasks.append((terms[low:high], term_ends, self._order[first:end], self._phrases.starts[first : end + 1]))
        return tasks


def _cuts(costs: Floats, pieces: int) -> list[int]:
    inner = np.searchsorted(np.cumsum(costs), np.linspace(0, costs.sum(), pieces + 1)[1:-1])
    return [0, *inner.tolist(), len(costs)]
