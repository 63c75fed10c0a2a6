"""Labels as people write them: numbers, "4 stars", or words with an order. And labels that cannot be meant."""

import math
import re
import shlex
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np
lazy from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from cmsm.data.numbers import doubtful_marks, number_in, quantity_in
from cmsm.errors import CmsmError

Place = Callable[[int], str]  # from a row's number to words that tell the user where it is

_SIDES = {
    **dict.fromkeys(["negative", "neg", "bad", "false", "no"], -1),
    **dict.fromkeys(["neutral", "neu", "neut"], 0),
    **dict.fromkeys(["positive", "pos", "good", "true", "yes"], 1),
}
_DEGREES = {"": 1.0, "very": 2.0, "strongly": 2.0, "extremely": 3.0, "somewhat": 0.5, "slightly": 0.5}
_POLARITIES = {degree + word: side * size for word, side in _SIDES.items() for degree, size in _DEGREES.items()}
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "nat"}
_USUAL_SCALES = ((1, 5), (0, 4), (0, 1), (1, 7), (1, 10), (0, 10), (0, 100))
_MOST_ODD_VALUES, _MOST_ODD_SHARE, _MOST_UNRATED_SHARE = 10, 0.2, 0.1
_FEWEST_ROWS_OF_A_KIND = 3  # with fewer, the fault may be the rows' and not the column's


def label_key(label: Any) -> str:
    """The same for spellings of one label: Very_Positive and "very positive", or 1 and 1.0."""
    text = unicodedata.normalize("NFKC", str(label)).strip().casefold().removesuffix(".")
    return repr(number) if math.isfinite(number := number_in(text)) else re.sub(r"(?<=\w)[\s_-]+(?=\w)", "", text)


def polarity(label: Any) -> float | None:
    """For a usual word such as "very negative", a number with its sign and strength."""
    return _POLARITIES.get(label_key(label))


def is_missing(label: Any) -> bool:
    return str(label).strip().casefold() in _MISSING


def read_labels(
    labels: Any, order: Sequence[Any] | None = None, what: str = "y"
) -> tuple[np.ndarray, tuple[Any, ...] | None]:
    """`Dataset.scores` and `Dataset.names` from a column of any labels. With an `order`, even numbers are names."""
    given = labels.to_numpy() if hasattr(labels, "to_numpy") else labels
    array = given if isinstance(given, np.ndarray) else np.array(given, object)
    if array.ndim == 0 or array.shape[1:] not in ((), (1,)):
        raise CmsmError(f"{what} must be one column of labels, got {type(labels).__name__} of shape {array.shape}.")
    array, order = array.reshape(-1), () if order is None else list(order)
    if array.dtype.kind in "iuf" and not order and np.isfinite(array).all():
        return array.astype(np.float64), None
    distinct: dict[Any, int] = {}
    try:
        codes = np.array([distinct.setdefault(label, len(distinct)) for label in array.tolist()], np.int64)
    except TypeError:
        raise CmsmError(f"{what} must be one column of labels, but holds lists or the like.") from None
    values = [label.item() if isinstance(label, np.generic) else label for label in distinct]
    return decode_labels(values, codes, order, lambda row: f"Item {row} of {what}", "labels=[{}]")


def decode_labels(
    values: list[Any], codes: np.ndarray, order: Sequence[Any], place: Place, option: str = "--labels {}"
) -> tuple[np.ndarray, tuple[Any, ...] | None]:
    """Scores and names, where row i has the label `values[codes[i]]`."""
    counts = np.bincount(codes, minlength=len(values))
    refuse = partial(refuse_cells, values, codes, place)
    if not order:
        numeric = counts[[math.isfinite(quantity_in(str(value))[0]) for value in values]].sum()
        if 2 * numeric >= counts[[not is_missing(value) for value in values]].sum():
            return decode_numbers(values, codes, place), None
    keys, ranked = list(map(label_key, values)), list(map(label_key, order))
    refuse(
        [is_missing(value) and key not in ranked for value, key in zip(values, keys, strict=True)], "which is no label"
    )
    spellings = {keys[at]: values[at] for at in sorted(range(len(values)), key=lambda at: counts[at]) if counts[at]}
    if len(set(ranked)) < len(ranked):
        raise CmsmError(f"The order of labels names one twice: {', '.join(map(str, order))}.")
    if order:
        refuse([key not in ranked for key in keys], f"which is not among {', '.join(map(str, order))}", ", or list it")
    else:
        ranked = sorted(spellings, key=lambda key: (_POLARITIES.get(key, 0), key))
        strengths = Counter(map(_POLARITIES.get, ranked))
        if None in strengths or max(strengths.values()) > 1:
            row = int(np.array([key not in _POLARITIES for key in keys])[codes].argmax())
            raise _no_order([spellings[key] for key in ranked], place(row), values[codes[row]], option)
    ranked = [key for key in ranked if key in spellings]
    places = {key: float(at) for at, key in enumerate(ranked)}
    names = (spellings[key].strip() if isinstance(spellings[key], str) else spellings[key] for key in ranked)
    return np.array([places.get(key, 0.0) for key in keys])[codes], tuple(names)


