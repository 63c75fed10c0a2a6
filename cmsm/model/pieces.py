"""The pieces of a word: each run of three to five characters, counting its start and its end as characters."""

import numpy as np

from cmsm.jit import helper, kernel
from cmsm.text.bytewise import Bytes, Integers
from cmsm.text.keys import SEED, mix

_EDGE = 1  # no word holds this byte
LONGEST_WORD = 60  # bytes; longer words have no pieces
MOST_PIECES = (LONGEST_WORD + 1) * 3


@helper
def _continues_character(byte: int) -> bool:
    return byte & 0xC0 == 0x80


@helper
def list_pieces(spelling: Bytes, start: int, end: int, keys: Integers, count: int) -> int:
    """Write the word's pieces' keys from place `count` on, and return the new count. One character has none."""
    if end - start > LONGEST_WORD:
        return count
    # The hashes of the runs that began with this character and with each of the four before it.
    one, two, three, four, five = SEED, mix(SEED, _EDGE), SEED, SEED, SEED
    before, characters = count, 1
    for at in range(start, end + 1):
        byte = int(spelling[np.uint64(at)]) if at < end else _EDGE
        one, two, three, four, five = mix(one, byte), mix(two, byte), mix(three, byte), mix(four, byte), mix(five, byte)
        if at + 1 < end and _continues_character(int(spelling[np.uint64(at + 1)])):
            continue
        characters += 1
        keys[np.uint64(count)], keys[np.uint64(count + 1)], keys[np.uint64(count + 2)] = (
            three << 2,
            four << 2,
            five << 2,
        )
        count += min(characters - 2, 3)
        one, two, three, four, five = SEED, one, two, three, four
    return count if count > before + 1 else before


@kernel
def _list_all(spelling: Bytes, bounds: Integers, keys: Integers, offsets: Integers) -> None:
    for word in range(len(bounds) - 1):
        offsets[word + 1] = list_pieces(spelling, int(bounds[word]), int(bounds[word + 1]), keys, int(offsets[word]))


def spell(words: list[str]) -> tuple[Bytes, Integers]:
    """Words as the scanner gives them: their bytes, and the bounds between them."""
    encoded = list(map(str.encode, words))
    return np.frombuffer(bytearray().join(encoded), np.uint8), np.cumsum([0, *map(len, encoded)])


def pieces_of(words: list[str]) -> tuple[Integers, Integers]:
    """The keys of all the words' pieces, and where each word's begin."""
    spelling, bounds = spell(words)
    keys, offsets = np.empty(3 * len(spelling) + 3, np.int64), np.zeros(len(bounds), np.int64)
    _list_all.sized(len(spelling) * 8e-6)(spelling, bounds, keys, offsets)
    return keys[: offsets[-1]], offsets
