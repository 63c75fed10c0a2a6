"""Data frames in the lecture's two formats, checked and turned into tables."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cmsm.data.layout import name_key
from cmsm.display.spreadsheets import spreadsheet_text
from cmsm.errors import CmsmError
from cmsm.ratings.bigrams import MAX_CATEGORIES, MAX_TAGS, NUMBER_COLUMNS, WORD_COLUMNS, BigramTable
from cmsm.ratings.profile_table import ProfileTable
from cmsm.ratings.profiles import Array, as_ratings, normalise
from cmsm.ratings.words import one_spelling

MAX_COUNT = 2**53
SUM_TOLERANCE = 0.03  # room for ten shares that a spreadsheet has cut to two decimals
_PROFILE_COLUMN = re.compile(r"([AB])[ _]?(-?\d+(?:\.\d+)?(?:E[-+]\d+)?)")


def needed_columns(name: str, header: Iterable[object]) -> dict[str, int]:
    """The places of the columns that the table's format needs, under the lecture's names."""
    header = [str(column) for column in header]
    standard = {name_key(column): column for column in WORD_COLUMNS + NUMBER_COLUMNS}
    found: dict[str, int] = {}
    for place, column in enumerate(header):
        share = _PROFILE_COLUMN.fullmatch(column.strip().upper())
        known = f"{share[1]}{float(share[2]):.12g}" if share else standard.get(name_key(column))
        if known and found.setdefault(known, place) != place:
            raise CmsmError(f"{name} has several columns named {known}.")
    ratings = sorted({column[1:] for column in found if column not in standard.values()}, key=float)
    if len(ratings) > 1 and "Count" not in found:
        needed = [*WORD_COLUMNS, *(letter + rating for letter in "BA" for rating in ratings)]
    else:
        needed = [*WORD_COLUMNS, *NUMBER_COLUMNS]
    if missing := [column for column in needed if column not in found]:
        raise CmsmError(
            f"{name} has no column {', '.join(missing)}. A rating table has Word1, Tag1, Word2 and Tag2, then either "
            "Category, Count and Total, or B1, B2, ... and A1, A2, ... `cmsm ratings count` makes one from reviews."
        )
    return {column: found[column] for column in needed}


@dataclass(frozen=True)
class PlacedFrame:
    """A frame with the columns of `needed_columns`, and a way to tell users where a row is."""

    name: str
    frame: pd.DataFrame
    place: Callable[[int], str]

    def refuse(self, wrong: Array, fault: str, column: str = "") -> None:
        if wrong.any():
            row = int(wrong.argmax())
            shown = f", got {self.frame[column].iloc[row]}" if column else ""
            raise CmsmError(f"{self.name}, {self.place(row)}: {fault}{shown}.")

    def numbers(self, column: str) -> Array:
        values = pd.to_numeric(self.frame[column], errors="coerce")
        values = values.to_numpy() if values.dtype == np.int64 else values.to_numpy(np.float64, na_value=np.nan)
        self.refuse(~np.isfinite(values), f"{column} must be a number", column)
        return values

    def counts(self, column: str) -> Array:
        values = self.numbers(column)
        with np.errstate(invalid="ignore"):
            counts = values.astype(np.int64, copy=False)
        wrong = (counts < 0) | (counts > MAX_COUNT) | (counts != values)
        self.refuse(wrong, f"{column} must be a whole number from 0 to 2^53, with no mark for thousands", column)
        return counts

    def texts(self, column: str) -> tuple[Array, Array]:
        """The column's spellings, and each row's place among them."""
        values = self.frame[column].astype("category").array
        names = np.array([_unguarded(str(value).strip()) for value in values.categories.tolist()] + [""], object)
        self.refuse((names == "")[values.codes], f"{column} is empty")
        return np.array(list(map(str.lower, names)), object) if "Tag" in column else names, values.codes


def _unguarded(cell: str) -> str:
    """Without the apostrophe that keeps a written word from being a formula."""
    return cell[1:] if cell[:1] == "'" and spreadsheet_text(cell[1:]) == cell else cell


def checked_table(rows: PlacedFrame) -> BigramTable | ProfileTable:
    if rows.frame.empty:
        raise CmsmError(f"{rows.name} has no rows.")
    return _bigram_table(rows) if "Count" in rows.frame else _profile_table(rows)


def _bigram_table(rows: PlacedFrame) -> BigramTable:
    counts, row_totals = rows.counts("Count"), rows.counts("Total")
    category, categories = pd.factorize(rows.numbers("Category"))
    if len(categories) > MAX_CATEGORIES:
        raise CmsmError(f"{rows.name} has {len(categories):,} categories, over the limit of {MAX_CATEGORIES}.")
    totals = np.zeros(len(categories), np.int64)
    totals[category[::-1]] = row_totals[::-1]
    rows.refuse(row_totals != totals[category], "Total differs from that of an earlier row of the same Category")
    rows.refuse(counts > row_totals, "Count is above Total")
    if not (kept := counts > 0).any():
        raise CmsmError(f"{rows.name} has no Count above 0.")
    (words1, word1), (tags1, tag1), (words2, word2), (tags2, tag2) = map(rows.texts, WORD_COLUMNS)
    if len({*tags1, *tags2} - {""}) > MAX_TAGS:
        raise CmsmError(f"{rows.name} has over {MAX_TAGS} different tags. Are the columns in the right order?")
    second = word2[kept] + np.int32(len(words1)), tag2[kept] + np.int32(len(tags1))
    codes = (word1[kept], tag1[kept], *second, category[kept])
    words, tags = one_spelling([*words1, *words2]), np.append(tags1, tags2)
    return BigramTable(words, tags, categories, totals, codes, counts[kept])


def _profile_table(rows: PlacedFrame) -> ProfileTable:
    adverbs, tag1, adjectives, tag2 = (one_spelling(names)[codes] for names, codes in map(rows.texts, WORD_COLUMNS))
    rows.refuse((tag1 != "r") | (tag2 != "a"), "a table of profiles holds only adverbs (r) before adjectives (a)")
    # A second copy of a pair would be fitted to while the first is held out.
    rows.refuse(pd.MultiIndex.from_arrays([adverbs, adjectives]).duplicated(), "this pair is on an earlier row too")
    ratings = [column[1:] for column in rows.frame if column[0] == "B"]

    def profiles(letter: str) -> Array:
        shares = np.column_stack([rows.numbers(letter + rating) for rating in ratings]).astype(np.float64)
        wrong = (shares < 0).any(axis=1) | (np.abs(shares.sum(axis=1) - 1) > SUM_TOLERANCE)
        rows.refuse(wrong, f"the {letter} columns must be shares that sum to 1")
        return normalise(shares)

    return ProfileTable(as_ratings(np.array(ratings, float)), adverbs, adjectives, profiles("B"), profiles("A"))
