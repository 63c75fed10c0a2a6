"""A vocabulary's channel matrices (see `channels`), and reading texts with them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cmsm.jit import kernel
from cmsm.model import channels
from cmsm.model.channels import (
    LANES,
    OWN,
    SHARED,
    Link,
    Text,
    carry_forward,
    keep_intensity,
    keep_side,
    polarity,
    share_of_each,
)
from cmsm.model.codes import (
    ACTIVE,
    COMMON,
    EVIDENCE,
    FLAGS,
    INTENSITY,
    KNOWN,
    KNOWN_WORDS,
    MILD,
    READINGS,
    SCORE,
    SHIFTER,
    STEPS,
    WORDS,
    code_of,
    intensity_in,
    score_in,
    slot_in,
    table_of,
)
from cmsm.model.lookup import Fallbacks, fall_back, slip_table
from cmsm.model.pieces import spell
from cmsm.model.scale import Scale
from cmsm.model.simd.lanes import Floats
from cmsm.model.vocabulary import Vocabulary, codes_in
from cmsm.text.bytewise import Bytes, Integers
from cmsm.text.keys import KIND_BITS, PUNCTUATION, SENTENCE_END

_PLAIN_SECONDS_PER_GROUP, _PLAIN_SECONDS_TO_FALL_BACK = 4e-5, 3e-5
_LONGEST_FILLER = 8  # of mild words in a row that are common, where a repeat counts as three; any more are passed over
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
        codes = codes_in(self._table, keys)
        if len(codes) > 64 or any(0 <= code < PUNCTUATION for code in codes.tolist()):  # spares a first text the tables
            filler = fall_back.sized(len(keys) * _PLAIN_SECONDS_TO_FALL_BACK)
            filler(self._table, *self._fallbacks, spelling, bounds, codes)
        return codes

    def resembled(self, words: list[str]) -> Integers:
        """The code of the telling word that each is a typo of, or 0."""
        codes, nothing = np.zeros(len(words), np.int64), table_of(*np.empty((2, 0), np.int64))
        filler = fall_back.sized(len(words) * _PLAIN_SECONDS_TO_FALL_BACK)
        filler(nothing, self._slips, nothing, 1.0, *spell(words), codes)
        return codes

    def read(self, codes: Integers, text_ends: Integers, states: Floats = _NO_STATES) -> Floats:
        readings = np.empty((READINGS, len(text_ends)))
        reader = _read.sized(len(codes) * len(self.shared) * _PLAIN_SECONDS_PER_GROUP)
        reader(*self._arguments, codes, text_ends, readings, states)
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
            word = Text(np.array([slot_in(code) * self.own[0].size]), np.array([score], np.float32), np.ones(1, "f4"))
            vectors = [channels.word_vectors(shared, own, group, word, 0) for group in range(len(self.shared))]
            matrix[0, inner], matrix[inner, inner], matrix[inner, -1] = np.hstack(vectors)[:, : len(inner)]
            matrix[0, -1] = score
        if code & KIND_BITS == SENTENCE_END:
            matrix[:, inner] = 0
        return matrix

    @cached_property
    def _table(self) -> Integers:
        return table_of(self.vocabulary.keys, self.codes)

    @cached_property
    def _slips(self) -> Integers:
        return slip_table(self.vocabulary.take(self.telling).words, self.codes[self.telling])

    @cached_property
    def _fallbacks(self) -> Fallbacks:
        pieces = table_of(self.piece_keys, _codes(KNOWN, 0, self.piece_scores))
        return Fallbacks(self._slips, pieces, coverage_for(len(self.piece_keys)))

    @cached_property
    def _arguments(self) -> tuple[Floats, Floats, Floats]:
        numbers = np.array([*self.link, self.scale.low, self.scale.neutral, self.scale.high], np.float64)
        return self.shared.reshape(-1), self.own.astype(np.float32).reshape(-1), numbers


def coverage_for(pieces: int) -> float:
    """The more pieces a model knows, the more of them nonsense holds by chance."""
    return float(np.interp(np.log10(pieces), [3.7, 4.7], [0.55, 0.88])) if pieces else 1.0


def _codes(flags: Integers | int, slots: Integers | int, scores: Integers) -> Integers:
    return np.asarray(code_of(*(np.asarray(part, np.int64) for part in (flags, slots, *scores.T))))


def _within(places: Integers, count: int) -> bool:
    return places.ndim == 1 and bool(((places >= 0) & (places < count)).all())


@kernel
def _read(
    shared: Floats, own: Floats, numbers: Floats, codes: Integers, text_ends: Integers, readings: Floats, states: Floats
) -> None:
    link = Link(numbers[0], numbers[1], numbers[2], numbers[3], numbers[4], numbers[5])
    low, neutral, high = numbers[6], numbers[7], numbers[8]
    room, width = 2 * len(codes) + 1, len(shared) // SHARED
    text = Text(np.empty(room, np.int64), np.empty(room, np.float32), np.empty(room, np.float32))
    heard, start = np.empty(width, np.float32), 0
    for row in range(len(text_ends)):
        count = active = known = words = scores = sizes = intensities = filler = last = 0
        for at in range(start, text_ends[row]):
            code = int(codes[np.uint64(at)])
            is_word, is_active = int(code & KIND_BITS < PUNCTUATION), int(code & ACTIVE != 0)
            words, known = words + is_word, known + (is_word & int(code & KNOWN != 0))
            is_filler = int(code & MILD != 0) & int((code & COMMON != 0) | (code == last))
            filler = (filler + is_active + 2 * int(code == last)) * (is_filler | 1 - is_active)
            last = code if is_active else last
            if filler > _LONGEST_FILLER:
                code, is_active = code & KIND_BITS, 0
            score, active = score_in(code), active + is_active
            scores, intensities = scores + score, intensities + intensity_in(code)
            sizes += abs(score) + STEPS * int(code & SHIFTER != 0)
            place = np.uint64(count)
            text.slots[place], text.scores[place], text.ones[place] = slot_in(code) * OWN * width, score / STEPS, 1
            count += is_active
            place = np.uint64(count)
            text.slots[place], text.scores[place], text.ones[place] = 0, 0, 0
            count += int(code & KIND_BITS == SENTENCE_END)
        start = text_ends[row]
        corner = scores / STEPS + carry_forward(shared, own, text, count, heard, heard[:0])
        share = share_of_each(link.short, link.long, active) if known else 0.0
        added, opposed = share * keep_side(corner, scores / STEPS, sizes / STEPS), share * (sizes - abs(scores)) / STEPS
        evidence = link.evidence + added
        intensity = link.intensity + keep_intensity(share * intensities / STEPS, added, opposed)
        if not known:
            evidence, intensity = link.prior_evidence, link.prior_intensity
        side = polarity(evidence, intensity)[0]
        readings[SCORE, row] = min(max(neutral + side * (high - neutral if side > 0 else neutral - low), low), high)
        readings[KNOWN_WORDS, row], readings[WORDS, row] = known, words
        readings[EVIDENCE, row], readings[INTENSITY, row] = evidence, intensity
        for channel in range(states.shape[1]):
            states[row, channel] = share * heard[channel]
