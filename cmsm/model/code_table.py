"""A fixed table from keys to codes, read without a branch, so that the processor can look for many keys at once.

It is a perfect hash. A key's bucket has a guide of 32 bits, and the guide is the multiplier that gives each of the
bucket's keys a row to itself. Its low half has a bit set for each of those keys, so most other keys touch no row, and
stay in the processor's cache. The rows (key, code) come first, then the guides. Row 0 is empty.
"""

import numpy as np

from cmsm.jit import helper, kernel
from cmsm.model.codes import Codes
from cmsm.text.bytewise import Bytes, Integers, chunk_at, low_product
from cmsm.text.keys import HASHTAG, KIND_BITS, PUNCTUATION

_ROWS_BYTES, _GUIDE_BYTES = 32, 4  # of a bucket, which has two rows
_BUCKET_BYTES = _ROWS_BYTES + _GUIDE_BYTES
_SPREAD = 0x1E3779B97F4A7C15


def code_table(keys: Integers, codes: Integers) -> Bytes:
    """Of equal keys, the first counts. It needs no kernel, so models load at once."""
    keys, first = np.unique(keys, return_index=True)
    size = 1 << len(keys).bit_length()
    table = np.zeros(size * _BUCKET_BYTES + _GUIDE_BYTES, np.uint8)
    filled, guides = table[: size * _ROWS_BYTES].view("<i8").reshape(-1, 2), table[size * _ROWS_BYTES :].view("<u4")
    buckets = keys >> 32 & size - 1
    np.bitwise_or.at(guides, buckets, (1 << (keys >> 28 & 15)).astype(np.uint32))
    # Where two keys want one row the later gets it, and the largest buckets are the hardest to place.
    waiting = np.argsort(np.bincount(buckets)[buckets].astype(np.uint8), kind="stable")
    claims, taken, failed_at = np.empty(2 * size, np.int32), np.arange(2 * size) == 0, np.full(size, -1, np.int32)
    for attempt in range(1 << 16):
        bucket = buckets[waiting]
        guides[bucket] = guide = guides[bucket] & 0xFFFF | attempt << 16
        rows = _row_of(keys[waiting], guide.astype(np.int64), size)
        claims[rows] = waiting
        failed_at[bucket[taken[rows] | (claims[rows] != waiting)]] = attempt
        again = failed_at[bucket] == attempt
        rows, placed, waiting = rows[~again], waiting[~again], waiting[again]
        taken[rows], filled[rows, 0], filled[rows, 1] = True, keys[placed], codes[first[placed]]
        if not len(waiting):
            return table
    raise ValueError("The keys are no hashes.")


@helper
def _row_of(key: Codes, guide: Codes, size: int) -> Codes:
    return (low_product(key, low_product(guide, _SPREAD) | 1) >> 32 & 0xFFFFFFFF) * size >> 31


@helper
def _guide(table: Bytes, key: int) -> int:
    size = len(table) // _BUCKET_BYTES
    return chunk_at(table, size * _ROWS_BYTES + (key >> 32 & size - 1) * _GUIDE_BYTES) & 0xFFFFFFFF


@helper
def may_hold(table: Bytes, key: int) -> int:
    """1 for the table's keys, and for about one in twenty others."""
    return _guide(table, key) >> (key >> 28 & 15) & 1


@helper
def code_in(table: Bytes, key: int) -> int:
    """0 for a key that the table lacks."""
    at = 16 * _row_of(key, _guide(table, key), len(table) // _BUCKET_BYTES) & -may_hold(table, key)
    return chunk_at(table, at + 8) & -int(chunk_at(table, at) == key)


def codes_in(table: Bytes, keys: Integers) -> tuple[Integers, int]:
    """With each token's kind, and how many words are unknown. An unknown hashtag counts as its word."""
    codes = np.empty(len(keys), np.int64)
    return codes, _look_up.sized(len(keys) * 2.5e-6)(table, keys, codes)


@helper
def look_up(table: Bytes, keys: Integers, codes: Integers) -> int:
    unknown = 0
    for at in range(len(keys)):
        key = int(keys[at])
        code = code_in(table, key)
        if key & KIND_BITS == HASHTAG and code == 0:
            code = code_in(table, key - HASHTAG)
        code |= key & KIND_BITS
        codes[at], unknown = code, unknown + (0 <= code < PUNCTUATION)
    return unknown


_look_up = kernel(look_up)
