"""Rating tables to CSV and Parquet, in the lecture's columns."""

import re
from collections.abc import Iterable, Iterator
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
from cmsm.ratings.reading import VERSION, VERSION_KEY, AnyTable, RatingTable, read_table

ENDINGS = (".csv", ".csv.gz", ".parquet")


def check_ending(path: AnyPath) -> None:
    if not Path(path).name.lower().endswith(ENDINGS):
        raise CmsmError(f"Cannot write {path}: a rating table's name must end in {', '.join(ENDINGS)}.")


def write_table(table: AnyTable, path: AnyPath) -> None:
    """Write either format, whole or not at all. The name's ending chooses .csv, .csv.gz or .parquet."""
    check_ending(path)
    ending = Path(path).name.lower().rpartition(".")[2]
    pieces = _pieces(read_table(table))
    with replacing(path) as scratch:
        if ending == "parquet":
            _write_parquet(pieces, scratch)
        else:
            _write_csv(pieces, scratch, "gzip" if ending == "gz" else None)


def _pieces(table: RatingTable) -> Iterator[pyarrow.Table]:
    for frame in table.frames() if isinstance(table, BigramTable) else [table.to_frame()]:
        yield pyarrow.Table.from_pandas(frame.astype(dict.fromkeys(WORD_COLUMNS, "category")), preserve_index=False)


def _write_parquet(pieces: Iterator[pyarrow.Table], path: Path) -> None:
    first = next(pieces)
    # Without Arrow's own schema, other programs get plain text columns.
    with pyarrow.parquet.ParquetWriter(path, first.schema, compression="zstd", store_schema=False) as writer:
        for piece in chain([first], pieces):
            writer.write_table(piece)
        writer.add_key_value_metadata({VERSION_KEY: str(VERSION)})


def _write_csv(pieces: Iterable[pyarrow.Table], path: Path, compression: str | None) -> None:
    with pyarrow.output_stream(path, compression=compression) as stream:
        for number, piece in enumerate(pieces):
            if number == 0:
                stream.write(f"{','.join(piece.column_names)}\n".encode())
                # Every piece has the same dictionaries.
                words = {name: piece[name].chunk(0).dictionary.to_pylist() for name in WORD_COLUMNS}
                guarded = {name: pyarrow.array(map(spreadsheet_text, words[name])) for name in WORD_COLUMNS}
                quoting = "needed" if re.search('[,"\r\n]', "".join(chain(*words.values()))) else "none"
            for place, name in enumerate(WORD_COLUMNS):
                piece = piece.set_column(place, name, guarded[name].take(piece[name].combine_chunks().indices))
            options = pyarrow.csv.WriteOptions(include_header=False, quoting_style=quoting, batch_size=1 << 16)
            pyarrow.csv.write_csv(piece, stream, options)
