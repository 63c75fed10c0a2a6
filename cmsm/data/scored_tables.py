"""A user's table of texts and labels as a data set."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cmsm.config import DataSettings
from cmsm.console import say
from cmsm.data.chunks import bytes_of, to_numpy
from cmsm.data.columns import find_score_column, find_text_column, has_scl_opp_columns
from cmsm.data.dataset import Dataset
from cmsm.data.labels import check_labels, decode_labels, label_key, refuse_cells
from cmsm.data.layout import mostly
from cmsm.data.numbers import is_number
from cmsm.data.splits import PART_NAMES, with_own_split
from cmsm.data.streams import AnyPath, reading
from cmsm.data.tables import Table, distinct, open_table, plain_numbers
from cmsm.data.times import decode_times
from cmsm.errors import CmsmError

_SUMMARIES: dict[str, Any] = {"total": np.sum, "sum": np.sum, "median": np.median, "count": len}
_SUMMARIES |= dict.fromkeys(["average", "avg", "mean", "overall", "mittelwert", "moyenne", "promedio"], np.mean)


def read_scored(path: AnyPath, settings: DataSettings, role: str = "data") -> Dataset:
    """All rows, in order. `role` is data, also, lexicon, or published for a file whose columns are known."""
    named = [settings.text_column, settings.score_column]
    with open_table(path, settings.encoding, expected=named, whole=True) as table, reading(table.name):
        return dataset_of(table, settings, role)


def read_texts(path: AnyPath) -> list[str]:
    """The texts of a table, or the lines of a plain file, without the blank ones."""
    with open_table(path, lines=True, whole=True) as table, reading(table.name):
        column = find_text_column(table)
        if table.width > 1:
            say(f"{table.name}: texts from column {table.label(column)}.")
        if not (texts := list(filter(None, _texts(table, column).to_pylist()))):
            raise CmsmError(f"{table.name} has no texts.")
        return texts


def dataset_of(table: Table, settings: DataSettings, role: str = "data") -> Dataset:
    if not table.sample[0]:
        raise CmsmError(f"{table.name} has no rows.")
    options = {"weight": settings.weight_column, "group": settings.group_column, "time": settings.time_column}
    extra = {name: table.column(chosen, f"--{name}-column") for name, chosen in options.items() if chosen is not None}
    text_at, score_at = _choose_columns(table, settings, role, list(extra.values()))
    texts = _texts(table, text_at)
    kept = to_numpy(pc.binary_length(texts)) > 0
    if not kept.any():
        raise CmsmError(f"{table.name} has no rows with a text and a score.")
    scores, names = _labels(table, score_at, settings.labels, role)
    dataset = Dataset(Path(table.name).name or table.name, texts.to_pylist(), scores, names=names)
    dataset.pos = table.cells(2).to_pylist() if has_scl_opp_columns(table) else None
    if "weight" in extra:
        dataset.weights = _weights(table, extra["weight"])
    if "group" in extra:
        dataset.owners = _owners(table, extra["group"])
    if "time" in extra:
        dataset.times = decode_times(*distinct(table.cells(extra["time"])), table.place(extra["time"]))
    if not kept.all():
        first = table.place(text_at)(int(kept.argmin())).removeprefix(f"{table.name}, ").partition(":")[0]
        say(f"{table.name}: leaving out {(~kept).sum():,} row(s) with no text, the first on {first}.")
    if not names and role != "published":
        _check_closing_rows(table, dataset, text_at)
        rows, place = np.flatnonzero(kept), table.place(score_at)
        option = "" if role == "lexicon" else "--odd-labels {}"
        kept[rows] = check_labels(scores[rows], settings.odd_labels, lambda row: place(rows[row]), option)
        if dropped := len(rows) - kept.sum():
            say(f"{table.name}: leaving out {dropped:,} row(s) with odd labels.")
    marks = None if role == "lexicon" else _part_marks(table, settings.split)
    if marks is None:
        return dataset if kept.all() else dataset.take(kept)
    dataset = with_own_split(dataset, marks, kept, role)
    if dataset.parts and settings.split in (None, "own"):
        dataset.default_split = "own"
        train, validation, test = map(len, dataset.parts)
        say(
            f"{table.name}: by its own split, {train:,} rows train, {validation:,} stop the training and {test:,} test."
        )
    return dataset


def _choose_columns(table: Table, settings: DataSettings, role: str, taken: list[int]) -> tuple[int, int]:
    text, score = settings.text_column, settings.score_column
    if role == "also":  # the options are the main data's first, and this file may name its columns otherwise
        text, score = (chosen if chosen and table.matching(chosen) else None for chosen in (text, score))
    headless_lexicon = role == "lexicon" and not table.header and table.width > 2 and mostly(is_number, table.sample[1])
    if headless_lexicon or has_scl_opp_columns(table):
        text, score = text or "1", score or "2"
    score_at = find_score_column(table, score, [*taken, *(table.matching(text) if text else ())], settings.labels)
    text_at = find_text_column(table, text, [*taken, score_at])
    if text_at == score_at:
        raise CmsmError(f"{table.name}: column {table.label(text_at)} cannot hold both the texts and the scores.")
    if role != "published" and table.format != "folders":
        say(f"{table.name}: texts from column {table.label(text_at)}, labels from column {table.label(score_at)}.")
    return text_at, score_at


def _texts(table: Table, column: int) -> pa.ChunkedArray:
    cells = table.cells(column)
    if table.format in ("csv", "tsv", "folders") and any(
        (bytes_of(part)[0] == ord("\r")).any() for part in cells.chunks
    ):
        return pc.replace_substring_regex(cells, "\r\n?", "\n")  # the same digest, whichever system saved the file
    return cells


def _labels(table: Table, column: int, order: Sequence[str], role: str) -> tuple[np.ndarray, tuple[Any, ...] | None]:
    if role == "also" and order:  # which is the main data's, and may not fit these labels
        with suppress(CmsmError):
            return _labels(table, column, order, "data")
        order = ()
    cells = table.cells(column)
    if not order and (numbers := plain_numbers(cells)) is not None:
        return numbers, None
    values: list[Any]
    values, codes = distinct(pc.replace_substring(cells, "__label__", ""))
    if table.format not in ("csv", "tsv") and set(values) <= {"TRUE", "FALSE"}:
        values = [value == "TRUE" for value in values]
    return decode_labels(values, codes, order, table.place(column))


def _weights(table: Table, column: int) -> np.ndarray:
    weights = table.numbers(column)
    if (weights < 0).any() or not weights.any():
        raise CmsmError(f"{table.place(column)(int(weights.argmin()))}: weights must be 0 or more, and not all 0.")
    return weights


def _owners(table: Table, column: int) -> np.ndarray:
    """Numbered in the order of their names, so that the order of rows does not matter."""
    values, codes = distinct(table.cells(column))
    refuse_cells(values, codes, table.place(column), [not value for value in values], "")
    names = [" ".join(unicodedata.normalize("NFKC", value).casefold().split()).rstrip(".") for value in values]
    return np.unique(np.array(names, object), return_inverse=True)[1][codes]


def _check_closing_rows(table: Table, dataset: Dataset, text_at: int) -> None:
    for row in range(max(len(dataset) - 4, 2), len(dataset)):
        words = re.findall(r"\w+", dataset.texts[row].lower())
        for word in _SUMMARIES.keys() & (words if len(words) <= 3 else ()):
            score, above = dataset.scores[row], dataset.scores[:row]
            figure = float(_SUMMARIES[word](above))
            # A review can be the one word "Average", with 3 stars where the mean is near 3.
            fits = any(abs(score - round(figure, places)) < 1e-9 for places in range(1 + (score % 1 == 0), 11))
            is_off_scale = (above % 1 == 0).all() and score % 0.5 != 0
            if is_off_scale or (fits and (word == "total" or score % 1 or score not in above)):
                place = table.place(text_at)(row).rpartition(": column")[0]
                raise CmsmError(f"{place}: this row is the {word} of the scores above it. Remove it.")


def _part_marks(table: Table, split: str | None) -> np.ndarray | None:
    """For each row 0, 1 or 2, where a column says train, dev or test."""
    for column in [*table.named("split"), *table.named("set", "subset", "partition", "data split", "split set")]:
        values, codes = distinct(table.cells(column))
        marks = np.array([PART_NAMES.get(label_key(value), -1) for value in values])
        if split not in (None, "own"):  # the user folds all rows, and only a whole split stays for `evaluate`
            return marks[codes] if set(marks) == {0, 1, 2} and column in table.named("split") else None
        if marks.max() > 0:
            refuse_cells(
                values,
                codes,
                table.place(column),
                marks < 0,
                "which is not train, dev or test",
                ", or give --split rows",
            )
            return marks[codes]
    return None
