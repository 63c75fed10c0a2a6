"""Words that get the identity matrix: names, and words for who people are."""

import re
from collections import Counter
from collections.abc import Iterable

from recipes.english.sources import HERE

_WITHIN_A_SENTENCE = re.compile(r"(?<=[a-z,] )[A-Za-z][a-z]+\b")
_MOSTLY, _FEWEST_USES = 0.75, 3


def neutral_words(texts: Iterable[str], opinions: set[str]) -> set[str]:
    """The listed words, and those that the texts mostly capitalise. Of `opinions`, only listed ones."""
    identities, names = (
        set((HERE / "words" / f"{name}.txt").read_text("utf-8").split()) for name in ("identities", "names")
    )
    capitalised, uses = Counter[str](), Counter[str]()
    for text in texts:
        words = _WITHIN_A_SENTENCE.findall(text)
        capitals = [word.lower() for word in words if word[0].isupper()]
        if len(capitals) <= len(words) / 2:  # or it is a title
            capitalised.update(capitals)
            uses.update(map(str.lower, words))
    proper = {word for word, count in capitalised.items() if count >= max(_MOSTLY * uses[word], _FEWEST_USES)}
    return identities | names | proper - opinions
