"""The texts that the teacher is asked to label."""

import re
from collections import Counter
from functools import cache

import pandas as pd

from recipes.english.sources import STEPS, labelled, open_file

# How many texts to take from each source. The teacher labels about 6,000 a minute on one core.
SIZES = {
    "unlabelled-dynasent": 75_000,
    "unlabelled-reddit": 110_000,
    "unlabelled-tweets": 25_000,
    "counterfactual-imdb": 12_000,
    "newsmtsc": 5000,
}
_WORD = re.compile(r"[a-z]{2,}")
_SHIFTER = re.compile(r"\b(not|no|never|but|though|although|without|nothing)\b|n't", re.IGNORECASE)
_SHORTEST, _LONGEST, _FEWEST_USES = 12, 150, 4


@cache
def sentences(name: str) -> list[str]:
    """Distinct English sentences in a fixed shuffle, in which those with an opinion word or a shifter tend to lead."""
    texts = open_file(name)["text"].str.replace(r"@user|https?://\S+|…", " ", regex=True)
    if name == "counterfactual-imdb":
        texts = texts.str.split(r"(?<=[.!?])\s+|<br />", regex=True).explode()
    texts = texts.str.split().str.join(" ").drop_duplicates().sample(frac=1, random_state=0)
    texts = texts[texts.str.len().between(_SHORTEST, _LONGEST)]
    english = set(_WORD.findall(" ".join(labelled("goemotions")["text"]).lower()))
    opinions = set(labelled("opinion-lexicon")["text"]) | set(labelled("afinn")["text"])
    places = {}
    for place, text in enumerate(texts):
        words = _WORD.findall(text.lower())
        if sum(word in english for word in words) > 0.6 * len(words):
            places[text] = place * (1 if opinions.intersection(words) or _SHIFTER.search(text) else 2)
    return sorted(places, key=places.__getitem__)


def all_sentences() -> list[str]:
    return [text for name, size in SIZES.items() for text in sentences(name)[:size]]


def words() -> list[str]:
    """Words that are used several times in lower case, which leaves out most names."""
    texts = pd.concat([*(open_file(name)["text"] for name in STEPS | SIZES), labelled("sst")["text"][::8]])
    counts = Counter(re.findall(r"(?<![\w@#/.'])[a-z]{3,}\b", " ".join(texts)))
    return sorted(word for word, count in counts.items() if count >= _FEWEST_USES)
