"""A vocabulary's channel matrices (see `channels`)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cmsm.model import channels
from cmsm.model.channels import (
    LANES,
    OWN,
    SHARED,
    Link,
    Text,
)
from cmsm.model.code_table import code_table, codes_in
from cmsm.model.codes import (
    ACTIVE,
    EVIDENCE,
    FLAGS,
    INTENSITY,
    KNOWN,
    READINGS,
    STEPS,
    code_of,
    score_in,
    slot_in,
)
from cmsm.model.emoji import with_emoji
from cmsm.model.lookup import fall_back, slip_table
from cmsm.model.pieces import spell
from cmsm.model.reading import numbers_for, read_codes, read_packed
from cmsm.model.scale import Scale
from cmsm.model.simd.lanes import Floats
from cmsm.model.vocabulary import Vocabulary
from cmsm.text.bytewise import Bytes, Integers
from cmsm.text.keys import KIND_BITS, SENTENCE_END
from cmsm.text.scanner import scan_packed

_PLAIN_SECONDS_PER_GROUP, _PLAIN_SECONDS_TO_FALL_BACK = 1.5e-5, 1.2e-4
_SECONDS_LOST_BY_STEPS = 3e-6  # in each call
_NO_STATES = np.empty((0, 0))


@dataclass(frozen=True, eq=False)
class ChannelMatrices:
    m: int
    vocabulary: Vocabulary
    scale: Scale
    link: Link
    shared: NDArray[np.float32]  # group, vector, lane
    own: NDArray[np.float16]  # slot, group, vector, lane; slot 0 is zero, for words too rare to have their own
    slots: NDArray[np.int32]  # of each word
    flags: NDArray[np.uint8]  # of each word, as in `codes`
    scores: NDArray[np.int16]  # each word's score and intensity, in `STEPS`
    telling: NDArray[np.int32]  # the words that are recognised despite a slip, the most telling first
    piece_keys: NDArray[np.int64]
    piece_scores: NDArray[np.int16]  # as `scores`

    def check(self) -> None:
        groups, words = channels.group_count(self.m), len(self.vocabulary)
        if self.shared.shape != (groups, SHARED, LANES) or self.own.shape[1:] != (groups, OWN, LANES):
            raise ValueError("its matrices are malformed")
        if not (len(self.own) and self.link.short > 0 and self.link.long > 0):
            raise ValueError("its link is malformed")
        matching = self.slots.shape == self.flags.shape == (words,) and self.scores.shape == (words, 2)
        if not (matching and _within(self.slots, len(self.own)) and _within(self.telling, words)):
            raise ValueError("its words and matrices do not match")
        if self.piece_scores.shape != (*self.piece_keys.shape, 2):
            raise ValueError("its pieces and their scores do not match")

    @cached_property
    def codes(self) -> Integers:
        """Of each word."""
        return _codes(self.flags & FLAGS | KNOWN, self.slots, self.scores)

    def encode(self, keys: Integers, spelling: Bytes, bounds: Integers) -> Integers:
        codes, unknown = codes_in(self._table, keys)
        if unknown:  # else a first text is spared the tables
            filler = fall_back.sized(unknown * _PLAIN_SECONDS_TO_FALL_BACK)
            filler(self._table, *self._fallbacks, spelling, bounds, codes)
        return codes

    def resembled(self, words: list[str]) -> Integers:
        """The code of the telling word that each is a typo of, or 0."""
        codes, nothing = np.zeros(len(words), np.int64), code_table(*np.empty((2, 0), np.int64))
        filler = fall_back.sized(len(words) * _PLAIN_SECONDS_TO_FALL_BACK)
        filler(nothing, self._slips, nothing, 1.0, *spell(words), codes)
        return codes

    def read(self, codes: Integers, text_ends: Integers, states: Floats = _NO_STATES) -> Floats:
        readings = np.empty((READINGS, len(text_ends)))
        reader = read_codes.sized(len(codes) * len(self.shared) * _PLAIN_SECONDS_PER_GROUP)
        reader(*self._arguments, codes, text_ends, readings, states)
        return readings

    def read_packed(self, packed: bytes, texts: int) -> Floats:
        """Step by step, which shares its kernels with training, until calls are so many that one kernel pays."""
        reader = read_packed.sized(_SECONDS_LOST_BY_STEPS)
        if reader is read_packed.plain:
            *tokens, text_ends = scan_packed(packed, texts)
            return self.read(self.encode(*tokens), text_ends)
        readings = np.empty((READINGS, texts))
        reader(packed, readings, *self._everything)
        return readings

    def states(self, codes: Integers, text_ends: Integers) -> Floats:
        """The intensity, what was heard in each channel, and the evidence."""
        heard = np.empty((len(text_ends), len(self.shared) * LANES))
        readings = self.read(codes, text_ends, heard)
        return np.column_stack([readings[INTENSITY], heard[:, : max(self.m - 2, 0)], readings[EVIDENCE]])[:, -self.m :]

    def matrix(self, code: int) -> Floats:
        matrix, inner, score = np.eye(self.m), np.arange(1, self.m - 1), score_in(code) / STEPS
        if code & ACTIVE and self.m == 1:
            return matrix * np.exp(score)  # one number can only multiply
        if code & ACTIVE:
            shared, own, _ = self._arguments
            word = Text(np.array([slot_in(code) * self.own[0].size]), np.array([score], np.float32), np.ones(0, "f4"))
            vectors = [channels.word_vectors(shared, own, group, word, 0) for group in range(len(self.shared))]
            matrix[0, inner], matrix[inner, inner], matrix[inner, -1] = np.hstack(vectors)[:, : len(inner)]
            matrix[0, -1] = score
        if code & KIND_BITS == SENTENCE_END:
            matrix[:, inner] = 0
        return matrix

    @cached_property
    def _table(self) -> Integers:
        return code_table(*with_emoji(self.vocabulary.keys, self.codes))

    @cached_property
    def _slips(self) -> Integers:
        return slip_table(self.vocabulary.take(self.telling).words, self.codes[self.telling])

    @cached_property
    def _fallbacks(self) -> tuple[Bytes, Bytes, float]:
        pieces = code_table(self.piece_keys, _codes(KNOWN, 0, self.piece_scores))
        return self._slips, pieces, coverage_for(len(self.piece_keys))

    @cached_property
    def _arguments(self) -> tuple[Floats, Floats, Floats]:
        return *channels.completed(self.shared, self.own), numbers_for(self.link, self.scale)

    @cached_property
    def _everything(self) -> tuple[object, ...]:
        return self._table, *self._fallbacks, *self._arguments


def coverage_for(pieces: int) -> float:
    """The more pieces a model knows, the more of them nonsense holds by chance."""
    return float(np.interp(np.log10(pieces), [3.7, 4.7], [0.55, 0.88])) if pieces else 1.0


def _codes(flags: Integers | int, slots: Integers | int, scores: Integers) -> Integers:
    return np.asarray(code_of(*(np.asarray(part, np.int64) for part in (flags, slots, *scores.T))))


def _within(places: Integers, count: int) -> bool:
    return places.ndim == 1 and bool(((places >= 0) & (places < count)).all())
