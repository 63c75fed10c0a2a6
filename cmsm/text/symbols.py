"""The tokens that are not words: punctuation, emoticons, handles, and the full stop that a blank line stands for."""

import string

from cmsm.jit import helper
from cmsm.text.addresses import HANDLE, handle_end
from cmsm.text.bytewise import CASE_BIT, byte_at, chunk_at, chunk_of
from cmsm.text.keys import PUNCTUATION, SENTENCE_END, WORD
from cmsm.text.letters import LETTER, byte_table

KEPT = byte_table("".join(set(string.punctuation) - set("'\"`*_\\")))
_ENDS_SENTENCE = byte_table(".!?")
_EYES = byte_table(":;=")
_MOUTH = byte_table(dict(zip(")](['DdPp/", "))((\0ddpp/", strict=True)))
_SPACE, _APOSTROPHE, _DOT, _HYPHEN, _SLASH, _GREATER, _COLON, _AT, _FEED, _RETURN = b" '.-/>:@\n\r"
_HEART, _ELLIPSIS, _DASH, _BREAK = map(chunk_of, ("<3", "...", "--", "<br"))
_BREAK_IN_LOWER_CASE = CASE_BIT << 8 | CASE_BIT << 16


@helper
def skip_gap(text: bytes, at: int) -> tuple[int, bool]:
    """The end of the white space and <br /> tags from here, and whether a blank line in them needs a full stop."""
    feeds = returns = tags = 0
    while True:
        byte = byte_at(text, at)
        if (chunk_at(text, at) | _BREAK_IN_LOWER_CASE) & 0xFFFFFF == _BREAK:
            after = at + 3
            while byte_at(text, after) == _SPACE or byte_at(text, after) == _SLASH:
                after += 1
            if byte_at(text, after) != _GREATER:
                break
            at, tags = after, tags + 1
        elif byte == 0 or byte > _SPACE:
            break
        at, feeds, returns = at + 1, feeds + (byte == _FEED), returns + (byte == _RETURN)
    # HTML often has both a tag and a line feed for one break.
    is_blank = tags > 1 or feeds > 1 or (returns > 1 and feeds == 0)
    return at, is_blank and byte != 0 and not _ENDS_SENTENCE[byte]


@helper
def read_symbol(text: bytes, at: int) -> tuple[int, int, int]:
    """The end, spelling and kind of an emoticon, a handle or a run of one mark. A lone hyphen has no spelling."""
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
        return after, _DASH if after > at + 1 else 0, PUNCTUATION
    return after, byte, SENTENCE_END if _ENDS_SENTENCE[byte] else PUNCTUATION
