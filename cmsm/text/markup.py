"""What stands between words and is no token: white space, and HTML's tags."""

import numpy as np

from cmsm.jit import helper
from cmsm.text.bytewise import byte_at
from cmsm.text.keys import SEED, hash_of, mix
from cmsm.text.letters import LETTER

_BLANK_LINE = 2
# Only these names make a tag, since people also write <sigh> and a<c. Each is worth so many line breaks.
_TAGS = {
    "a b i u em strong span font small big sub sup mark strike del ins code tt cite abbr img wbr": 0,
    "br": 1,
    "p div ul ol li dl dt dd h1 h2 h3 h4 h5 h6 hr pre blockquote center section article": _BLANK_LINE,
    "table thead tbody tr th td html head title body": _BLANK_LINE,
}
_NAMES = np.array([(hash_of(name.encode()), breaks) for names, breaks in _TAGS.items() for name in names.split()])
_SPACE, _SLASH, _LESS, _EQUALS, _GREATER, _FEED, _RETURN = b" /<=>\n\r"


@helper
def _read_tag(text: bytes, start: int) -> tuple[int, int]:
    """The place of the ">" that closes the "<" at `start`, and the tag's line breaks, or -1 if it is no tag."""
    at, name, breaks = start + 1 + int(byte_at(text, start + 1) == _SLASH), SEED, -1
    while LETTER[byte_at(text, at)]:
        at, name = at + 1, mix(name, int(LETTER[byte_at(text, at)]))
    for row in range(len(_NAMES)):
        if _NAMES[row, 0] == name:
            breaks = int(_NAMES[row, 1])
    spaced, bare, assigns = byte_at(text, at) <= _SPACE, True, False
    while True:
        byte = byte_at(text, at)
        if byte == _GREATER:
            return at, breaks if bare or (spaced and assigns) else -1
        if byte == 0 or byte == _LESS or breaks < 0:
            return at, -1
        at, bare, assigns = at + 1, bare & ((byte <= _SPACE) | (byte == _SLASH)), assigns | (byte == _EQUALS)


@helper
def skip_gap(text: bytes, at: int) -> tuple[int, bool]:
    """The end of the white space and tags from here, and whether they amount to a blank line."""
    feeds = returns = breaks = 0
    while True:
        byte = byte_at(text, at)
        if byte == _LESS:
            end, its_breaks = _read_tag(text, at)
            if its_breaks < 0:
                break
            at, breaks = end, breaks + its_breaks
        elif byte == 0 or byte > _SPACE:
            break
        at, feeds, returns = at + 1, feeds + (byte == _FEED), returns + (byte == _RETURN)
    # HTML often has both a tag and a line feed for one break.
    return at, max(breaks, feeds if feeds else returns) >= _BLANK_LINE
