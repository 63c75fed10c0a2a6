"""A teacher: a transformer's vectors, mapped to the labels on the training rows alone."""

import zlib
from collections.abc import Callable

import numpy as np
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from threadpoolctl import threadpool_limits

from cmsm.data.dataset import Dataset
from cmsm.model.simd.lanes import Floats
from cmsm.text.keys import KIND_BITS, WORD
from cmsm.training.resources import Transformer

MOST_ROWS = 4000  # the fit is cubic in these
GENERATED_PHRASES = 16_000
_LONGEST_TEMPLATE = 4
_NEIGHBOURS = 24
_MOST_SWAP_WORDS = 4000
_SHARPNESS, _RIDGE = 1.5, 0.06
_ROWS_AT_ONCE = 4096


def fit_teacher(transformer: Transformer, training: Dataset) -> Callable[[list[str]], Floats]:
    """Of too many rows the shortest are used: they are the quickest to read, and most like the questions."""
    rows = np.lexsort((training.tokens.keys(), training.tokens.lengths))[:MOST_ROWS]
    mean = training.scores[rows].mean()
    regressor = Ridge(_RIDGE) if transformer.fine_tuned else KernelRidge(_RIDGE, kernel="rbf", gamma=_SHARPNESS / 2)
    examples = transformer.vectors([training.texts[row] for row in rows])
    with threadpool_limits(1):  # sums must not depend on the number of threads
        regressor.fit(examples.astype(np.float64), training.scores[rows] - mean)

    def label(texts: list[str]) -> Floats:
        labels = np.empty(len(texts))
        for first in range(0, len(texts), _ROWS_AT_ONCE):
            vectors = transformer.vectors(texts[first : first + _ROWS_AT_ONCE])
            with threadpool_limits(1):
                labels[first : first + len(vectors)] = mean + regressor.predict(vectors.astype(np.float64))
        return labels

    return label


def generate_phrases(transformer: Transformer, training: Dataset) -> list[str]:
    """Short stretches of the training texts with one word swapped, by turns for a similar word and for any.

    Each choice follows from a hash of the text, not from a seed, so that all folds and repeats ask about the same
    phrases and find their embeddings in the cache.
    """
    tokens = training.tokens
    counts = np.bincount(tokens.ids, minlength=len(tokens.words)) * (tokens.word_keys & KIND_BITS == WORD)
    by_frequency = np.lexsort((tokens.word_keys, -counts))[: min(np.count_nonzero(counts), _MOST_SWAP_WORDS)]
    pool = sorted((tokens.words[word] for word in by_frequency), key=_hash)
    rows = np.flatnonzero(tokens.lengths > 1)
    if len(pool) < 2 or not len(rows):
        return []
    rows = rows[np.lexsort((tokens.keys()[rows], tokens.lengths[rows]))[:MOST_ROWS]]
    vectors, ring = transformer.vectors(pool), np.array([_hash(word) for word in pool])
    with threadpool_limits(1):
        distances = np.square(vectors).sum(axis=1) / 2 - vectors @ vectors.T
        nearest = dict(zip(pool, np.argsort(distances)[:, 1 : 1 + _NEIGHBOURS], strict=True))
    phrases = set()
    for words in tokens.take(rows).lists():
        for variant in range(min(GENERATED_PHRASES // len(rows), 32)):
            draw = _hash(f"{variant} {' '.join(words)}")
            first = draw % max(len(words) - _LONGEST_TEMPLATE + 1, 1)
            phrase = words[first : first + _LONGEST_TEMPLATE]
            place = variant // 2 % len(phrase)
            similar = nearest.get(phrase[place]) if variant % 2 else None
            swap = np.searchsorted(ring, draw) % len(pool) if similar is None else similar[draw % len(similar)]
            phrase[place] = pool[swap]
            phrases.add(" ".join(phrase))
    return sorted(phrases)


def _hash(text: str) -> int:
    return zlib.crc32(text.encode()) * 0x9E3779B1 >> 16 & 0xFFFFFFFF
