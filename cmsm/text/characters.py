"""All that the tokeniser knows about Unicode and escapes. `normalising` keeps the answers in tables."""

import html.entities
import re
import unicodedata
from functools import cache

# Scripts written without spaces (Thai, Lao, Myanmar, Khmer, kana, Han), where each character is a token.
_UNSPACED = ((0x0E00, 0x0EFF), (0x1000, 0x109F), (0x1780, 0x17FF), (0x3040, 0x9FFF), (0x20000, 0x3FFFF))
_SKIN_TONES = "\U0001f3fb\U0001f3fc\U0001f3fd\U0001f3fe\U0001f3ff"
_KANA = "\u3040"  # from here on, a mark that belongs to a character composes with it
_TATWEEL = "\u0640"
_TWINS = {
    **dict.fromkeys("’‘‛ʼʹ′", "'"),
    **dict.fromkeys("。।۔", "."),
    **dict.fromkeys("、،", ","),
    **dict.fromkeys("–—―", " -- "),
    **dict.fromkeys("\ufe0e\ufe0f\u0307" + _TATWEEL + _SKIN_TONES, ""),  # U+0307 is what folding leaves of Turkish İ
    **dict.fromkeys("\0\u200b\ufffd", " "),
    "ı": "i",  # both have the capital I
    "؟": "?",
    "\u2028": "\n",
    "\u2029": "\n\n",
}
_FLAG = re.compile("[\U0001f1e6-\U0001f1ff]{2}")
_ESCAPE = r"&(?:amp;)*([#\w]+;)|(?:\\x[0-9a-fA-F]{2})+|(?:\\u[0-9a-fA-F]{4})+"


def _misread(text: str, encoding: str) -> str:
    """UTF-8 as a program shows it that expects another encoding. Windows keeps the bytes that cp1252 lacks."""
    return "".join(bytes([byte]).decode(encoding, "ignore") or chr(byte) for byte in text.encode())


@cache
def _repairs() -> dict[str, str]:
    """Mojibake for the marks that word processors put in, longest first."""
    repairs: dict[str, str] = {}
    for mark in "’‘“”–—…´":
        once = [_misread(mark, encoding) for encoding in ("cp1252", "latin-1", "mac-roman")]
        repairs |= dict.fromkeys([*once, _misread(once[0], "cp1252"), _misread(once[1], "latin-1")], mark)
    return dict(sorted(repairs.items(), key=lambda repair: -len(repair[0])))


def fold(sequence: str) -> str:
    """One spelling for each case and composition, with emoji set apart and punctuation made ASCII.

    It takes one character with its marks, a flag, a run of entities and escapes, or a stretch of mojibake.
    """
    if sequence[0] in "&\\":
        sequence = re.sub(_ESCAPE, _unescape, sequence)
    if _FLAG.fullmatch(sequence):
        return f" {sequence} "
    if len(sequence) > 1:
        for damaged, meant in _repairs().items():
            sequence = sequence.replace(damaged, meant)
    folded = ""
    # NFKC would turn the accent that people type for an apostrophe into a space.
    for character in unicodedata.normalize("NFKC", sequence.replace("´", "'")).casefold():
        folded = (folded.removesuffix(" ") if attaches(character) else folded) + _replacement(character)
    return folded


def _unescape(match: re.Match[str]) -> str:
    if name := match[1]:
        # By name, html.unescape would also find an entity at the start of "&nothing;".
        return html.unescape(f"&{name}") if name[0] == "#" or name in html.entities.html5 else f"&{name}"
    encoding = "utf-8" if match[0][1] == "x" else "utf-16-be"
    return bytes.fromhex(re.sub(r"\\.", "", match[0])).decode(encoding, "replace")


def _replacement(character: str) -> str:
    category = unicodedata.category(character)
    if character in _TWINS or character.isascii():
        return _TWINS.get(character, character)
    if category == "Cf" or (category == "Mn" and unicodedata.name(character).startswith("ARABIC")):
        return ""
    if category[0] in "ZP" or category in ("Cc", "Cs"):
        return " "
    if attaches(character):
        return f"{character} "
    return f" {character} " if category[0] in "SC" or _is_unspaced(character) else character


def _is_unspaced(character: str) -> bool:
    return any(low <= ord(character) <= high for low, high in _UNSPACED)


def attaches(character: str) -> bool:
    """Whether it is a mark that joins the token before it, in a script where each character is a token."""
    return unicodedata.category(character)[0] == "M" and _is_unspaced(character) and character < _KANA


def is_ordered(character: str) -> bool:
    """Whether normalising may swap it with a neighbour of which the same is true."""
    return unicodedata.combining(unicodedata.normalize("NFKD", character)[0]) > 0


def composes(character: str) -> bool:
    """Whether normalising may merge it with the character before it."""
    first = unicodedata.normalize("NFKD", character)[0]
    if "\u0300" <= first <= "\u036f" or "\u1161" <= first <= "\u11c2":  # accents; the rest of a Hangul syllable
        return True
    return unicodedata.category(first)[0] == "M" and first in _later_parts(ord(first) >> 8)


@cache
def _later_parts(page: int) -> str:
    """Other marks compose only into characters of their own script, which are within the same 256."""
    return "".join(unicodedata.normalize("NFD", chr(code))[1:] for code in range(page << 8, page + 1 << 8))


def may_start_mojibake(character: str) -> bool:
    return character in "âÃÂ‚¬"


def is_half_a_flag(character: str) -> bool:
    return bool(_FLAG.fullmatch(character * 2))
