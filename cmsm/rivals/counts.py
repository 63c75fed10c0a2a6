"""Phrases as counts of the training rows' words."""

import numpy as np
from scipy import sparse

from cmsm.text.tokens import Tokens


class WordCounter:
    """Has a column for each word of the training rows, and ignores all others."""

    def __init__(self, training: Tokens) -> None:
        # Key 0 belongs to no word. It keeps a column for rows that have no words at all.
        keys = training.word_keys[training.ids].view(np.uint64)
        self.keys = np.unique(keys) if len(keys) else np.zeros(1, np.uint64)

    def columns(self, keys: np.ndarray) -> np.ndarray:
        """Each word's column, or -1."""
        places = np.searchsorted(self.keys, keys.view(np.uint64)).clip(max=len(self.keys) - 1)
        return np.where(self.keys[places] == keys.view(np.uint64), places, -1)

    def __call__(self, tokens: Tokens) -> sparse.csr_matrix:
        rows, columns = np.repeat(np.arange(len(tokens)), tokens.lengths), self.columns(tokens.word_keys)[tokens.ids]
        known = columns >= 0
        return sparse.csr_matrix((np.ones(known.sum()), (rows[known], columns[known])), (len(tokens), len(self.keys)))
