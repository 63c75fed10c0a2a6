"""The tokeniser's pass from normalised bytes to tokens. docs/tokens.md gives the rules.

Model files store tokens' keys, so any change to what this package yields needs a new `TOKENISER_VERSION`.
"""

import numpy as np

from cmsm.jit import helper, kernel
from cmsm.text.addresses import JOINS_NAMES, read_address
from cmsm.text.bytewise import WINDOW, Bytes, Integers, byte_at, put_chunk, trailing_zeros
from cmsm.text.keys import HASHTAG, KIND_BITS, PUNCTUATION, SEED, SENTENCE_END, WORD, mix
from cmsm.text.letters import LETTER
from cmsm.text.markup import skip_gap
from cmsm.text.symbols import ENDS_SENTENCE, KEPT, read_symbol
from cmsm.text.words import NOT, ORDINARY, TITLE, copy_plain_letters, finish_word, is_initial, plain_letters, role_of

TOKENISER_VERSION = 2
_PLAIN_SECONDS_PER_BYTE = 2.1e-6

_SPACE, _HASH, _DOT, _COLON, _LESS = b" #.:<"
_LONG_WORD = 16


@helper
def scan(text: bytes, keys: Integers, spelling: Bytes, spelling_ends: Integers, text_ends: Integers) -> int:
    """Write each token's key and spelling, and the token count at each text's end. Returns the count.

    `text` is a packed batch. `keys` and `spelling_ends` need a place for each of its bytes, `spelling` two, and
    `text_ends` exactly one for each text.
    """
    at = count = end = texts = text_start = searched = letters = 0
    window = -WINDOW
    while texts < len(text_ends):
        # Most tokens are plain letters and then a space, and are read without a branch for each byte.
        if at > window + WINDOW - _LONG_WORD:
            window, letters = at, plain_letters(text, at)
        begin, start, state = at, end, SEED
        run = trailing_zeros(~letters >> at - window)
        run = min(run, window + WINDOW - at)
        if run:
            state = copy_plain_letters(text, at, run, spelling, end, state)
            at, end = at + run, end + run
            if byte_at(text, at) == _SPACE and role_of(state) == ORDINARY:
                keys[np.uint64(count)], spelling_ends[np.uint64(count)] = state << 2 | WORD, end
                at, count = at + 1, count + 1
                continue

        byte, kind = byte_at(text, at), WORD
        first = second = 0  # the spellings of up to two tokens that are not copied from the text
        if run or LETTER[byte] or (byte == _HASH and LETTER[byte_at(text, at + 1)]):
            if not run and byte == _HASH:
                put_chunk(spelling, end, _HASH)
                at, end, kind = at + 1, end + 1, HASHTAG
            at, end, state = finish_word(text, at, spelling, start, end, state)
            byte, after, role = byte_at(text, at), byte_at(text, at + 1), role_of(state)
            if kind == WORD and ((JOINS_NAMES[byte] and LETTER[after]) or byte == _COLON):
                searched, first = read_address(text, begin, at, searched)
            if first:
                at, end, kind = searched, start, PUNCTUATION
            else:
                if byte == _DOT and after != _DOT:
                    at += role == TITLE or (end == start + 1 and is_initial(text, at, byte_at(spelling, start)))
                if role >= 0:
                    end, first, second, kind = start, role, NOT, WORD
                else:
                    keys[np.uint64(count)], spelling_ends[np.uint64(count)] = state << 2 | kind, end
                    count += 1
        elif byte == 0:
            text_ends[np.uint64(texts)] = text_start = count
            at, texts = at + 1, texts + 1
        else:
            if byte < _SPACE or byte == _LESS:
                at, is_blank = skip_gap(text, at)
                needs_stop = is_blank and byte_at(text, at) != 0 and not ENDS_SENTENCE[byte_at(text, at)]
                if needs_stop and count > text_start and keys[count - 1] & KIND_BITS != SENTENCE_END:
                    first, kind = _DOT, SENTENCE_END
            if at == begin:
                if KEPT[byte]:
                    at, first, kind = read_symbol(text, at)
                else:
                    at += 1
        at += byte_at(text, at) == _SPACE

        while first or second:
            if first:
                put_chunk(spelling, end, first)
                state = SEED
                while first:
                    end, state, first = end + 1, mix(state, first & 0xFF), first >> 8
                keys[np.uint64(count)], spelling_ends[np.uint64(count)] = state << 2 | kind, end
                count += 1
            first, second = second, 0
    return count


_scan = kernel(scan)


def scan_packed(text: bytes, texts: int) -> tuple[Integers, Bytes, Integers, Integers]:
    """Keys, spelling, bounds and text ends.

    Token i is spelt `spelling[bounds[i]:bounds[i + 1]]`, in UTF-8. Text j's tokens end before `text_ends[j]`.
    """
    keys, bounds = np.empty(len(text), np.int64), np.empty(len(text), np.int64)
    spelling, text_ends = np.empty(2 * len(text), np.uint8), np.empty(texts, np.int64)
    bounds[0] = 0
    count = _scan.sized(len(text) * _PLAIN_SECONDS_PER_BYTE)(text, keys, spelling, bounds[1:], text_ends)
    return keys[:count], spelling, bounds, text_ends
