"""Words and phrases as users type them, such as `very/r good`, and as tables spell them."""

import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches
from itertools import chain

import numpy as np
import pandas as pd

from cmsm.errors import CmsmError
from cmsm.ratings.profiles import Array

Query = tuple[str | None, str | None, str | None, str | None]


def _folded(word: str) -> str:
    return unicodedata.normalize("NFKC", word).casefold().replace("’", "'")


def one_spelling(words: Iterable[str]) -> Array:
    """Words that differ only in case or Unicode form get one spelling: the plain one if it occurs, else the first."""
    keyed = [(_folded(word), unicodedata.normalize("NFC", word)) for word in words]
    spellings = dict(reversed(keyed)) | {key: word for key, word in keyed if key == word}
    return np.array([spellings[key] for key, _ in keyed], object)


def find_word(words: pd.Index, typed: str, role: str) -> int:
    """The place of a word, in any case. Counting spells n't, as in isn't, as not."""
    folded = _folded(typed := str(typed))
    likely = (typed, folded, "not" if folded.endswith("n't") else folded)
    for spelling in chain(likely, (word for word in words if _folded(word) == folded)):
        if spelling in words:
            return int(words.get_loc(spelling))
    nearest = get_close_matches(folded, [word for word in words if word[:1] == folded[:1]], n=1, cutoff=0.75)
    advice = f" It has {', '.join(words)}." if len(words) < 10 else f" Did you mean {nearest[0]!r}?" if nearest else ""
    raise CmsmError(f"{typed!r} is not {role} of the table.{advice}")


def split_tag(typed: str) -> tuple[str | None, str | None]:
    """`good/a` as word and tag. A missing part, or `*`, is None."""
    word, slash, tag = typed.rpartition("/")
    if not slash or len(tag) != 1:
        word, tag = typed, ""
    return None if word in ("", "*") else word, None if tag in ("", "*") else tag


def untagged(typed: str) -> str:
    return split_tag(str(typed))[0] or typed


def parse_query(phrase: str) -> Query:
    """Word1, tag1, word2 and tag2. A word alone is a second word, unless it is tagged as an adverb."""
    parts = [split_tag(part) for part in phrase.split()]
    if len(parts) == 1:
        parts = [parts[0], (None, None)] if parts[0][1] == "r" else [(None, None), parts[0]]
    if len(parts) != 2:
        raise CmsmError(
            f"A table holds bigrams, so a phrase has one or two words, got {phrase!r}. "
            "A model can predict a longer one: see `cmsm ratings predict`."
        )
    return (*parts[0], *parts[1])


def phrase_label(word1: str | None, tag1: str | None, word2: str | None, tag2: str | None) -> str:
    """As the lecture prints it: `very/r best/a`, `very/r a`, `amazing/a`."""
    slots = ("/".join(str(part) for part in slot if part is not None) for slot in ((word1, tag1), (word2, tag2)))
    return " ".join(filter(None, slots)) or "all bigrams"
