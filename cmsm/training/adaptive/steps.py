"""One AdaGrad pass over texts.

A word's score and intensity are its own, plus those of its features, such as its pieces. The loss acts on the error of
the polarity. With the link of `channels.polarity`, the squared loss makes that the cross-entropy of a soft label.
"""

from typing import Any, NamedTuple

import numpy as np

from cmsm.jit import helper, kernel
from cmsm.model.channels import (
    CARRY,
    CARRY_ONE,
    GROUP,
    HEAR,
    HEAR_ONE,
    HEAR_SCORE,
    HEAR_SIZE,
    LANES,
    SEND,
    SEND_ONE,
    SEND_SCORE,
    SEND_SIZE,
    SHARED,
    Text,
    carry_forward,
    polarity,
    share_of_each,
    word_vectors,
)
from cmsm.model.simd.lanes import Floats, fetch, limit, root, store, total, zeros
from cmsm.text.bytewise import Integers, low_product
from cmsm.training.slopes import slope_at

SCORE, INTENSITY, SQUARES, USES = range(COLUMNS := 4)
WORD_FACTS = np.dtype(
    [
        ("slot", "i8"),  # an offset into `own`
        ("first", "i4"),  # its features
        ("end", "i4"),
        ("rate", "f4"),
        ("dropout", "f4"),
        ("active", "i4"),
        ("ends_sentence", "i4"),
    ]
)
_TOKENS_PER_SHARED_STEP = 32  # a step for each short phrase would cost more than the phrase
LARGEST_OWN_CARRY = 1.8


class Parameters(NamedTuple):
    """All flat, and all float32."""

    words: Floats  # word, column
    features: Floats  # feature, column
    own: Floats
    shared: Floats
    shared_squares: Floats
    link: Floats  # evidence, intensity, and their squares


class Words(NamedTuple):
    """What stays fixed."""

    facts: np.ndarray  # of `WORD_FACTS`
    features: Integers
    values: Floats  # of each entry of `features`
    feature_rates: Floats


class Examples(NamedTuple):
    ids: Integers
    offsets: Integers
    targets: Floats
    weights: Floats


class Rates(NamedTuple):
    score: float
    intensity: float
    send: float
    carry: float
    hear: float
    shared: float
    link: float
    score_squares: float
    feature_squares: float
    own_squares: float
    error_unit: float  # errors are measured in this before the loss's slope is read
    short: float
    long: float


class Scratch(NamedTuple):
    words: Integers  # of each place in a text
    states: Floats
    score_slopes: Floats  # of each place, still to be summed over lanes
    steps: Floats
    shared_slopes: Floats


@helper
def _gather(
    learned: Parameters, words: Words, ids: Integers, chance: int, text: Text, present: Integers
) -> tuple[int, int, float, float]:
    """Fill `text`, leaving words out at random unless `chance` is 0. Returns its places, words and two sums."""
    count = active = 0
    scores = intensities = np.float32(0)
    for token in range(len(ids)):
        word = np.uint64(ids[token])
        facts, at = words.facts[word], word * np.uint64(COLUMNS)
        chance = low_product(chance, 6364136223846793005)
        used = facts.active & int((chance == 0) | (chance >> 33 & 0x7FFFFFFF >= facts.dropout * 2**31))
        score, intensity = learned.words[at], learned.words[at + np.uint64(INTENSITY)]
        for entry in range(np.uint64(facts.first), np.uint64(facts.end)):
            feature, value = np.uint64(words.features[entry] * COLUMNS), words.values[entry]
            score += value * learned.features[feature]
            intensity += value * learned.features[feature + np.uint64(INTENSITY)]
        place = np.uint64(count)
        present[place], text.slots[place], text.scores[place], text.ones[place] = word, facts.slot, score, 1
        count, active = count + used, active + used
        scores, intensities = scores + np.float32(used) * score, intensities + np.float32(used) * intensity
        place = np.uint64(count)
        present[place], text.slots[place], text.scores[place], text.ones[place] = -1, 0, 0, 0
        count += facts.ends_sentence
    return count, active, float(scores), float(intensities)


