"""The tokeniser's one pass over folded bytes, and the hash table that its keys are looked up in.

A token's key is a 61-bit hash of its spelling, then two bits for its kind. Model files store these keys, so
any change to what this module or `folding` yields needs a new `TOKENISER_VERSION` beside the old one.
"""

import string
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cmsm.jit import helper

TOKENISER_VERSION = 1
PLAIN_SECONDS_PER_BYTE = 2e-6
WORD, HASHTAG, PUNCTUATION, SENTENCE_END = range(4)
KIND_BITS = 3

Bytes = NDArray[np.uint8]
Integers = NDArray[Any]

_SEED = 0x0BF29CE484222325
_SPACE, _APOSTROPHE, _HASH, _DOT, _HYPHEN, _SLASH, _LESS, _GREATER, _COLON = b" '#.-/<>:"
_A, _B, _I, _N, _O, _R, _T, _ZERO, _THREE, _NINE = b"abinort039"


def _byte_table(pairs: dict[str, str] | str) -> Bytes:
    table = np.zeros(256, np.uint8)
    for character in pairs:
        table[ord(character)] = ord(pairs[character]) if isinstance(pairs, dict) else 1
    return table


_LETTER = _byte_table({character: character.lower() for character in string.ascii_letters + string.digits})
_LETTER[128:] = np.arange(128, 256)
_KEPT = _byte_table("".join(set(string.punctuation) - set("'\"`*_\\")))
_ENDS_SENTENCE = _byte_table(".!?")
_EYES = _byte_table(":;=")
_MOUTH = _byte_table(dict(zip(")](['DdPp/", "))((\0ddpp/", strict=True)))


@helper
def _mix(state: int, byte: int) -> int:
    return ((state ^ byte) * 0x1E3779B97F4A7C15) & 0x1FFFFFFFFFFFFFFF


@helper
def _hash(spelling: Any, start: int, end: int) -> int:
    state = _SEED
    for at in range(start, end):
        state = _mix(state, int(spelling[at]))
    return state


def _hashes(words: list[str]) -> Integers:
    return np.array([_hash(word.encode(), 0, len(word)) for word in words], np.int64)


_AUXILIARIES = ["do", "does", "did", "is", "are", "was", "were", "has", "have", "had"]
_AUXILIARIES += ["would", "could", "should", "must", "might", "need", "ought", ""]
_NEGATED = {f"{verb}nt": verb for verb in _AUXILIARIES}
_NEGATED |= {"cant": "can", "cannot": "can", "wont": "will", "shant": "shall", "aint": "is"}
_NEGATED_HASHES = _hashes(list(_NEGATED))
_VERBS = np.array([list(verb.encode().ljust(8, b"\0")) for verb in [*_NEGATED.values(), "not"]], np.uint8)
_TITLE_HASHES = _hashes(["mr", "mrs", "ms", "dr", "st", "vs", "jr"])


@helper
def _position(hashes: Integers, state: int) -> int:
    for place in range(len(hashes)):
        if hashes[place] == state:
            return place
    return -1


@helper
def _is_digit(byte: int) -> bool:
    return _ZERO <= byte <= _NINE


@helper
def _is_apostrophe_t(text: bytes, at: int) -> bool:
    return text[at] == _APOSTROPHE and _LETTER[text[at + 1]] == _T and _LETTER[text[at + 2]] == 0


@helper
def _read_word(text: bytes, at: int, spelling: Bytes, end: int) -> tuple[int, int, int]:
    """Copy a word in lower case, with "goooood" as "good" and "does n't" as "doesnt"."""
    state, last, before_last = _SEED, 0, 0
    while True:
        letter = int(_LETTER[text[at]])
        if letter == 0:
            byte = text[at]
            if byte == _SPACE:
                if not (_LETTER[text[at + 1]] == _N and _is_apostrophe_t(text, at + 2)):
                    break
            elif byte == _DOT and _is_digit(last) and _is_digit(text[at + 1]):
                letter = _DOT
            elif not (last == _N and _is_apostrophe_t(text, at)):
                break
        at += 1
        if letter != 0 and not (((letter ^ last) | (letter ^ before_last)) == 0 and _A <= letter < 128):
            spelling[end] = letter
            end += 1
            state, last, before_last = _mix(state, letter), letter, last
    return at, end, state


