"""What the lecture asks of a table, as data frames."""

import numpy as np
import pandas as pd

from cmsm.errors import CmsmError
from cmsm.ratings.profile_table import ProfileTable
from cmsm.ratings.profiles import profile
from cmsm.ratings.reading import AnyTable, read_bigrams, read_pairs, read_table
from cmsm.ratings.words import find_word, parse_query, untagged


def collapse(
    table: AnyTable,
    phrase: str | None = None,
    *,
    word1: str | None = None,
    tag1: str | None = None,
    word2: str | None = None,
    tag2: str | None = None,
) -> pd.DataFrame:
    """What matches a phrase such as "very/r */a", or the keywords: Phrase, Category, Count, Total, Freq, Pr."""
    query = (word1, tag1, word2, tag2)
    if phrase is not None and query != (None,) * 4:
        raise CmsmError("Give a phrase or word1, tag1, word2 and tag2, not both.")
    return read_bigrams(table).collapse(*(query if phrase is None else parse_query(phrase)))


def expected_category(frame: pd.DataFrame) -> float:
    """The mean of Category under Pr, for one phrase's frame from `collapse` or a model's `predict`."""
    if not {"Category", "Pr"} <= set(frame) or frame["Category"].duplicated().any():
        raise CmsmError("Expected one phrase's frame, with the columns Category and Pr.")
    return float(np.average(frame["Category"], weights=frame["Pr"]))


def category_totals(table: AnyTable) -> pd.DataFrame:
    """Category, as rated, and Total."""
    bigrams = read_bigrams(table)
    return pd.DataFrame({"Category": bigrams.categories, "Total": bigrams.totals})


def tag_table(table: AnyTable, tokens: bool = False) -> pd.DataFrame:
    """Shares of the distinct bigrams, or with `tokens` of their occurrences, by Tag1 and Tag2, with margins."""
    bigrams = read_bigrams(table)
    counts = bigrams.tag_counts(tokens)
    shares = pd.DataFrame(counts / counts.sum(), bigrams.tags.rename("Tag1"), bigrams.tags.rename("Tag2"))
    shares["all"] = shares.sum(axis=1)
    shares.loc["all"] = shares.sum()
    return shares


def as_profile_table(table: AnyTable, min_count: int | None = None) -> ProfileTable:
    """The lecture's second format, for the adverb-adjective pairs seen at least `min_count` times."""
    table = read_table(table)
    pairs = read_pairs(table, min_count)
    if isinstance(table, ProfileTable):
        return table
    pairs.require_frequent(1)
    adverb, adjective = pairs.adverb[pairs.frequent], pairs.adjective[pairs.frequent]
    words = pairs.adverbs.to_numpy()[adverb], pairs.adjectives.to_numpy()[adjective]
    arguments = profile(pairs.counts.adjectives[adjective], pairs.counts.totals)
    return ProfileTable(pairs.categories, *words, pairs.observed[pairs.frequent], arguments)


def ec_adjustments(table: AnyTable, adverb: str | None = None, min_count: int | None = None) -> pd.DataFrame:
    """Word1, Word2, BigramEC, ArgumentEC and Adjustment, which is ArgumentEC - BigramEC as in the lecture."""
    frame = as_profile_table(table, min_count).to_frame()[["Word1", "Word2", "BigramEC", "ArgumentEC"]]
    if adverb is not None:
        adverbs = pd.Index(frame["Word1"].unique())
        frame = frame[frame["Word1"] == adverbs[find_word(adverbs, untagged(adverb), "a frequent adverb")]]
    return frame.assign(Adjustment=frame["ArgumentEC"] - frame["BigramEC"]).reset_index(drop=True)