@helper
def _add(target: Floats, at: int, change: Floats) -> None:
    store(target, at, fetch(target, at, GROUP) + change)


@helper
def _carry_backward(
    learned: Parameters, rates: Rates, text: Text, count: int, group: int, slope: float, scratch: Scratch
) -> None:
    """For one group of channels: step the words' own vectors, and note the slopes of all that they share."""
    shared, own, first = learned.shared, learned.own, group * SHARED * LANES
    later = send_one = send_score = send_size = hear_one = hear_score = hear_size = carry_one = zeros(shared, GROUP)
    for place in range(count - 1, -1, -1):
        at = np.uint64(place)
        one, score, state = (
            text.ones[at],
            text.scores[at],
            fetch(scratch.states, (group * count + place) * LANES, GROUP),
        )
        _, carry, hear = word_vectors(shared, own, group, text, place)
        of_send, of_hear = one * later, (one * slope) * state
        of_carry, later = of_send * state, later * carry + slope * hear

        send_one, hear_one, carry_one = send_one + of_send, hear_one + of_hear, carry_one + of_carry
        send_score, hear_score = send_score + score * of_send, hear_score + score * of_hear
        send_size, hear_size = send_size + abs(score) * of_send, hear_size + abs(score) * of_hear
        sign = np.float32(int(score > 0) - int(score < 0))
        sending = fetch(shared, first + SEND_SCORE * LANES, GROUP) + sign * fetch(
            shared, first + SEND_SIZE * LANES, GROUP
        )
        hearing = fetch(shared, first + HEAR_SCORE * LANES, GROUP) + sign * fetch(
            shared, first + HEAR_SIZE * LANES, GROUP
        )
        _add(scratch.score_slopes, place * LANES, of_send * sending + of_hear * hearing)

        step, mine = scratch.steps[at], text.slots[at] + group * 3 * LANES
        _add(own, mine + SEND * LANES, (step * rates.send) * of_send)
        _add(own, mine + HEAR * LANES, (step * rates.hear) * of_hear)
        carried = fetch(own, mine + CARRY * LANES, GROUP) + (step * rates.carry) * of_carry
        store(own, mine + CARRY * LANES, limit(carried, LARGEST_OWN_CARRY))
    _add(scratch.shared_slopes, first + SEND_ONE * LANES, send_one)
    _add(scratch.shared_slopes, first + SEND_SCORE * LANES, send_score)
    _add(scratch.shared_slopes, first + SEND_SIZE * LANES, send_size)
    _add(scratch.shared_slopes, first + HEAR_ONE * LANES, hear_one)
    _add(scratch.shared_slopes, first + HEAR_SCORE * LANES, hear_score)
    _add(scratch.shared_slopes, first + HEAR_SIZE * LANES, hear_size)
    _add(scratch.shared_slopes, first + CARRY_ONE * LANES, carry_one)


@helper
def _step_pair(table: Floats, row: int, rate: float, squares: float, of_score: float, of_intensity: float) -> None:
    at = np.uint64(row * COLUMNS)
    table[at + np.uint64(SQUARES)] += of_score * of_score
    table[at + np.uint64(USES)] += np.float32(1)
    step = rate / np.sqrt(table[at + np.uint64(SQUARES)] + squares)
    table[at] -= step * of_score
    table[at + np.uint64(INTENSITY)] -= step * of_intensity


@helper
def _step_scores(
    learned: Parameters, words: Words, rates: Rates, count: int, slope: float, of_intensity: float, scratch: Scratch
) -> None:
    for place in range(count):
        word = scratch.words[place]
        if word >= 0:
            facts, of_score = (
                words.facts[np.uint64(word)],
                slope + total(fetch(scratch.score_slopes, place * LANES, GROUP)),
            )
            _step_pair(learned.words, word, rates.score * facts.rate, rates.score_squares, of_score, of_intensity)
            for entry in range(np.uint64(facts.first), np.uint64(facts.end)):
                feature, value = words.features[entry], words.values[entry]
                rate = words.feature_rates[np.uint64(feature)]
                _step_pair(
                    learned.features, feature, rate, rates.feature_squares, value * of_score, value * of_intensity
                )


