"""A teacher: kernel ridge regression on sentence embeddings, fitted on the training rows alone."""

import zlib
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve
from threadpoolctl import threadpool_limits

from cmsm.data.dataset import Dataset
from cmsm.model.simd.lanes import Floats
from cmsm.text.embeddings import embed
from cmsm.text.scanner import KIND_BITS, WORD

MOST_ROWS = 4000  # the fit is cubic in these
GENERATED_PHRASES = 16_000
_LONGEST_TEMPLATE = 4
_NEIGHBOURS = 24
_MOST_SWAP_WORDS = 4000
_SHARPNESS, _RIDGE = 1.5, 0.06
_ROWS_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class Teacher:
    model: str
    examples: Floats
    weights: Floats
    mean: float

    @classmethod
    def fit(cls, model: str, training: Dataset) -> "Teacher":
        """Of too many rows the shortest are used: they are the quickest to embed, and most like the questions."""
        rows = np.lexsort((training.tokens.keys(), training.tokens.lengths))[:MOST_ROWS]
        examples, labels = embed(model, [training.texts[row] for row in rows]), training.scores[rows]
        with threadpool_limits(1):  # sums must not depend on the number of threads
            similarities = _similarities(examples, examples) + _RIDGE * np.eye(len(rows))
            weights = solve(similarities, labels - labels.mean(), assume_a="pos")
        return cls(model, examples, weights, labels.mean())

    def label(self, texts: list[str]) -> Floats:
        labels = np.empty(len(texts))
        for first in range(0, len(texts), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            vectors = embed(self.model, texts[rows])
            with threadpool_limits(1):
                labels[rows] = self.mean + _similarities(vectors, self.examples) @ self.weights
        return labels


def _similarities(vectors: Floats, examples: Floats) -> Floats:
    return np.exp(_SHARPNESS * (vectors @ examples.T - 1))


def generate_phrases(model: str, training: Dataset) -> list[str]:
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
    vectors, ring = embed(model, pool), np.array([_hash(word) for word in pool])
    with threadpool_limits(1):
        nearest = dict(zip(pool, np.argsort(-vectors @ vectors.T)[:, 1 : 1 + _NEIGHBOURS], strict=True))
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