def decode_numbers(values: list[Any], codes: np.ndarray, place: Place) -> np.ndarray:
    """Finite numbers, where row i has the cell `values[codes[i]]`."""
    refuse = partial(refuse_cells, values, codes, place)
    cells = list(map(str, values))
    quantities = list(map(quantity_in, cells))
    numbers = np.array([number for number, _ in quantities], np.float64)
    if len(codes) >= _FEWEST_ROWS_OF_A_KIND and not np.isfinite(numbers).any() and not is_missing(cells[codes[0]]):
        raise CmsmError(
            f"{place(0)} holds {cells[codes[0]].strip()[:40]!r}, which is not a number, nor are the cells below it. "
            "Choose a column of numbers, or write this one as numbers."
        )
    refuse(~np.isfinite(numbers), "which is not a number")
    unit = quantities[np.bincount(codes).argmax()][1] if len(codes) else ""
    refuse([other != unit for _, other in quantities], "which is not written like the others")
    refuse(
        doubtful_marks(cells),
        "whose mark could be for decimals or thousands",
        ": write decimal points and no thousands marks",
    )
    return numbers[codes]


def refuse_cells(
    values: list[Any], codes: np.ndarray, place: Place, wrong: Sequence[bool] | np.ndarray, fault: str, remedy: str = ""
) -> None:
    """An error for the first row whose value is `wrong`, if there is one."""
    if len(rows := np.flatnonzero(np.array(wrong, bool)[codes])):
        cell = str(values[codes[rows[0]]]).strip()
        others = f" and {len(rows) - 1:,} more like it" if len(rows) > 1 else ""
        fault = f"holds {cell[:40]!r}, {fault}" if cell else "is empty"
        raise CmsmError(f"{place(rows[0])} {fault}. Mend or remove this row{others}{remedy}.")


def _no_order(labels: list[Any], place: str, culprit: Any, option: str) -> CmsmError:
    words = [" ".join(str(label).split())[:40] for label in labels[:30]]
    typed = shlex.quote(",".join(words)) if option.startswith("--") else ", ".join(map(repr, words))
    return CmsmError(
        f"{place} holds {str(culprit).strip()[:40]!r}. The {len(labels):,} labels have no known order: "
        f"{', '.join(words)}{', ...' * (len(labels) > len(words))}. "
        f"List them from lowest to highest, in the form {option.format(typed)}"
    )


def check_labels(
    scores: np.ndarray, action: str = "refuse", place: Place = "Item {}".format, option: str = "odd_labels={!r}"
) -> np.ndarray:
    """A mask of the rows to use. `action` is what to do with odd labels: refuse, keep or drop."""
    if action not in ("refuse", "keep", "drop"):
        raise CmsmError(f"odd_labels must be refuse, keep or drop, got {action!r}.")
    values, counts = np.unique(scores, return_counts=True)
    usual = values if action == "keep" else values[~odd_values(values, counts)]
    kept = (scores >= usual[0]) & (scores <= usual[-1]) if len(usual) else np.ones(0, bool)
    if action == "refuse" and not kept.all():
        row = int(kept.argmin())
        raise odd_label(place(row), scores[row], usual, int((~kept).sum()), option)
    return kept


def odd_label(place: str, value: float, usual: np.ndarray, rows: int, option: str) -> CmsmError:
    ways = f" Or give {option.format('drop')} to leave such rows out, or {option.format('keep')} if they are meant."
    return CmsmError(
        f"{place} holds {value:g}, but the other labels run from {usual[0]:g} to {usual[-1]:g}. It looks like a slip, "
        f'or a code for "not rated". Mend or remove the {rows:,} row(s) like it.{ways if option else ""}'
    )


def odd_values(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Which of the sorted distinct labels lie apart from the scale that the rest share."""
    first, last = 0, len(values)
    while counts.sum() >= 10:
        cuts = product(
            range(first, min(_MOST_ODD_VALUES + 1, last)), range(last, max(len(values) - _MOST_ODD_VALUES, 2) - 1, -1)
        )
        found = (
            (start, stop)
            for start, stop in cuts
            if 2 <= stop - start < last - first
            and _lie_apart(values[first:last], counts[first:last], start - first, stop - first)
        )
        if (cut := next(found, None)) is None:
            break
        first, last = cut
    return (np.arange(len(values)) < first) | (np.arange(len(values)) >= last)


def _lie_apart(values: np.ndarray, counts: np.ndarray, start: int, stop: int) -> bool:
    """Whether the values outside `start:stop` are few, and either far off or just outside a usual scale."""
    low, high = values[start], values[stop - 1]
    share = (counts[:start].sum() + counts[stop:].sum()) / counts.sum()
    outside = [*values[:start], *values[stop:]]
    gap = min(max(low - value, value - high) for value in outside)
    if share > _MOST_ODD_SHARE:
        return False
    if (low, high) in _USUAL_SCALES and len(outside) <= 3:
        codes = {-1} if high > 1 else set()
        if (low, high) == (1, 5) and share <= _MOST_UNRATED_SHARE:
            codes.add(0)
        one_off = len(outside) == 1 or values[-1] > 10  # 7, 8 and 9 beside 1 to 5 are a thinly used scale of ten
        if (one_off or start) and all(value in codes or not low - 1 <= value <= high + 1 for value in outside):
            return True
    if (values[0] >= 0 and values[-1] <= 10) or (values[0] >= -1 and values[-1] <= 1):
        return False
    # Where the rest have a long tail themselves, wide gaps are to be expected.
    tenth = (stop - start) // 10
    tail = (high - low) / (values[stop - 1 - tenth] - values[start + tenth])
    return bool(gap > (high - low) * max(3, tail**2))


@cache
def sentiment_words() -> dict[str, float]:
    """VADER's scores, by which English words can be told to be praise or blame."""
    return SentimentIntensityAnalyzer().lexicon
