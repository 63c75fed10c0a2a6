"""The tokens that are not words: punctuation, emoticons and handles."""

import string

from cmsm.jit import helper
from cmsm.text.addresses import HANDLE, handle_end
from cmsm.text.bytewise import byte_at, chunk_at, chunk_of
from cmsm.text.keys import PUNCTUATION, SENTENCE_END, WORD
from cmsm.text.letters import LETTER, byte_table

KEPT = byte_table("".join(set(string.punctuation) - set("'\"`*_\\")))
ENDS_SENTENCE = byte_table(".!?")
_EYES = byte_table(":;=")
_MOUTH = byte_table(dict(zip(")](['DdPp/", "))((\0ddpp/", strict=True)))
_SPACE, _APOSTROPHE, _DOT, _HYPHEN, _COLON, _AT = b" '.-:@"
_HEART, _ELLIPSIS, _DASH = map(chunk_of, ("<3", "...", "--"))


@helper
def read_symbol(text: bytes, at: int) -> tuple[int, int, int]:
    """The end, spelling and kind of an emoticon, a handle or a run of one mark. A joining hyphen has no spelling."""
    byte, after = byte_at(text, at), at + 1
    if chunk_at(text, at) & 0xFFFF == _HEART and not LETTER[byte_at(text, at + 2)]:
        return at + 2, _HEART, WORD
    if byte == _AT:
        end = handle_end(text, at)
        if end > at:
            return end, HANDLE, PUNCTUATION
    if _EYES[byte]:
        end = after + (byte_at(text, after) == _HYPHEN or byte_at(text, after) == _APOSTROPHE)
        mouth = int(_MOUTH[byte_at(text, end)])
        if mouth:
            while _MOUTH[byte_at(text, end)] == mouth:
                end += 1
            if not LETTER[byte_at(text, end)]:  # or it is "re:post"
                return end, _COLON | mouth << 8, WORD
    while byte_at(text, after) == byte:
        after += 1
    if byte == _DOT and after > at + 1:
        return after, _ELLIPSIS, PUNCTUATION
    if byte == _HYPHEN:
        stands_apart = byte_at(text, after) == _SPACE or byte_at(text, after) == 0  # as a dash or a bullet
        return after, _DASH if after > at + 1 else _HYPHEN * stands_apart, PUNCTUATION
    return after, byte, SENTENCE_END if ENDS_SENTENCE[byte] else PUNCTUATION
