"""Parts of speech from textblob's PatternTagger, reduced to WordNet's a, n, r and v.

That tagger looks at each lower-case word alone (a lexicon, then suffix rules), so a word needs tagging only once.
"""

from functools import cache
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

TAGS = ("a", "n", "r", "v")
_REDUCED = {"JJ": "a", "NN": "n", "RB": "r", "VB": "v"}
# What the tokeniser leaves of we'll, we've and we're. The tagger would call them nouns, as it would single letters.
_CLITICS = {"ll", "ve", "re"}


def reduce_tag(word: str, penn_tag: str) -> str | None:
    """One of TAGS, or None for a token that joins no bigram."""
    is_word = len(word) > 1 and word[0].isalpha() and word not in _CLITICS
    return _REDUCED.get(penn_tag[:2]) if is_word else None


def tag_words(words: list[str]) -> list[str | None]:
    return [reduce_tag(word, penn_tag) for word, penn_tag in _parser().find_tags(words)]


@cache
def _parser() -> Any:
    """The parser behind PatternTagger. Importing textblob itself loads nltk, which takes longer than a small count."""
    package: Any = find_spec("textblob")
    folder = Path(package.origin).parent
    spec: Any = spec_from_file_location("pattern_text", folder / "_text.py")
    pattern = module_from_spec(spec)
    spec.loader.exec_module(pattern)
    return pattern.Parser(lexicon=pattern.Lexicon(path=str(folder / "en" / "en-lexicon.txt")), language="en")
