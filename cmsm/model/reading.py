"""The kernel that takes texts, as codes, through channel matrices to their scores."""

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
from cmsm.model.scale import Scale
from cmsm.model.simd.lanes import Floats
from cmsm.text.bytewise import Integers
from cmsm.text.keys import KIND_BITS, PUNCTUATION, SENTENCE_END

_LONGEST_FILLER = 8  # of mild words in a row that are common, where a repeat counts as three; any more are passed over
_SHARES_READY = 128


def numbers_for(link: Link, scale: Scale) -> Floats:
    shares = [share_of_each(link.short, link.long, words) for words in range(_SHARES_READY)]
    return np.array([*link, scale.low, scale.neutral, scale.high, *shares], np.float64)


class _Sums(NamedTuple):
    """Over a text's active words. To `sizes`, each shifter adds 1."""

    active: int
    scores: float
    sizes: float
    intensities: float


@helper
def _count_words(codes: Integers) -> tuple[int, int]:
    """Known words, and all."""
    known = words = 0
    for at in range(len(codes)):
        is_word = int(int(codes[at]) & KIND_BITS < PUNCTUATION)
        known, words = known + (is_word & int(int(codes[at]) & KNOWN != 0)), words + is_word
    return known, words


@helper
def _arrange(codes: Integers, slot_size: int, end_slot: int, text: Text) -> tuple[int, _Sums]:
    """Fill `text` with the active words and the sentences' ends. Returns how many places that takes."""
    count = filler = last = active = scores = sizes = intensities = 0
    for at in range(len(codes)):
        code = int(codes[at])
        is_active, again = int(code & ACTIVE != 0), int(code == last)
        is_filler = int(code & MILD != 0) & (int(code & COMMON != 0) | again)
        filler = filler + is_active + 2 * again & -(is_filler | 1 - is_active)
        last = code if is_active else last
        if filler > _LONGEST_FILLER:
            code, is_active = code & KIND_BITS, 0
        score, place = score_in(code), np.uint64(count)
        active, scores, intensities = active + is_active, scores + score, intensities + intensity_in(code)
        sizes += abs(score) + (code & SHIFTER) * (STEPS // SHIFTER)
        text.slots[place], text.scores[place] = slot_in(code) * slot_size, np.float32(score) * np.float32(1 / STEPS)
        count += is_active
        if code & KIND_BITS == SENTENCE_END:
            text.slots[np.uint64(count)], text.scores[np.uint64(count)] = end_slot, 0
            count += 1
    return count, _Sums(active, scores / STEPS, sizes / STEPS, intensities / STEPS)


@kernel
def read_codes(
    shared: Floats, own: Floats, numbers: Floats, codes: Integers, text_ends: Integers, readings: Floats, states: Floats
) -> None:
    """`own` is `channels.completed`, and `numbers` come from `numbers_for`."""
    link = Link(numbers[0], numbers[1], numbers[2], numbers[3], numbers[4], numbers[5])
    low, neutral, high = numbers[6], numbers[7], numbers[8]
    room, width = 2 * len(codes) + 1, len(shared) // SHARED
    text = Text(np.empty(room, np.int64), np.empty(room, np.float32), np.empty(0, np.float32))
    heard, start = np.empty(width, np.float32), 0
    for row in range(len(text_ends)):
        its_codes, start = codes[start : text_ends[row]], text_ends[row]
        known, words = _count_words(its_codes)
        count, (active, scores, sizes, intensities) = _arrange(its_codes, OWN * width, len(own) - OWN * width, text)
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
        for channel in range(states.shape[1]):
            states[row, channel] = share * heard[channel]
