"""A token's key, and the hash table that keys are looked up in.

A key is a 61-bit hash of the token's spelling, then two bits for its kind. Folds, random starts and model files
depend on keys, so the hash must never change.
"""

import numpy as np

from cmsm.jit import helper
from cmsm.text.bytewise import Integers, low_product

WORD, HASHTAG, PUNCTUATION, SENTENCE_END = range(4)
KIND_BITS = 3

SEED = 0x0BF29CE484222325
_FACTOR = 0x1E3779B97F4A7C15
_HASH_BITS = (1 << 61) - 1
_UNDO_ZEROS = np.array([pow(_FACTOR, length - 8, 1 << 61) for length in range(9)], np.int64)


@helper
def mix(state: int, byte: int) -> int:
    return low_product(state ^ byte, _FACTOR) & _HASH_BITS


@helper
def mix_chunk(state: int, chunk: int, length: int) -> int:
    """Mix in a chunk of `length` bytes and then zeros. A zero only multiplies, and undoing that saves a branch."""
    for shift in range(0, 64, 8):
        state = low_product(state ^ (chunk >> shift & 0xFF), _FACTOR)
    return low_product(state, int(_UNDO_ZEROS[np.uint64(length)])) & _HASH_BITS


def hash_of(spelling: bytes) -> int:
    state = SEED
    for byte in spelling:
        state = mix(state, byte)
    return state


def key_of(spelling: str, kind: int) -> int:
    return hash_of(spelling.encode()) << 2 | kind


def empty_table(entries: int) -> Integers:
    return np.zeros((2 << (entries + 1).bit_length(), 2), np.int64)


@helper
def probe(table: Integers, key: int) -> int:
    """The row of a table of (key, value) that holds the key, or the empty one where it would go."""
    mask = len(table) - 1
    row = (key >> 32) & mask
    while table[np.uint64(row), 0] != key and table[np.uint64(row), 0] != 0:
        row = (row + 1) & mask
    return row
