"""Phrases as counts of the training rows' words, and of their pairs of neighbours."""

import numpy as np
from scipy import sparse

from cmsm.text.tokens import Tokens

_PAIR_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Counter:
    """Has a column for each term of the training rows, and ignores all others."""

    def __init__(self, training: Tokens, pairs: bool = False) -> None:
        self.pairs = pairs
        # Key 0 belongs to no word. It keeps a column for rows that have no words at all.
        self.keys = np.unique(self._terms(training)[1]) if len(training.ids) else np.zeros(1, np.uint64)

    def columns(self, keys: np.ndarray) -> np.ndarray:
        """Each term's column, or -1."""
        places = np.searchsorted(self.keys, keys.view(np.uint64)).clip(max=len(self.keys) - 1)
        return np.where(self.keys[places] == keys.view(np.uint64), places, -1)

    def __call__(self, tokens: Tokens) -> sparse.csr_matrix:
        rows, keys = self._terms(tokens)
        columns = self.columns(keys)
        known = columns >= 0
        return sparse.csr_matrix((np.ones(known.sum()), (rows[known], columns[known])), (len(tokens), len(self.keys)))

    def _terms(self, tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
        rows, keys = np.repeat(np.arange(len(tokens)), tokens.lengths), tokens.word_keys[tokens.ids].view(np.uint64)
        if not self.pairs:
            return rows, keys
        within = rows[:-1] == rows[1:]
        pair_keys = (keys[:-1] * _PAIR_MIXER ^ keys[1:]) * _PAIR_MIXER
        return np.concatenate([rows, rows[1:][within]]), np.concatenate([keys, pair_keys[within]])
