"""The default method's matrices, whose products cannot run away, and the link from a product to a score.

    | 1  send   score |     Between the first row and the last column lie channels. A word sends something into
    | 0  carry  hear  |     each, lets a share of what is there carry on, and adds what it hears there to the
    | 0  0      1     |     corner. `carry` is diagonal and within -1 and 1, so a word costs O(m).

`send`, `carry` and `hear` are the word's own vectors plus shared ones, weighted by 1, its score and its score's size.
A sentence's end is the word whose vectors are all zero, which empties the channels.

Channels go in groups of `LANES`. Flattened, `shared` is (group, `SHARED`, lane) and `own` (slot, group, `OWN`, lane).
"""

import math
from typing import NamedTuple

import numpy as np

from cmsm.jit import helper
from cmsm.model.simd.lanes import Floats, aligned, fetch, limit, size_of, store, zeros
from cmsm.text.bytewise import Integers

LANES = 16
GROUP = size_of(LANES)
SEND, CARRY, HEAR = range(OWN := 3)
SEND_ONE, SEND_SCORE, SEND_SIZE, HEAR_ONE, HEAR_SCORE, HEAR_SIZE, CARRY_ONE = range(SHARED := 7)

# Context may take this much from words that are all of one side, and no more: see `keep_side`.
_MOST_LOST = 0.6
_REVERSING_POWER = 4.0
_DILUTION = 0.4  # the power of its length by which a short text's sums are divided


class Link(NamedTuple):
    """How sums over a text become its evidence and intensity."""

    evidence: float  # to which the words add
    intensity: float
    short: float  # words that a text is taken to have besides its own
    long: float  # beyond this many words, a sum turns into a mean
    prior_evidence: float  # of a text with no known word, which so gets the mean label
    prior_intensity: float


class Text(NamedTuple):
    """One text's active words. `ones` is 1 for a word and 0 for a sentence's end, or empty for `completed` vectors."""

    slots: Integers
    scores: Floats
    ones: Floats


def group_count(m: int) -> int:
    return max(-(-(m - 2) // LANES), 1)


@helper
def _weigh(shared: Floats, first: int, score: float) -> Floats:
    """The part of `send` or of `hear` that follows the score. Their three shared vectors start at `first`."""
    return score * fetch(shared, first + LANES, GROUP) + abs(score) * fetch(shared, first + 2 * LANES, GROUP)


@helper
def word_vectors(shared: Floats, own: Floats, group: int, text: Text, place: int) -> tuple[Floats, Floats, Floats]:
    at, score = group * SHARED * LANES, text.scores[np.uint64(place)]
    mine = int(text.slots[np.uint64(place)]) + group * OWN * LANES
    send, hear = fetch(own, mine + SEND * LANES, GROUP), fetch(own, mine + HEAR * LANES, GROUP)
    carry = fetch(own, mine + CARRY * LANES, GROUP)
    if not len(text.ones):
        at += int(score < 0) * LANES
        send = send + score * fetch(shared, at + SEND_SCORE * LANES, GROUP)
        return send, carry, hear + score * fetch(shared, at + HEAR_SCORE * LANES, GROUP)
    one = text.ones[np.uint64(place)]
    send = send + _weigh(shared, at + SEND_ONE * LANES, score) + one * fetch(shared, at + SEND_ONE * LANES, GROUP)
    hear = hear + _weigh(shared, at + HEAR_ONE * LANES, score) + one * fetch(shared, at + HEAR_ONE * LANES, GROUP)
    return send, limit(carry + one * fetch(shared, at + CARRY_ONE * LANES, GROUP), 1.0), hear


def completed(shared: Floats, own: Floats) -> tuple[Floats, Floats]:
    """Both, flat, with the sums that need no text done once and for all.

    `own` gains the constant shared vectors, and a last slot for a sentence's end. In `shared`, the vectors for a score
    and for its size become those for a positive score and for a negative one.
    """
    by_side, vectors = aligned(*shared.shape), aligned(len(own) + 1, *own.shape[1:])
    by_side[:], vectors[-1] = shared, 0
    scores, sizes = [SEND_SCORE, HEAR_SCORE], [SEND_SIZE, HEAR_SIZE]
    by_side[:, scores] += shared[:, sizes]
    by_side[:, sizes] = shared[:, scores] - shared[:, sizes]
    np.add(own, shared[:, [SEND_ONE, CARRY_ONE, HEAR_ONE]], out=vectors[:-1])
    np.clip(vectors[:, :, CARRY], -1, 1, out=vectors[:, :, CARRY])
    return by_side.ravel(), vectors.ravel()


@helper
def carry_forward(shared: Floats, own: Floats, text: Text, count: int, heard: Floats, states: Floats) -> float:
    """What the words hear in all, which the product's corner holds besides their scores.

    `heard` gets it for each channel. `states`, unless empty, gets the channels before each word, group after group.
    `text.slots` are offsets into `own`.
    """
    summed = 0.0
    for group in range(len(heard) // LANES):
        state, so_far = zeros(shared, GROUP), zeros(shared, GROUP)
        for place in range(count):
            if len(states):
                store(states, (group * count + place) * LANES, state)
            send, carry, hear = word_vectors(shared, own, group, text, place)
            so_far, state = so_far + state * hear, state * carry + send
        store(heard, group * LANES, so_far)
    for at in range(0, len(heard), 4):  # in pairs, so that the additions need not wait for each other
        summed += float((heard[at] + heard[at + 1]) + (heard[at + 2] + heard[at + 3]))
    return summed


@helper
def keep_side(corner: float, scores: float, sizes: float) -> float:
    """The corner, kept on the side of its words unless some are of the other side.

    `scores` and `sizes` are the sums of the words' scores and of their absolute values, to which each shifter adds 1.
    So `sizes - scores` is 0 for a text of positive words alone, and each further one raises the floor.
    """
    kept = (1 - _MOST_LOST) * scores
    return min(max(corner, kept - _REVERSING_POWER * (sizes - scores)), kept + _REVERSING_POWER * (sizes + scores))


@helper
def keep_intensity(intensity: float, evidence: float, opposed: float) -> float:
    """Words of one side may not wear a score down to neutral by their intensity. `opposed` is the other side's size."""
    return max(intensity, -_MOST_LOST * (abs(evidence) + 1) - _REVERSING_POWER * opposed)


@helper
def share_of_each(short: float, long: float, words: int) -> float:
    """What a sum over so many words is multiplied by."""
    return ((short + 1) / (short + words)) ** _DILUTION / (1 + words / long) ** (1 - _DILUTION)


@helper
def polarity(evidence: float, intensity: float) -> tuple[float, float]:
    """P(good) - P(bad), and their sum. With neutral, the odds are e^evidence : e^-evidence : 2e^-intensity."""
    size = abs(evidence)
    other = math.exp(-2 * size)
    total = 1 + other + 2 * math.exp(min(-intensity - size, 700.0))
    return math.copysign((1 - other) / total, evidence), (1 + other) / total
