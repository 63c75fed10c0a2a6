"""Rating tables to CSV and Parquet, in the lecture's columns."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import pyarrow
import pyarrow.csv
import pyarrow.parquet

from cmsm.data.streams import AnyPath
from cmsm.display.spreadsheets import spreadsheet_text
from cmsm.errors import CmsmError
from cmsm.files import replacing
from cmsm.ratings.bigrams import WORD_COLUMNS, BigramTable
from cmsm.ratings.reading import VERSION, VERSION_KEY, AnyTable, read_table

ENDINGS = (".csv", ".csv.gz", ".parquet")


def check_ending(path: AnyPath) -> None:
    if not Path(path).name.lower().endswith(ENDINGS):
        raise CmsmError(f"Cannot write {path}: a rating table's name must end in {', '.join(ENDINGS)}.")


def write_table(table: AnyTable, path: AnyPath) -> None:
    """Write either format, whole or not at all. The name's ending chooses .csv, .csv.gz or .parquet."""
    check_ending(path)
    table, name = read_table(table), Path(path).name.lower()
    frames = table.frames() if isinstance(table, BigramTable) else [table.to_frame()]
    kinds = dict.fromkeys(WORD_COLUMNS, "category")
    pieces = (pyarrow.Table.from_pandas(frame.astype(kinds), preserve_index=False) for frame in frames)
    with replacing(path) as scratch:
        if name.endswith(".parquet"):
            _write_parquet(next(pieces), pieces, scratch)
        else:
            _write_csv(next(pieces), pieces, scratch, "gzip" if name.endswith(".gz") else None)


def _write_parquet(first: pyarrow.Table, rest: Iterator[pyarrow.Table], path: Path) -> None:
    # Without Arrow's own schema, other programs get plain text columns.
    with pyarrow.parquet.ParquetWriter(path, first.schema, compression="zstd", store_schema=False) as writer:
        for piece in chain([first], rest):
            writer.write_table(piece)
        writer.add_key_value_metadata({VERSION_KEY: str(VERSION)})


def _write_csv(first: pyarrow.Table, rest: Iterator[pyarrow.Table], path: Path, compression: str | None) -> None:
    words = {name: first[name].chunk(0).dictionary.to_pylist() for name in WORD_COLUMNS}  # the same in every piece
    guarded = {name: pyarrow.array(map(spreadsheet_text, words[name])) for name in WORD_COLUMNS}
    quoting = "needed" if re.search('[,"\r\n]', "".join(chain(*words.values()))) else "none"
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style=quoting, batch_size=1 << 16)
    with pyarrow.output_stream(path, compression=compression) as stream:
        stream.write(f"{','.join(first.column_names)}\n".encode())
        for piece in chain([first], rest):
            for place, name in enumerate(WORD_COLUMNS):
                piece = piece.set_column(place, name, guarded[name].take(piece[name].combine_chunks().indices))
            pyarrow.csv.write_csv(piece, stream, options)
