"""Texts to the bytes that the scanner reads. All that the tokeniser knows about Unicode is here."""

import html
import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from typing import Any

from cmsm.errors import CmsmError

MAX_TEXT_LENGTH = 10_000_000
TEXTS_PER_BATCH = 2048

_ENTITY = re.compile(r"&#?\w{1,8};")  # html.unescape alone would also find one in "this&nothing"
# Only for speed: ASCII and the commonest alphabets need no look-up.
_UNUSUAL = re.compile("[^\x00-\x7fà-öø-ʯά-ώа-џא-תء-يँ-ॣ가-힣]")
# Scripts written without spaces (Thai, Lao, Myanmar, Khmer, kana, Han), where each character is a token.
_UNSPACED = ((0x0E00, 0x0EFF), (0x1000, 0x109F), (0x1780, 0x17FF), (0x3040, 0x9FFF), (0x20000, 0x3FFFF))
_SKIN_TONES = "\U0001f3fb\U0001f3fc\U0001f3fd\U0001f3fe\U0001f3ff"
_ASCII_TWINS = {
    **dict.fromkeys("’‘ʼ′", "'"),
    **dict.fromkeys("。।۔", "."),
    **dict.fromkeys("、،", ","),
    **dict.fromkeys("–—―", " -- "),
    **dict.fromkeys("\ufe0e\ufe0f\u0307" + _SKIN_TONES, ""),  # U+0307 is what folding leaves of Turkish İ
    "؟": "?",
    "\u200b": " ",
}


@cache
def _replacement(character: str) -> str:
    category = unicodedata.category(character)
    if character in _ASCII_TWINS:
        return _ASCII_TWINS[character]
    if category == "Cf":
        return ""
    if category[0] in "ZP" or category in ("Cc", "Cs"):
        return " "
    if category[0] in "SC" or any(low <= ord(character) <= high for low, high in _UNSPACED):
        return f" {character} "
    return character


def fold(text: str) -> str:
    """One spelling for each case and composition, with emoji set apart and punctuation made ASCII."""
    if "&" in text:
        text = _ENTITY.sub(lambda match: html.unescape(match[0]), text)
    # NFKC would turn the accent that people type for an apostrophe into a space.
    folded = unicodedata.normalize("NFKC", text.replace("´", "'")).casefold()
    return _UNUSUAL.sub(lambda match: _replacement(match[0]), folded)


def as_list(texts: Iterable[str]) -> list[str]:
    """Any collection of texts, including a table of one column."""
    if type(texts) is list:
        return texts
    if isinstance(texts, str | bytes | dict) or not isinstance(texts, Iterable):
        raise CmsmError(f"Expected a list of texts, got one {type(texts).__name__}. Put a single text in a list.")
    array: Any = texts.to_numpy() if hasattr(texts, "to_numpy") else texts
    if not hasattr(array, "shape"):
        return list(texts)
    if array.shape[1:] not in ((), (1,)) or not hasattr(array, "tolist"):
        raise CmsmError(f"Expected one column of texts, got shape {array.shape}.")
    return array.ravel().tolist()


def pack(texts: list[str], first_item: int = 0) -> bytes:
    """The folded texts in UTF-8, each ended by a zero byte."""
    try:
        joined = "".join(texts)
    except TypeError:
        place, item = next((place, item) for place, item in enumerate(texts) if not isinstance(item, str))
        raise CmsmError(f"Item {first_item + place} must be text, got {item!r:.80}.") from None
    if len(joined) > MAX_TEXT_LENGTH:
        for place, text in enumerate(texts, first_item):
            if len(text) > MAX_TEXT_LENGTH:
                raise CmsmError(f"Item {place} has {len(text):,} characters; the limit is {MAX_TEXT_LENGTH:,}.")
    if "\0" in joined:
        texts = [text.replace("\0", " ") for text in texts]
    if not joined.isascii() or "&" in joined:
        texts = [text if text.isascii() and "&" not in text else fold(text) for text in texts]
    return "\0".join([*texts, ""]).encode()