@helper
def _step_shared(learned: Parameters, rate: float, slopes: Floats) -> None:
    for at in range(0, len(slopes), LANES):
        slope = fetch(slopes, at, GROUP)
        _add(learned.shared_squares, at, slope * slope)
        _add(learned.shared, at, -rate * slope / root(fetch(learned.shared_squares, at, GROUP)))
        store(slopes, at, zeros(slopes, GROUP))


@helper
def _step_link(link: Floats, at: int, rate: float, slope: float) -> None:
    link[at + 2] += slope * slope
    link[at] -= rate * slope / np.sqrt(link[at + 2])


@kernel
def train_pass(
    learned: Parameters,
    words: Words,
    rows: Examples,
    rates: Rates,
    slopes: Floats,
    order: Integers,
    chance: int,
    sums: Floats,
) -> None:
    """Step after each of the rows in `order`. If `chance` is 0, only read them.

    `sums` gets what the words of each add to the link's evidence and intensity.
    """
    room, width = 2, len(learned.shared) // SHARED
    for row in order:
        room = max(room, 2 * (rows.offsets[row + 1] - rows.offsets[row]) + 1)
    floats = np.zeros(room * (3 + width + LANES) + width + len(learned.shared), np.float32)
    integers = np.empty(2 * room, np.int64)
    text, heard = Text(integers[:room], floats[:room], floats[room : 2 * room]), floats[2 * room : 2 * room + width]
    rest = floats[2 * room + width :]
    ends = room * width, room * (width + LANES), room * (width + LANES + 1)
    scratch = Scratch(
        integers[room:], rest[: ends[0]], rest[ends[0] : ends[1]], rest[ends[1] : ends[2]], rest[ends[2] :]
    )
    waiting = 0
    for turn, row in enumerate(order):
        ids = rows.ids[rows.offsets[row] : rows.offsets[row + 1]]
        draw = low_product(chance + 2 * turn, 0x2545F4914F6CDD1D) & 0x7FFFFFFFFFFFFFFF if chance and len(ids) > 1 else 0
        count, active, scores, intensities = _gather(learned, words, ids, draw, text, scratch.words)
        corner = scores + carry_forward(learned.shared, learned.own, text, count, heard, scratch.states)
        share = share_of_each(rates.short, rates.long, active)
        sums[0, turn], sums[1, turn] = share * corner, share * intensities
        if chance == 0:
            continue

        side, strength = polarity(learned.link[0] + sums[0, turn], learned.link[1] + sums[1, turn])
        target, weight = rows.targets[row], rows.weights[row]
        of_evidence = weight * rates.error_unit * slope_at(slopes, (side - target) / rates.error_unit)
        of_intensity = weight * (strength - abs(target))
        _step_link(learned.link, 0, rates.link, of_evidence)
        _step_link(learned.link, 1, rates.link, of_intensity)

        slope: Any = np.float32(share * of_evidence)  # single precision from here on
        on_intensity: Any = np.float32(share * of_intensity * rates.intensity)
        for place in range(count):
            squares = learned.words[np.uint64(max(scratch.words[place], 0) * COLUMNS + SQUARES)]
            scratch.steps[place] = -np.float32(text.slots[place] > 0) / np.sqrt(squares + rates.own_squares)
            store(scratch.score_slopes, place * LANES, zeros(floats, GROUP))
        for group in range(width // LANES):
            _carry_backward(learned, rates, text, count, group, slope, scratch)
        _step_scores(learned, words, rates, count, slope, on_intensity, scratch)
        waiting += count
        if waiting >= _TOKENS_PER_SHARED_STEP:
            _step_shared(learned, rates.shared, scratch.shared_slopes)
            waiting = 0
