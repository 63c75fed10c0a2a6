"""Parts of speech, reduced to WordNet's a, n, r and v: from Brill's lexicon, and for other words from their endings.

A word's context plays no part, so it needs tagging only once. The tags are those of textblob's PatternTagger, which
the tests hold us to. Only that package's copy of the lexicon is read: importing it takes longer than a small count.
"""

from functools import cache
from importlib.metadata import distribution
from pathlib import Path

TAGS = ("a", "n", "r", "v")
_REDUCED = {"JJ": "a", "NN": "n", "RB": "r", "VB": "v"}
# What the tokeniser leaves of we'll, we've and we're. They would pass for nouns, as would single letters.
_CLITICS = {"ll", "ve", "re"}
_ENDINGS = {
    "VB": ("ed", "ing", "ate", "ify", "ise", "ize"),
    "JJ": ("able", "al", "ful", "ible", "ient", "ish", "ive", "less", "tic", "ous"),
    "RB": ("ly",),
}


def reduce_tag(word: str, penn_tag: str) -> str | None:
    """One of TAGS, or None for a token that joins no bigram."""
    is_word = len(word) > 1 and word[0].isalpha() and word not in _CLITICS and "." not in word  # as a link has
    return _REDUCED.get(penn_tag[:2]) if is_word else None


def tag_words(words: list[str]) -> list[str | None]:
    """For words as the tokeniser spells them."""
    lexicon = read_lexicon()
    return [reduce_tag(word, lexicon.get(word) or _tag_by_ending(word)) for word in words]


def _tag_by_ending(word: str) -> str:
    return next((tag for tag, endings in _ENDINGS.items() if word.endswith(endings)), "NN")


@cache
def read_lexicon() -> dict[str, str]:
    path = Path(str(distribution("textblob").locate_file("textblob/en/en-lexicon.txt")))
    lines = path.read_text("utf-8").splitlines()
    return {word: tag for word, tag, *_ in (line.split() for line in lines if line.strip() and line[:3] != ";;;")}
