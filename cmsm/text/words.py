"""Reading a word, and the English words that are read as something else."""

import numpy as np

from cmsm.jit import helper
from cmsm.text.bytewise import Bytes, between, byte_at, chunk_at, chunk_of, put_chunk, repeated
from cmsm.text.keys import hash_of, mix, mix_chunk
from cmsm.text.letters import DIGIT, LETTER, byte_table

NOT = chunk_of("not")
ORDINARY, TITLE, STEM = -1, -2, -3  # other roles are the spelling of a verb that the word negates

_AUXILIARIES = ["do", "does", "did", "is", "are", "was", "were", "has", "have", "had"]
_AUXILIARIES += ["would", "could", "should", "must", "might", "need", "ought", ""]
_STEMS = {verb: verb for verb in _AUXILIARIES} | {"ca": "can", "wo": "will", "sha": "shall", "ai": "is"}
_ROLES = {
    **dict.fromkeys(["mr", "mrs", "ms", "dr", "st", "vs", "jr"], TITLE),
    **dict.fromkeys(["ca", "wo", "sha", "ai", *(f"{stem}n" for stem in _STEMS)], STEM),
    # í and õ are what an apostrophe becomes between Mac and Windows encodings.
    **{f"{stem}n{gap}t": chunk_of(verb) for stem, verb in _STEMS.items() for gap in (["", "í", "õ"] if stem else [""])},
    "cannot": chunk_of("can"),
}
# Each of these words has a slot to itself, so that telling them from all others takes no search.
_SLOT_SHIFT, _SLOTS = 40, 4096
_HASHES = np.array([0, *(hash_of(word.encode()) for word in _ROLES)])
_ROLE_OF_ROW = np.array([ORDINARY, *_ROLES.values()])
_ROW_OF_SLOT = np.zeros(_SLOTS, np.uint8)
_ROW_OF_SLOT[_HASHES[1:] >> _SLOT_SHIFT & _SLOTS - 1] = np.arange(1, len(_HASHES))

_SPACE, _APOSTROPHE, _BACKTICK, _DOT, _HYPHEN, _A, _I, _N, _T, _Z, _ZERO, _NINE = b" '`.-aintz09"
_CAPITAL_A, _CAPITAL_Z = b"AZ"
_FOR_APOSTROPHE = byte_table("'`\\\";? ")  # typed for it, put before it, or left where it was lost
_CASE_BITS = 0x2020202020202020
_FIRST_BYTES = np.array([(1 << 8 * length) - 1 for length in range(8)] + [-1])


@helper
def role_of(state: int) -> int:
    row = _ROW_OF_SLOT[state >> _SLOT_SHIFT & _SLOTS - 1]
    return int(_ROLE_OF_ROW[row]) if _HASHES[row] == state else ORDINARY


@helper
def plain_letters(text: bytes, at: int) -> int:
    """The mask of letters and digits, without those ASCII letters that start three alike."""
    alphabet = between(text, at, _A, _Z) | between(text, at, _CAPITAL_A, _CAPITAL_Z)
    stretched = repeated(text, at) & repeated(text, at + 1)
    return alphabet & ~stretched | between(text, at, _ZERO, _NINE) | between(text, at, 128, 255)


@helper
def copy_plain_letters(text: bytes, at: int, count: int, spelling: Bytes, end: int, state: int) -> int:
    """Copy them in lower case, and mix them into the hash."""
    chunk = chunk_at(text, at)
    if chunk & 0xFF0000F0 == _SPACE << 24 | 0xE0:  # one character, as in a script without spaces
        put_chunk(spelling, end, chunk)
        return mix(mix(mix(state, chunk & 0xFF), chunk >> 8 & 0xFF), chunk >> 16 & 0xFF)
    while True:
        chunk, length = chunk_at(text, at), min(count, 8)
        chunk = (chunk | ~chunk >> 2 & _CASE_BITS) & int(_FIRST_BYTES[np.uint64(length)])
        put_chunk(spelling, end, chunk)
        state = mix_chunk(state, chunk, length)
        if count <= 8:
            return state
        at, end, count = at + 8, end + 8, count - 8


@helper
def finish_word(text: bytes, at: int, spelling: Bytes, start: int, end: int, state: int) -> tuple[int, int, int]:
    """Go on with a word spelt from `start` to `end`, with "goooood" as "good" and "does n't" as "doesnt"."""
    last = byte_at(spelling, end - 1) if end > start else 0
    before_last = byte_at(spelling, end - 2) if end > start + 1 else 0
    while True:
        letter = int(LETTER[byte_at(text, at)])
        if letter == 0:
            if not (DIGIT[last] and byte_at(text, at) == _DOT and DIGIT[byte_at(text, at + 1)]):
                break
            letter = _DOT
        at += 1
        if not (letter == last and letter == before_last and _A <= letter <= _Z):
            put_chunk(spelling, end, letter)
            end, state, last, before_last = end + 1, mix(state, letter), letter, last

    apart = byte_at(text, at) == _SPACE and LETTER[byte_at(text, at + 1)] == _N
    if apart or last == _N:
        gap = t = at + 2 * apart
        while _FOR_APOSTROPHE[byte_at(text, t)] and t < gap + 3:
            t += 1
        if t > gap and LETTER[byte_at(text, t)] == _T and not LETTER[byte_at(text, t + 1)]:
            joined = mix(mix(state, _N) if apart else state, _T)
            certain = t == gap + 1 and byte_at(text, gap) == _APOSTROPHE
            # "won T-shirts", "rock n t.v."
            doubtful = byte_at(text, t - 1) == _SPACE and (byte_at(text, t + 1) == _HYPHEN or end == start + 1)
            if certain or (role_of(joined) >= 0 and not doubtful):
                put_chunk(spelling, end, _N | _T << 8 if apart else _T)
                return t + 1, end + 1 + apart, joined
    return at, end, state


@helper
def is_initial(text: bytes, at: int, letter: int) -> bool:
    """Whether a word of one byte before the dot at `at` is an initial. "I." and the end of "it's." are not."""
    before = byte_at(text, max(at - 2, 0))
    return letter >= _A and letter != _I and before != _APOSTROPHE and before != _BACKTICK
