"""A word that the model lacks falls back on what it resembles, and nonsense stays unknown."""

import numpy as np

from cmsm.jit import helper, kernel
from cmsm.model.code_table import code_in, code_table, may_hold
from cmsm.model.codes import ACTIVE, KNOWN, MOST_STEPS, code_of, intensity_in, score_in
from cmsm.model.pieces import LONGEST_WORD, MOST_PIECES, list_pieces
from cmsm.text.bytewise import Bytes, Integers, byte_at
from cmsm.text.keys import HASHTAG, PUNCTUATION, SEED, mix

_ENDINGS = np.array([(len(ending), int.from_bytes(ending)) for ending in (b"s", b"d", b"es", b"ed", b"ly", b"ing")])
_SHORTEST_STEM = 4
_SHORTEST_WITH_A_WRONG_LETTER = 6  # shorter words have too many real neighbours
# A slip's key is the sum of its letters times these, so that changing one letter is one step.
_PLACE_VALUES = np.array([pow(0x1E3779B97F4A7C15, at + 1, 2**49) for at in range(LONGEST_WORD)], np.int64)
_ANY, _E, _A, _Z = b"?eaz"


def slip_table(words: list[str], codes: Integers) -> Bytes:
    """The words with a letter left out, two letters swapped, or a letter marked as wrong or added.

    The first letter is taken to be right. Where two words have the same slip, the earlier one keeps it.
    """
    lengths = np.array([len(word) for word in words], int)
    width = lengths.max(initial=0) + 2
    letters = np.array(words, f"S{width}").view(np.uint8).reshape(-1, width).astype(np.int64)
    word, at = np.nonzero(np.arange(1, width) <= lengths[:, None])
    at += 1
    values = np.r_[0, _PLACE_VALUES]
    # What the letters before each place add to a key where they stand, one place earlier, and one later.
    early, here, late = (np.cumsum(letters * values[shift : shift + width], axis=1) for shift in range(3))
    head, whole, letter, value = here[word, at - 1], here[word, -1], letters[word, at], values[at + 1]
    swapped = whole + (letters[word, at + 1] - letter) * (value - values[at + 2]) * (at + 1 < lengths[word])
    left_out, wrong = head + early[word, -1] - early[word, at], whole + (_ANY - letter) * value
    added = head + _ANY * value + late[word, -1] - late[word, at - 1]
    within, long = at < lengths[word], lengths[word] >= _SHORTEST_WITH_A_WRONG_LETTER - 1
    rows, kinds = np.nonzero(np.column_stack([within, within & long, within & long, long]))
    return code_table(np.column_stack([swapped, left_out, wrong, added])[rows, kinds], codes[word[rows]])


@helper
def _mixed(state: int, spelling: Bytes, start: int, end: int) -> int:
    for at in range(start, end):
        state = mix(state, byte_at(spelling, at))
    return state


@helper
def _unstretched(table: Bytes, spelling: Bytes, start: int, end: int) -> int:
    """The word with one doubled letter made single, or with all of them. The scanner leaves no longer runs."""
    state, plain, code = SEED, SEED, 0
    for at in range(start, end):
        letter = byte_at(spelling, at)
        if at == start or letter != byte_at(spelling, at - 1):
            plain = mix(plain, letter)
        elif code == 0:
            code = code_in(table, _mixed(state, spelling, at + 1, end) << 2)
        state = mix(state, letter)
    return code or code_in(table, plain << 2)


@helper
def _uninflected(table: Bytes, spelling: Bytes, start: int, end: int, last_letters: int) -> int:
    code = 0
    for ending in range(len(_ENDINGS)):
        length = int(_ENDINGS[ending, 0])
        if (last_letters & (1 << 8 * length) - 1 == _ENDINGS[ending, 1]) & (end - length - start >= _SHORTEST_STEM):
            stem = _mixed(SEED, spelling, start, end - length)
            code = code or code_in(table, stem << 2) or code_in(table, mix(stem, _E) << 2) * int(length > 1)
    return code


@helper
def _corrected(slips: Bytes, key: int, spelling: Bytes, start: int, end: int) -> int:
    """With one letter wrong or added."""
    code = 0
    if end - start >= _SHORTEST_WITH_A_WRONG_LETTER:
        for at in range(end - 1, start, -1):
            change = (_ANY - byte_at(spelling, at)) * int(_PLACE_VALUES[np.uint64(at - start)])
            if may_hold(slips, key + change):
                code = code_in(slips, key + change) or code
    return code


@helper
def _respelt(table: Bytes, slips: Bytes, spelling: Bytes, start: int, end: int) -> int:
    key = last_letters = doubles = 0
    for at in range(start, end):
        letter = byte_at(spelling, at)
        key += letter * int(_PLACE_VALUES[np.uint64(at - start)])
        doubles |= int(letter == last_letters & 0xFF)
        last_letters = last_letters << 8 | letter
    return (
        (_unstretched(table, spelling, start, end) if doubles else 0)
        or code_in(slips, key)
        or _uninflected(table, spelling, start, end, last_letters)
        or _corrected(slips, key, spelling, start, end)
    )


@helper
def _from_pieces(pieces: Bytes, coverage: float, spelling: Bytes, start: int, end: int, keys: Integers) -> int:
    """`coverage` is the share of a word's pieces that must be known."""
    count = list_pieces(spelling, start, end, keys, 0)
    too_few, found = int(coverage * count), 0
    for place in range(count):
        found += may_hold(pieces, int(keys[np.uint64(place)]))
    if found <= too_few:
        return 0
    found = score = intensity = 0
    for place in range(count):
        code = code_in(pieces, int(keys[np.uint64(place)]))
        found, score, intensity = found + int(code != 0), score + score_in(code), intensity + intensity_in(code)
    score, intensity = min(max(score, -MOST_STEPS), MOST_STEPS), min(max(intensity, -MOST_STEPS), MOST_STEPS)
    return code_of(KNOWN | ACTIVE, 0, score, intensity) * int(found > too_few)


@helper
def fill_unknown(
    table: Bytes,
    slips: Bytes,
    pieces: Bytes,
    coverage: float,
    spelling: Bytes,
    bounds: Integers,
    codes: Integers,
    keys: Integers,
) -> None:
    """Fill in the codes of unknown words that resemble known ones. `keys` is room for `MOST_PIECES`."""
    for at in range(len(codes)):
        kind = int(codes[at])
        if not 0 <= kind < PUNCTUATION:
            continue
        start, end, code = int(bounds[at]) + int(kind == HASHTAG), int(bounds[at + 1]), 0
        if end - start <= LONGEST_WORD and _A <= byte_at(spelling, start) <= _Z:
            code = _respelt(table, slips, spelling, start, end)
        if code == 0 and coverage < 1:
            code = _from_pieces(pieces, coverage, spelling, start, end, keys)
        codes[at] = code | kind


@kernel
def fall_back(
    table: Bytes, slips: Bytes, pieces: Bytes, coverage: float, spelling: Bytes, bounds: Integers, codes: Integers
) -> None:
    fill_unknown(table, slips, pieces, coverage, spelling, bounds, codes, np.empty(MOST_PIECES, np.int64))
