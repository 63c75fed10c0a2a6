"""A trained model: word matrices, and all else that affects a score."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cmsm.errors import CmsmError
from cmsm.jit import map_on_threads
from cmsm.model.blocks import unfold
from cmsm.model.explaining import Modifier, Step, explain_modifier, explain_text
from cmsm.model.scoring import Scale, Weights, score_packed, score_stream
from cmsm.model.simd.lanes import Floats, size_of
from cmsm.model.vocabulary import Vocabulary
from cmsm.text.folding import TEXTS_PER_BATCH, as_list, pack
from cmsm.text.scanner import PLAIN_SECONDS_PER_BYTE, Integers
from cmsm.text.tokens import Tokens, tokenise

_PLAIN_SECONDS_PER_ROW = 3e-6


def _no_rows() -> NDArray[np.uint64]:
    return np.empty(0, np.uint64)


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

    m: int
    vocabulary: Vocabulary
    blocks: NDArray[np.float32]  # slot, block, row, column
    scale: Scale = field(default_factory=Scale)
    levels: Floats | None = None  # the labels, if they were graded
    thresholds: Floats | None = None  # the scores at which one level gives way to the next
    trained_on: NDArray[np.uint64] = field(default_factory=_no_rows)  # sorted `Tokens.keys()`
    stopped_on: NDArray[np.uint64] = field(default_factory=_no_rows)
    names: tuple[Any, ...] | None = None  # the user's own label for each level, if not the level itself

    def __repr__(self) -> str:
        return f"<cmsm.Model m={self.m}, {len(self.vocabulary):,} words>"

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_weights"}  # a second copy of `blocks`

    @property
    def words(self) -> list[str]:
        return self.vocabulary.words

    def score(self, texts: Iterable[str]) -> NDArray[np.float64]:
        """One score for each text. Unknown words change nothing, and a text with no known word is neutral."""
        texts = as_list(texts)
        if len(texts) <= TEXTS_PER_BATCH:
            return self._score_batch(texts, 1, 0)[0]
        return self.score_and_count(texts)[0]

    def score_and_count(self, texts: Iterable[str]) -> tuple[NDArray[np.float64], Integers, Integers]:
        """The scores, how many words of each text are known, and how many it has."""
        listed = as_list(texts)
        results = np.empty((3, len(listed)))

        def score_from(first: int) -> None:
            batch = slice(first, first + TEXTS_PER_BATCH)
            results[:, batch] = self._score_batch(listed[batch], 3, first)

        map_on_threads(score_from, range(0, len(listed), TEXTS_PER_BATCH))
        return results[0].copy(), results[1].astype(np.int64), results[2].astype(np.int64)

    def score_tokens(self, tokens: Tokens) -> NDArray[np.float64]:
        phrases = self.vocabulary.arrange(tokens)
        scorer = score_stream.sized(len(phrases.stream) * self.m * _PLAIN_SECONDS_PER_ROW)
        return scorer(*self._weights, phrases.stream, phrases.starts)

    @property
    def classes(self) -> NDArray[Any] | None:
        """The user's own labels, lowest first."""
        return self.levels if self.names is None else np.array(self.names)

    def details(self, texts: Iterable[str] | Tokens) -> Details:
        """All that the model says of each text, in one pass."""
        scores, known, words = self.score_and_count(
            map(" ".join, texts.lists()) if isinstance(texts, Tokens) else texts
        )
        if self.levels is None or self.thresholds is None or self.classes is None:
            return Details(scores, known, words, None, None, None)
        places = np.searchsorted(self.thresholds, scores)
        below = (1 + np.tanh(2 * (self.thresholds - scores[:, None]) / np.diff(self.levels).mean())) / 2
        chances = np.diff(below, prepend=0, append=1)
        return Details(scores, known, words, self.levels[places], self.classes[places], chances)

    def classify(self, texts: Iterable[str]) -> Any:
        """The class of each text, for a model trained on graded labels."""
        self.classes_of([])
        return self.details(texts).classes

    def probabilities(self, texts: Iterable[str]) -> Any:
        self.classes_of([])
        return self.details(texts).probabilities

    def seen(self, keys: NDArray[np.uint64]) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Which of these `Tokens.keys()` it trained on, and which it stopped on."""
        return np.isin(keys, self.trained_on), np.isin(keys, self.stopped_on)

    def classes_of(self, scores: ArrayLike) -> NDArray[np.float64]:
        if self.levels is None or self.thresholds is None:
            raise CmsmError("This model has no classes, as its labels were not graded. Use its scores.")
        return self.levels[np.searchsorted(self.thresholds, np.asarray(scores))]

    def matrix(self, text: str) -> NDArray[np.float64]:
        """The m x m matrix of a word, or the product for a phrase. An unknown word has the identity."""
        tokens = tokenise([text])
        slots = self.vocabulary.slots_of(tokens.word_keys[tokens.ids])
        return reduce(np.matmul, [unfold(self.blocks[slot], self.m) for slot in slots[slots >= 0]] or [np.eye(self.m)])

    def explain(self, text: str) -> list[Step]:
        """For each token, the score of the text so far and the token's effect on the whole."""
        return explain_text(self.score_tokens, self.vocabulary, text)

    def explain_modifier(self, text: str) -> Modifier:
        """Each known word's score alone and after `text`, and the words that act most like `text`."""
        return explain_modifier(self.score_tokens, self.vocabulary, text)

    def save(self, path: str | os.PathLike[str]) -> None:
        from cmsm.model.file import save_model

        save_model(self, path)

    def warm_up(self) -> None:
        """Compile now, so that no later call waits."""
        score_packed.compiled()
        self.score([""])

    @cached_property
    def _weights(self) -> Weights:
        _, blocks, size, _ = self.blocks.shape
        return Weights(self.blocks.reshape(-1), size_of(size), blocks, self.scale.numbers)

    def _score_batch(self, texts: list[str], result_rows: int, first_item: int) -> NDArray[np.float64]:
        packed, results = pack(texts, first_item), np.empty((result_rows, len(texts)))
        scorer = score_packed.sized(len(packed) * (PLAIN_SECONDS_PER_BYTE + self.m * _PLAIN_SECONDS_PER_ROW / 5))
        matrices, size, blocks, scale = self._weights
        scorer(matrices, size, blocks, scale, self.vocabulary.table, packed, results)
        return results
