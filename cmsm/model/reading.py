"""The kernels that take texts through channel matrices to their scores."""

from typing import NamedTuple

import numpy as np

from cmsm.jit import helper, kernel
from cmsm.model.channels import (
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
from cmsm.model.code_table import look_up
from cmsm.model.codes import (
    ACTIVE,
    COMMON,
    EVIDENCE,
    INTENSITY,
    KNOWN,
    KNOWN_WORDS,
    MILD,
    SCORE,
    SHIFTER,
    STEPS,
    WORDS,
    intensity_in,
    score_in,
    slot_in,
)
from cmsm.model.lookup import fill_unknown
from cmsm.model.pieces import MOST_PIECES
from cmsm.model.scale import Scale
from cmsm.model.simd.lanes import Floats
from cmsm.text.bytewise import Bytes, Integers
from cmsm.text.keys import KIND_BITS, PUNCTUATION, SENTENCE_END
from cmsm.text.scanner import scan

_LONGEST_FILLER = 8  # of mild words in a row that are common, where a repeat counts as three; any more are passed over
_SHARES_READY = 128
# By a code's lowest bits: 1 for a word, and 32 bits higher 1 for a known word.
_WORDS = np.array([(bits & KIND_BITS < PUNCTUATION) * (1 + (bits // KNOWN << 32)) for bits in range(2 * KNOWN)])


def numbers_for(link: Link, scale: Scale) -> Floats:
    shares = [share_of_each(link.short, link.long, words) for words in range(_SHARES_READY)]
    return np.array([*link, scale.low, scale.neutral, scale.high, *shares], np.float64)


class _Sums(NamedTuple):
    """Three counts of a text's words, and three sums over the active ones. To `sizes`, each shifter adds 1."""

    known: int
    words: int
    active: int
    scores: float
    sizes: float
    intensities: float


@helper
def _arrange(codes: Integers, slot_size: int, end_slot: int, text: Text) -> tuple[int, _Sums]:
    """Fill `text` with the active words and the sentences' ends. Returns how many places that takes."""
    count = ends = filler = words = scores = sizes = intensities = 0
    last = KIND_BITS  # no active word's code
    for at in range(len(codes)):
        code = int(codes[at])
        words += int(_WORDS[code & (KNOWN | KIND_BITS)])
        flags, steps = (code | COMMON, 3) if code == last else (code, 1)
        longer = filler + steps if flags & (MILD | COMMON) == MILD | COMMON else 0
        is_active = code & ACTIVE != 0
        filler, last = longer if is_active else filler, code if is_active else last
        if filler <= _LONGEST_FILLER:
            score, place = score_in(code), np.uint64(count)
            scores, intensities = scores + score, intensities + intensity_in(code)
            sizes += abs(score) + (code & SHIFTER) * (STEPS // SHIFTER)
            text.slots[place], text.scores[place] = slot_in(code) * slot_size, np.float32(score) * np.float32(1 / STEPS)
            count += is_active
        if code & KIND_BITS == SENTENCE_END:
            text.slots[np.uint64(count)], text.scores[np.uint64(count)] = end_slot, 0
            count, ends = count + 1, ends + 1
    counts = words >> 32, words & 0xFFFFFFFF, count - ends
    return count, _Sums(*counts, scores / STEPS, sizes / STEPS, intensities / STEPS)


@helper
def _read(
    shared: Floats,
    own: Floats,
    numbers: Floats,
    codes: Integers,
    text_ends: Integers,
    readings: Floats,
    states: Floats,
    slots: Integers,
    floats: Floats,
) -> None:
    """`slots` and `floats` are room to work in: two places for each code, and in `floats` one for each channel too."""
    link = Link(numbers[0], numbers[1], numbers[2], numbers[3], numbers[4], numbers[5])
    low, neutral, high = numbers[6], numbers[7], numbers[8]
    width, start = len(shared) // SHARED, 0
    text, heard = Text(slots, floats[width:], floats[:0]), floats[:width]
    for row in range(len(text_ends)):
        count, sums = _arrange(codes[start : text_ends[row]], OWN * width, len(own) - OWN * width, text)
        start, (known, words, active, scores, sizes, intensities) = text_ends[row], sums
        corner = scores + carry_forward(shared, own, text, count, heard, heard[:0])
        share = numbers[9 + active] if active < _SHARES_READY else share_of_each(link.short, link.long, active)
        share *= known > 0
        added, opposed = share * keep_side(corner, scores, sizes), share * (sizes - abs(scores))
        evidence = link.evidence + added
        intensity = link.intensity + keep_intensity(share * intensities, added, opposed)
        if not known:
            evidence, intensity = link.prior_evidence, link.prior_intensity
        side = polarity(evidence, intensity)[0]
        readings[SCORE, row] = min(max(neutral + side * (high - neutral if side > 0 else neutral - low), low), high)
        readings[KNOWN_WORDS, row], readings[WORDS, row] = known, words
        readings[EVIDENCE, row], readings[INTENSITY, row] = evidence, intensity
        for channel in range(width if len(states) else 0):
            states[row, channel] = share * heard[channel]


@kernel
def read_codes(
    shared: Floats, own: Floats, numbers: Floats, codes: Integers, text_ends: Integers, readings: Floats, states: Floats
) -> None:
    """The vectors are `channels.completed`, and `numbers` come from `numbers_for`."""
    slots, floats = np.empty(2 * len(codes), np.int64), np.empty(2 * len(codes) + len(shared), np.float32)
    _read(shared, own, numbers, codes, text_ends, readings, states, slots, floats)


@kernel
def read_packed(
    packed: bytes,
    readings: Floats,
    table: Bytes,
    slips: Bytes,
    pieces: Bytes,
    coverage: float,
    shared: Floats,
    own: Floats,
    numbers: Floats,
) -> None:
    """Scanning, looking up and `read_codes` in one call, since for a short text each call costs more than its work."""
    size, texts = len(packed), readings.shape[1]
    integers, spelling = np.empty(2 * size + texts, np.int64), np.empty(2 * size, np.uint8)
    keys, bounds, text_ends = integers[:size], integers[size : 2 * size], integers[2 * size :]
    bounds[0] = 0
    codes = keys[: scan(packed, keys, spelling, bounds[1:], text_ends)]  # each takes its key's place
    room = np.empty(max(2 * len(codes), MOST_PIECES), np.int64)
    if look_up(table, codes, codes):
        fill_unknown(table, slips, pieces, coverage, spelling, bounds, codes, room)
    floats = np.empty(2 * len(codes) + len(shared), np.float32)
    _read(shared, own, numbers, codes, text_ends, readings, readings[:0], room, floats)
