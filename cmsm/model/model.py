"""A trained model: word matrices, and all else that affects a score."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cmsm.errors import CmsmError
from cmsm.jit import map_on_threads
from cmsm.model import explaining
from cmsm.model.channel_matrices import ChannelMatrices
from cmsm.model.classes import Classes
from cmsm.model.codes import EVIDENCE, INTENSITY, KNOWN, KNOWN_WORDS, SCORE, WORDS
from cmsm.model.full import FullMatrices
from cmsm.model.pieces import spell
from cmsm.model.reading import read_packed
from cmsm.model.scale import Scale
from cmsm.model.seen import Keys, RowKeys
from cmsm.model.simd.lanes import Floats
from cmsm.text import normalising
from cmsm.text.batches import FEW_TEXTS, batches, pack
from cmsm.text.bytewise import Integers
from cmsm.text.keys import KIND_BITS, PUNCTUATION
from cmsm.text.tokens import Tokens, tokenise
lazy from cmsm.model.file import save_model

Matrices = FullMatrices | ChannelMatrices
Texts = Iterable[str] | Tokens

_ROWS_AT_ONCE = 1024


class Details(NamedTuple):
    """An entry for each text. The last three are None for a model without classes."""

    scores: Floats
    known_words: Integers
    words: Integers
    levels: Floats | None  # the predicted class, as a number on the scores' scale
    classes: NDArray[Any] | None  # the same, as the user's own label
    probabilities: Floats | None  # a column for each of `Model.classes`


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Scores texts. Safe to share between threads."""

    matrices: Matrices
    grading: Classes | None = None
    trained_on: RowKeys = field(default_factory=RowKeys)
    stopped_on: RowKeys = field(default_factory=RowKeys)

    def __repr__(self) -> str:
        return f"<cmsm.Model m={self.m}, {len(self.words):,} words>"

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"matrices": replace(self.matrices)}  # without the tables that it has built

    @property
    def m(self) -> int:
        return self.matrices.m

    @property
    def words(self) -> list[str]:
        return self.matrices.vocabulary.words

    @property
    def scale(self) -> Scale:
        return self.matrices.scale

    @property
    def classes(self) -> NDArray[Any] | None:
        """The user's own labels, lowest first."""
        return self.grading.labels.copy() if self.grading else None

    @property
    def levels(self) -> Floats | None:
        """The classes as numbers on the scores' scale."""
        return self.grading.levels if self.grading else None

    @property
    def names(self) -> tuple[Any, ...] | None:
        """The classes, unless they are just their levels."""
        return self.grading.names if self.grading else None

    def score(self, texts: Texts) -> NDArray[np.float64]:
        """One score for each text. Unknown words change nothing."""
        return self.read(texts)[SCORE].copy()

    def score_and_count(self, texts: Texts) -> tuple[NDArray[np.float64], Integers, Integers]:
        """The scores, how many words of each text are known, and how many it has."""
        return _scores_and_counts(self.read(texts))

    def details(self, texts: Texts) -> Details:
        """All that the model says of each text, in one pass."""
        readings = self.read(texts)
        if not self.grading:
            return Details(*_scores_and_counts(readings), None, None, None)
        best, probabilities = self.grading.choose(readings[EVIDENCE], readings[INTENSITY])
        return Details(
            *_scores_and_counts(readings), self.grading.levels[best], self.grading.labels[best], probabilities
        )

    def classify(self, texts: Texts) -> NDArray[Any]:
        """The likeliest class of each text, as the user's own label."""
        grading, readings = self._classes_required(), self.read(texts)
        return grading.labels[grading.choose(readings[EVIDENCE], readings[INTENSITY])[0]]

    def probabilities(self, texts: Texts) -> NDArray[np.float64]:
        """A row for each text, and a column for each of `classes`."""
        grading, readings = self._classes_required(), self.read(texts)
        return grading.choose(readings[EVIDENCE], readings[INTENSITY])[1]

    def states(self, texts: Texts) -> NDArray[np.float64]:
        """Each text's final state: a row of m features, for other learners."""
        tokens = texts if isinstance(texts, Tokens) else tokenise(texts)
        return np.concatenate(self._in_parts(self.matrices.states, tokens))

    def matrix(self, text: str) -> NDArray[np.float64]:
        """The m x m matrix of a word, or the product for a phrase."""
        tokens = tokenise([text])
        codes = self._encode(tokens)[tokens.ids].tolist()
        for word, code in zip(tokens.lists()[0], codes, strict=True):
            if code & KIND_BITS < PUNCTUATION and not code & KNOWN:
                raise CmsmError(f"The model does not know {word!r}, which so has no matrix and changes no score.")
        return reduce(np.matmul, map(self.matrices.matrix, codes)) if codes else np.eye(self.m)

    def explain(self, text: str) -> list[explaining.Step]:
        """For each token, the score of the text so far and the token's effect on the whole."""
        tokens = tokenise([text])
        return explaining.explain_words(self.matrices.read, tokens.lists()[0], self._encode(tokens)[tokens.ids])

    def explain_sentences(self, text: str) -> list[explaining.Sentence]:
        """For each sentence, its score alone and its effect on the whole."""
        tokens = tokenise([text])
        return explaining.explain_sentences(self.matrices.read, tokens.lists()[0], self._encode(tokens)[tokens.ids])

    def explain_modifier(self, text: str) -> explaining.Modifier:
        """Each known word's score alone and after `text`, and the words that act most like `text`."""
        asked, vocabulary = tokenise([text]), self.matrices.vocabulary
        others = vocabulary.take(np.flatnonzero(~np.isin(vocabulary.keys, asked.word_keys)))
        codes = self.matrices.encode(others.keys, *spell(others.words))
        return explaining.explain_modifier(
            self.matrices.read, text, self._encode(asked)[asked.ids], others.words, codes
        )

    def seen(self, keys: Keys) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Which of these `Tokens.keys()` it trained on, and which it stopped on."""
        return self.trained_on.holds(keys), self.stopped_on.holds(keys)

    def save(self, path: str | os.PathLike[str]) -> None:
        save_model(self, path)

    def warm_up(self) -> None:
        """Compile now, so that no later call waits, and calls with one text are at their quickest."""
        normalising.warm_up()
        if isinstance(self.matrices, ChannelMatrices):
            read_packed.compiled()
        self.details([" ".join([*self.words[:1], "zq "])] * 40_000)

    def read(self, texts: Texts) -> Floats:
        """The rows that `cmsm.model.codes` names, with a column for each text."""
        read = self.matrices.read_packed
        if type(texts) is list and len(texts) <= FEW_TEXTS:  # making batches would take as long as reading one text
            return read(pack(texts), len(texts))
        if isinstance(texts, Tokens):
            parts = self._in_parts(self.matrices.read, texts)
        else:
            parts = map_on_threads(lambda batch: read(batch.pack(), batch.size), batches(texts))
        return np.concatenate(parts, axis=1)

    def _classes_required(self) -> Classes:
        if self.grading is None:
            raise CmsmError("This model has no classes, as its labels were not graded. Use its scores.")
        return self.grading

    def _in_parts(self, read: Callable[[Integers, Integers], Floats], tokens: Tokens) -> list[Floats]:
        codes, ids, offsets = self._encode(tokens), tokens.ids, tokens.offsets

        def read_rows(first: int) -> Floats:
            bounds = offsets[first : first + _ROWS_AT_ONCE + 1]
            return read(codes[ids[bounds[0] : bounds[-1]]], bounds[1:] - bounds[0])

        return map_on_threads(read_rows, range(0, max(len(tokens), 1), _ROWS_AT_ONCE))

    def _encode(self, tokens: Tokens) -> Integers:
        """The code of each of `tokens.words` that occurs."""
        codes = np.zeros(len(tokens.words), np.int64)
        used = np.flatnonzero(np.bincount(tokens.ids))
        codes[used] = self.matrices.encode(tokens.word_keys[used], *spell([tokens.words[word] for word in used]))
        return codes


def _scores_and_counts(readings: Floats) -> tuple[Floats, Integers, Integers]:
    return readings[SCORE].copy(), readings[KNOWN_WORDS].astype(np.int64), readings[WORDS].astype(np.int64)