@helper
def _skip_line_break(text: bytes, at: int) -> int:
    """The position after an HTML <br /> that starts here, else `at`."""
    if text[at] == _LESS and _LETTER[text[at + 1]] == _B and _LETTER[text[at + 2]] == _R:
        after = at + 3
        while text[after] == _SPACE or text[after] == _SLASH:
            after += 1
        if text[after] == _GREATER:
            return after + 1
    return at


@helper
def _read_symbol(text: bytes, at: int, spelling: Bytes, end: int) -> tuple[int, int, int]:
    """Copy an emoticon or one mark for a run of punctuation, and tell its kind."""
    byte = text[at]
    spelling[end] = byte
    if byte == _LESS and text[at + 1] == _THREE and _LETTER[text[at + 2]] == 0:
        spelling[end + 1] = _THREE
        return at + 2, end + 2, WORD
    if _EYES[byte]:
        after = at + 2 if text[at + 1] == _HYPHEN or text[at + 1] == _APOSTROPHE else at + 1
        mouth = _MOUTH[text[after]]
        if mouth:
            while _MOUTH[text[after]] == mouth:
                after += 1
            if _LETTER[text[after]] == 0:  # or it is "http://host" or "re:post"
                spelling[end], spelling[end + 1] = _COLON, mouth
                return after, end + 2, WORD
    after = at + 1
    while text[after] == byte:
        after += 1
    if byte == _DOT and after > at + 1:
        spelling[end + 1] = spelling[end + 2] = _DOT
        return after, end + 3, PUNCTUATION
    if byte == _HYPHEN:
        spelling[end + 1] = _HYPHEN
        return after, end + 2 if after > at + 1 else end, PUNCTUATION
    return after, end + 1, SENTENCE_END if _ENDS_SENTENCE[byte] else PUNCTUATION


@helper
def scan(text: bytes, keys: Integers, spelling: Bytes, spelling_ends: Integers, text_ends: Integers) -> int:
    """Write each token's key and spelling, and the token count at each text's end. Returns the count.

    `keys` and `spelling_ends` need a place for each byte, and `spelling` two.
    """
    at = count = end = texts = 0
    while at < len(text):
        byte, start = text[at], end
        if _LETTER[byte] or (byte == _HASH and _LETTER[text[at + 1]]):
            kind = WORD
            if byte == _HASH:
                spelling[end] = _HASH
                at, end, kind = at + 1, end + 1, HASHTAG
            at, end, state = _read_word(text, at, spelling, end)
            if text[at] == _SPACE:
                at += 1
            elif text[at] == _DOT and text[at + 1] != _DOT:
                initial = end - start == 1 and spelling[start] >= _A and spelling[start] != _I
                if _position(_TITLE_HASHES, state) >= 0 or (initial and text[max(at - 2, 0)] != _APOSTROPHE):
                    at += 1
            verb = -1
            if (spelling[end - 1] == _T) & (spelling[max(end - 2, 0)] >> 1 == _O >> 1):  # ends in "nt" or "ot"
                verb = _position(_NEGATED_HASHES, state)
            if verb < 0:
                keys[count], spelling_ends[count] = state << 2 | kind, end
                count += 1
                continue
            end = start
            for row in (verb, len(_VERBS) - 1):
                start = end
                while _VERBS[row, end - start]:
                    spelling[end] = _VERBS[row, end - start]
                    end += 1
                if end > start:
                    keys[count], spelling_ends[count] = _hash(spelling, start, end) << 2 | WORD, end
                    count += 1
        elif byte == 0:
            text_ends[texts] = count
            at, texts = at + 1, texts + 1
        elif not _KEPT[byte]:
            at += 1
        elif _skip_line_break(text, at) > at:
            at = _skip_line_break(text, at)
        else:
            at, end, kind = _read_symbol(text, at, spelling, end)
            if end > start:
                keys[count], spelling_ends[count] = _hash(spelling, start, end) << 2 | kind, end
                count += 1
    return count


@helper
def probe(table: Integers, key: int) -> int:
    """The row of a table of (key, value) that holds the key, or the empty one where it would go."""
    mask = len(table) - 1
    row = (key >> 32) & mask
    while table[row, 0] != key and table[row, 0] != 0:
        row = (row + 1) & mask
    return row
