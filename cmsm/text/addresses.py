"""Where a link, an e-mail address or an @handle ends. Each is one token of its kind, whatever it spells."""

import string

import numpy as np

from cmsm.jit import helper
from cmsm.text.bytewise import CASE_BIT, byte_at, chunk_at, chunk_of
from cmsm.text.keys import PUNCTUATION, key_of
from cmsm.text.letters import DIGIT, LETTER, byte_table

# Each of these spellings is read as itself. None is a word.
_SPELLINGS = ("www.link", "a@b.com", "@user")
LINK, EMAIL, HANDLE = map(chunk_of, _SPELLINGS)
ADDRESS_KEYS = LINK_KEY, EMAIL_KEY, HANDLE_KEY = tuple(key_of(spelling, PUNCTUATION) for spelling in _SPELLINGS)

JOINS_NAMES = byte_table(".-_+@")
_IN_LINK = byte_table("".join(set(string.punctuation) - set('<>"'))) | LETTER
_ENDS_NO_LINK = byte_table(".,;:!?)]'*")
_DOT, _AT, _SLASH, _COMMA, _UNDERSCORE = b".@/,_"
_SCHEME_END, _WWW = chunk_of("://"), chunk_of("www.")
_LOWER_CASE = chunk_of(chr(CASE_BIT) * 3)
# Without a path after it, any other ending is more often a word after a full stop with no space.
_DOMAINS = np.array([chunk_of(domain) for domain in (".com", ".org", ".net", ".edu", ".gov", ".io", ".uk")])


@helper
def _starts_www(text: bytes, at: int) -> bool:
    return (chunk_at(text, at) | _LOWER_CASE) & 0xFFFFFFFF == _WWW and LETTER[byte_at(text, at + 4)] != 0


@helper
def read_address(text: bytes, start: int, word_end: int, searched: int) -> tuple[int, int]:
    """Whether the word at `start` begins a link or an e-mail address: the end, and `LINK`, `EMAIL` or 0.

    With 0, the end is how far no bare domain or e-mail address starts. Pass it as `searched` to keep the time linear.
    """
    at = start
    if chunk_at(text, word_end) & 0xFFFFFF == _SCHEME_END and LETTER[byte_at(text, word_end + 3)]:
        at = word_end
    elif not _starts_www(text, start):
        if start < searched:
            return searched, 0
        dot = at_sign = domain_end = 0
        while True:
            while LETTER[byte_at(text, at)]:
                at += 1
            if dot and at - dot <= 4:
                ending = (chunk_at(text, dot) | _LOWER_CASE << 8) & (1 << 8 * (at - dot)) - 1
                known = at - dot == 3 and byte_at(text, at) == _SLASH and not DIGIT[byte_at(text, dot + 1)]
                for place in range(len(_DOMAINS)):
                    known |= _DOMAINS[place] == ending
                domain_end = at if known else domain_end
            joint = byte_at(text, at)
            if not (JOINS_NAMES[joint] and LETTER[byte_at(text, at + 1)]) or _starts_www(text, at + 1):
                break
            dot, at_sign = at if joint == _DOT else 0, at if joint == _AT else at_sign
            at += 1
        if at_sign and dot and at - dot > 2 and not DIGIT[byte_at(text, dot + 1)]:
            return at, EMAIL
        if not domain_end:
            return at, 0
        if byte_at(text, at) != _SLASH:
            return domain_end, EMAIL if 0 < at_sign < domain_end else LINK
    while _IN_LINK[byte_at(text, at)]:
        byte, after = byte_at(text, at), byte_at(text, at + 1)
        if (byte == _DOT and after == _DOT) or (byte == _COMMA and not DIGIT[after]):
            break
        at += 1
    while _ENDS_NO_LINK[byte_at(text, at - 1)]:
        at -= 1
    return at, LINK


@helper
def handle_end(text: bytes, start: int) -> int:
    """The end of a handle whose "@" is at `start`, else `start`. There is none in "cr@p" or "@5pm"."""
    at = start + 1
    if start > 0 and LETTER[byte_at(text, start - 1)]:
        return start
    while True:
        byte = byte_at(text, at)
        joins = (byte == _DOT) | (byte == _AT) and at > start + 1 and LETTER[byte_at(text, at + 1)] != 0
        if not (LETTER[byte] or byte == _UNDERSCORE or joins):
            return at if at > start + (6 if DIGIT[byte_at(text, start + 1)] else 1) else start
        at += 1
