"""How well models fitted to bigrams predict adverb-adverb-adjective trigrams. Needs reviews/ in CMSM_DATA."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.ratings import corpus
from benchmarks.timing import print_table
from cmsm import ratings
from cmsm.ratings.counting import mark_breaks
from cmsm.ratings.profiles import kl_divergence, profile
from cmsm.ratings.tagging import tag_words
from cmsm.text.tokens import tokenise

MODELS = ("matrix", "intersective", "ratios", "uniform")
MIN_COUNT = 20


def trigram_counts(reviews: pd.DataFrame) -> pd.DataFrame:
    tokens = tokenise([f"{mark_breaks(text)} ." for text in reviews["text"]])
    tags = np.array([tag or "" for tag in tag_words(tokens.words)])[tokens.ids]
    starts = np.flatnonzero((tags[:-2] == "r") & (tags[1:-1] == "r") & (tags[2:] == "a"))
    phrases = [" ".join(tokens.words[word] for word in tokens.ids[start : start + 3]) for start in starts]
    counts = pd.crosstab(np.array(phrases), reviews["rating"].to_numpy().repeat(tokens.lengths)[starts])
    return counts[counts.sum(axis=1) >= MIN_COUNT]


def rows() -> Iterator[list[object]]:
    for name in ("tripadvisor", "imdb"):
        reviews = pd.read_json(corpus(name), lines=True)
        table, counts = ratings.count_bigrams(reviews), trigram_counts(reviews)
        observed = profile(counts.to_numpy(), table.totals)
        predicted = (ratings.fit_model(table, model).predict(counts.index)["Pr"].to_numpy() for model in MODELS)
        means = (kl_divergence(observed, shares.reshape(observed.shape)).mean() for shares in predicted)
        yield [name, len(counts), *(f"{mean:.3f}" for mean in means)]


if __name__ == "__main__":
    print_table(["Reviews", "Trigrams", *MODELS], rows())
