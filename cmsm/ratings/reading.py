"""Rating tables from files, data frames and the sample reviews."""

import os

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet

from cmsm.data.streams import AnyPath
from cmsm.data.tables import Table, open_table
from cmsm.errors import CmsmError
from cmsm.ratings.bigrams import WORD_COLUMNS, BigramTable
from cmsm.ratings.frames import PlacedFrame, checked_table, needed_columns
from cmsm.ratings.pairs import NO_COUNTS, Pairs
from cmsm.ratings.profile_table import ProfileTable
from cmsm.ratings.settings import SAMPLE, SAMPLE_MIN_COUNT, ModelSettings
lazy from cmsm.ratings.counting import count_bigrams

VERSION_KEY = b"cmsm.ratings.version"
VERSION = 1
MAX_ROWS = 200_000_000

RatingTable = BigramTable | ProfileTable
type AnyTable = RatingTable | pd.DataFrame | AnyPath


def read_table(source: AnyTable, encoding: str = "utf-8") -> RatingTable:
    """A table in either of the lecture's formats, from a file or a data frame, or counted from "sample"."""
    if isinstance(source, RatingTable):
        return source
    if isinstance(source, pd.DataFrame):
        return _from_frame("The data frame", source)
    if not isinstance(source, str | os.PathLike):
        raise CmsmError(f"Expected a rating table, a data frame or a path, got {type(source).__name__}.")
    if source == SAMPLE:
        sample = count_bigrams(SAMPLE, jobs=1)
        sample.default_min_count = SAMPLE_MIN_COUNT
        return sample
    with open_table(source, encoding, expected=WORD_COLUMNS) as table:
        columns = needed_columns(table.name, table.header or ())
        if table.format == "parquet":
            return _from_frame(table.name, _parquet_frame(table, source, columns))
        return checked_table(_rows_of(table, columns))


def read_bigrams(source: AnyTable) -> BigramTable:
    if isinstance(table := read_table(source), ProfileTable):
        raise CmsmError(NO_COUNTS)
    return table


def read_pairs(source: AnyTable, min_count: int | None) -> Pairs:
    return read_table(source).pairs(ModelSettings(min_count=min_count).min_count)


def _from_frame(name: str, frame: pd.DataFrame) -> RatingTable:
    columns = {column: frame.iloc[:, place] for column, place in needed_columns(name, frame.columns).items()}
    return checked_table(PlacedFrame(name, pd.DataFrame(columns, copy=False), lambda row: f"row {row + 1}"))


def _check_size(name: str, rows: int) -> None:
    if rows > MAX_ROWS:
        raise CmsmError(f"{name} is over the limit of {MAX_ROWS:,} rows. Count again with a higher --min-count.")


def _parquet_frame(table: Table, path: AnyPath, columns: dict[str, int]) -> pd.DataFrame:
    names = {column: (table.header or [])[place] for column, place in columns.items()}
    try:
        file = pyarrow.parquet.ParquetFile(path, read_dictionary=[names[column] for column in WORD_COLUMNS])
        if int((file.metadata.metadata or {}).get(VERSION_KEY, VERSION)) > VERSION:
            raise CmsmError(f"{table.name} was written by a newer cmsm. Upgrade to read it.")
        _check_size(table.name, file.metadata.num_rows)
        return file.read(list(names.values())).to_pandas(ignore_metadata=True, split_blocks=True, self_destruct=True)
    except (pyarrow.ArrowException, OSError) as error:
        raise CmsmError(f"{table.name} is not a readable Parquet file: {error}") from error


def _rows_of(table: Table, columns: dict[str, int]) -> PlacedFrame:
    batches, lines, rows = [], [], 0
    for chunk in table.chunks():
        _check_size(table.name, rows := rows + len(chunk))
        lines.append(chunk.lines)
        cells = {
            column: table.text(at, chunk).dictionary_encode() if column in WORD_COLUMNS else table.numbers(at, chunk)
            for column, at in columns.items()
        }
        batches.append(pyarrow.record_batch(cells))
    frame = pyarrow.Table.from_batches(batches).to_pandas(split_blocks=True) if batches else pd.DataFrame()
    return PlacedFrame(table.name, frame, lambda row: f"line {np.concatenate(lines)[row]}")
