"""Rating tables from files, data frames and the sample reviews."""

import os
from collections import defaultdict
from contextlib import suppress
from itertools import count
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.csv
import pyarrow.parquet

from cmsm.data.streams import AnyPath, suffix_of
from cmsm.data.tables import FORMATS, Table, open_table
from cmsm.errors import CmsmError
from cmsm.ratings.bigrams import NUMBER_COLUMNS, WORD_COLUMNS, BigramTable
from cmsm.ratings.frames import Rows, needed_columns, table_of
from cmsm.ratings.pairs import NO_COUNTS
from cmsm.ratings.profile_table import ProfileTable
from cmsm.ratings.profiles import Array
from cmsm.ratings.settings import SAMPLE, SAMPLE_MIN_COUNT

VERSION_KEY = b"cmsm.ratings.version"
VERSION = 1
MAX_ROWS = 200_000_000

RatingTable = BigramTable | ProfileTable
AnyTable: TypeAlias = RatingTable | pd.DataFrame | AnyPath


def read_table(source: AnyTable, encoding: str = "utf-8") -> RatingTable:
    """A table in either of the lecture's formats, from a file or a data frame, or counted from "sample"."""
    if isinstance(source, RatingTable):
        return source
    if isinstance(source, pd.DataFrame):
        return _from_frame("The data frame", source)
    if not isinstance(source, str | os.PathLike):
        raise CmsmError(f"Expected a rating table, a data frame or a path, got {type(source).__name__}.")
    if source == SAMPLE:
        from cmsm.ratings.counting import count_bigrams

        sample = count_bigrams(SAMPLE, jobs=1)
        sample.default_min_count = SAMPLE_MIN_COUNT
        return sample
    with open_table(source, encoding, expected=WORD_COLUMNS) as table:
        columns = needed_columns(table.name, table.header or ())
        if table.format == "parquet":
            return _from_frame(table.name, _parquet_frame(table, source, columns))
        is_as_written = table.header == [*WORD_COLUMNS, *NUMBER_COLUMNS] and encoding == "utf-8"
        if is_as_written and FORMATS.get(suffix_of(source)) == "csv" and os.path.isfile(source):
            # Arrow is ten times as fast, but reads only tidy files and cannot name the line of a fault.
            with suppress(pyarrow.ArrowException, OSError, CmsmError):
                return _from_frame(table.name, _tidy_csv_frame(source))
        return table_of(_rows_of(table, columns))


def read_bigrams(source: AnyTable) -> BigramTable:
    if isinstance(table := read_table(source), ProfileTable):
        raise CmsmError(NO_COUNTS)
    return table


def _from_frame(name: str, frame: pd.DataFrame) -> RatingTable:
    columns = {column: frame.iloc[:, place] for column, place in needed_columns(name, frame.columns).items()}
    return table_of(Rows(name, pd.DataFrame(columns, copy=False), lambda row: f"row {row + 1}"))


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


def _tidy_csv_frame(path: AnyPath) -> pd.DataFrame:
    types = dict.fromkeys(WORD_COLUMNS, pyarrow.dictionary(pyarrow.int32(), pyarrow.string()))
    types |= {"Category": pyarrow.float64(), "Count": pyarrow.int64(), "Total": pyarrow.int64()}
    options = pyarrow.csv.ConvertOptions(column_types=types, null_values=[])
    batches, rows = [], 0
    with pyarrow.csv.open_csv(path, pyarrow.csv.ReadOptions(block_size=1 << 23), convert_options=options) as reader:
        for batch in reader:
            _check_size(os.fspath(path), rows := rows + len(batch))
            batches.append(batch)
        return pyarrow.Table.from_batches(batches, reader.schema).to_pandas(split_blocks=True)


def _rows_of(table: Table, columns: dict[str, int]) -> Rows:
    codes: dict[str, dict[str, int]] = {column: defaultdict(count().__next__) for column in WORD_COLUMNS}
    pieces: dict[str, list[Array]] = {column: [] for column in columns}
    lines, rows = [], 0
    for chunk in table.chunks():
        _check_size(table.name, rows := rows + len(chunk))
        lines.append(chunk.lines)
        for column, place in columns.items():
            if column in codes:
                pieces[column].append(np.fromiter(map(codes[column].__getitem__, chunk.columns[place]), np.int32))
            else:
                pieces[column].append(table.numbers(chunk, place))
    whole = {column: np.concatenate(pieces.pop(column)) for column in columns if lines}
    whole |= {column: pd.Categorical.from_codes(whole[column], list(codes[column])) for column in codes if lines}
    return Rows(table.name, pd.DataFrame(whole, copy=False), lambda row: f"line {np.concatenate(lines)[row]}")
