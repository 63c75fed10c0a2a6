"""From tokens to codes. A word that the model lacks falls back on what it resembles, and nonsense stays unknown."""

from typing import NamedTuple

import numpy as np

from cmsm.jit import helper, kernel
from cmsm.model.codes import ACTIVE, KNOWN, MOST_STEPS, code_of, intensity_in, score_in, table_of
from cmsm.model.pieces import LONGEST_WORD, MOST_PIECES, list_pieces
from cmsm.text.bytewise import Bytes, Integers
from cmsm.text.keys import HASHTAG, KIND_BITS, PUNCTUATION, SEED, WORD, mix, probe

_ENDINGS = np.array([list(ending.ljust(4, b"\0")) for ending in (b"s", b"d", b"es", b"ed", b"ly", b"ing")])
_SHORTEST_STEM = 4
_SHORTEST_WITH_A_WRONG_LETTER = 6  # shorter words have too many real neighbours
# A slip's key is the sum of its letters times these, so that changing one letter is one step.
_PLACE_VALUES = np.array([pow(0x1E3779B97F4A7C15, at + 1, 2**49) for at in range(LONGEST_WORD)], np.int64)
_ANY, _E, _A, _Z = b"?eaz"


class Fallbacks(NamedTuple):
    slips: Integers  # see `slip_table`
    pieces: Integers  # a table from pieces to codes
    coverage: float  # the share of a word's pieces that must be known


def slip_table(words: list[str], codes: Integers) -> Integers:
    """The words with a letter left out, two letters swapped, or a letter marked as wrong or added.

    The first letter is taken to be right. Where two words have the same slip, the earlier one keeps it.
    """
    slips: dict[str, int] = {}
    for word, code in zip(reversed(words), reversed(codes.tolist()), strict=True):
        for at in range(1, len(word)):
            head, tail = word[:at], word[at + 1 :]
            slips[head + tail[:1] + word[at] + tail[1:]] = code
            if len(word) >= _SHORTEST_WITH_A_WRONG_LETTER - 1:
                slips[head + tail] = slips[f"{head}?{tail}"] = slips[f"{head}?{word[at:]}"] = slips[f"{word}?"] = code
    spelt = np.array(list(slips), np.bytes_)
    keys = spelt.view(np.uint8).reshape(len(slips), spelt.itemsize) @ _PLACE_VALUES[: spelt.itemsize]
    return table_of(keys, np.array(list(slips.values()), np.int64))


@helper
def _code(table: Integers, key: int) -> int:
    """Two rows are read with no branch on what they hold, so that the processor can look for many keys at once."""
    row = np.uint64((key >> 32) & len(table) - 1)
    after = np.uint64((key >> 32) + 1 & len(table) - 1)
    first, second = int(table[row, 0]), int(table[after, 0])
    if (first != key) & (first != 0) & (second != key) & (second != 0):
        return int(table[np.uint64(probe(table, key)), 1])
    return int(table[row, 1]) & -int(first == key) | int(table[after, 1]) & -int(second == key)


@helper
def _mixed(state: int, spelling: Bytes, start: int, end: int) -> int:
    for at in range(start, end):
        state = mix(state, int(spelling[np.uint64(at)]))
    return state


@helper
def _unstretched(table: Integers, spelling: Bytes, start: int, end: int) -> int:
    """The word with one doubled letter made single, or with all of them. The scanner leaves no longer runs."""
    state, plain, code = SEED, SEED, 0
    for at in range(start, end):
        letter = int(spelling[np.uint64(at)])
        if at == start or letter != spelling[np.uint64(at - 1)]:
            plain = mix(plain, letter)
        elif code == 0:
            code = _code(table, _mixed(state, spelling, at + 1, end) << 2)
        state = mix(state, letter)
    if code == 0 and plain != state:
        code = _code(table, plain << 2)
    return code


@helper
def _uninflected(table: Integers, spelling: Bytes, start: int, end: int) -> int:
    for ending in range(len(_ENDINGS)):
        length = 1 + int(_ENDINGS[ending, 1] != 0) + int(_ENDINGS[ending, 2] != 0)
        matches = end - length - start >= _SHORTEST_STEM
        for at in range(length):
            matches = matches and spelling[np.uint64(end - length + at)] == _ENDINGS[ending, at]
        if matches:
            stem = _mixed(SEED, spelling, start, end - length)
            code = _code(table, stem << 2)
            if code == 0 and length > 1:
                code = _code(table, mix(stem, _E) << 2)
            if code:
                return code
    return 0


@helper
def _slip_key(spelling: Bytes, start: int, end: int) -> int:
    key = 0
    for at in range(start, end):
        key += int(spelling[np.uint64(at)]) * int(_PLACE_VALUES[np.uint64(at - start)])
    return key


@helper
def _corrected(slips: Integers, key: int, spelling: Bytes, start: int, end: int) -> int:
    """With one letter wrong or added."""
    code = 0
    if end - start >= _SHORTEST_WITH_A_WRONG_LETTER:
        for at in range(end - 1, start, -1):
            change = (_ANY - int(spelling[np.uint64(at)])) * int(_PLACE_VALUES[np.uint64(at - start)])
            code = _code(slips, key + change) or code
    return code


@helper
def _from_pieces(fallbacks: Fallbacks, spelling: Bytes, start: int, end: int, keys: Integers) -> int:
    count = list_pieces(spelling, start, end, keys, 0)
    missing = score = intensity = 0
    too_many = count - int(fallbacks.coverage * count)
    for place in range(count):
        code = _code(fallbacks.pieces, int(keys[np.uint64(place)]))
        missing, score, intensity = missing + int(code == 0), score + score_in(code), intensity + intensity_in(code)
        if missing == too_many:
            break
    if missing == too_many:
        return 0
    score, intensity = min(max(score, -MOST_STEPS), MOST_STEPS), min(max(intensity, -MOST_STEPS), MOST_STEPS)
    return code_of(KNOWN | ACTIVE, 0, score, intensity)


@kernel
def look_up(table: Integers, keys: Integers, codes: Integers) -> None:
    """An unknown hashtag counts as its word."""
    for at in range(len(keys)):
        key = int(keys[at])
        code = int(table[np.uint64(probe(table, key)), 1])  # common words are found at once, where a branch is quicker
        if key & KIND_BITS == HASHTAG and code == 0:
            code = _code(table, key - HASHTAG + WORD)
        codes[at] = code | key & KIND_BITS


@kernel
def fall_back(
    table: Integers,
    slips: Integers,
    pieces: Integers,
    coverage: float,
    spelling: Bytes,
    bounds: Integers,
    codes: Integers,
) -> None:
    """Fill in the codes of unknown words that resemble known ones."""
    fallbacks, keys = Fallbacks(slips, pieces, coverage), np.empty(MOST_PIECES, np.int64)
    for at in range(len(codes)):
        kind = int(codes[at])
        if not 0 <= kind < PUNCTUATION:
            continue
        start, end, code = int(bounds[at]) + int(kind == HASHTAG), int(bounds[at + 1]), 0
        if end - start <= LONGEST_WORD and _A <= spelling[np.uint64(start)] <= _Z:
            key = _slip_key(spelling, start, end)
            code = (
                _unstretched(table, spelling, start, end)
                or _code(slips, key)
                or _uninflected(table, spelling, start, end)
                or _corrected(slips, key, spelling, start, end)
            )
        if code == 0 and coverage < 1:
            code = _from_pieces(fallbacks, spelling, start, end, keys)
        codes[at] = code | kind
