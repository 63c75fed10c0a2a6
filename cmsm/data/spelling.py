"""Whole columns as the text that a CSV or JSON file holds."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cmsm.data.chunks import bytes_of, literal, pieces, strings, to_arrow, to_numpy
from cmsm.display.spreadsheets import FORMULA_STARTS, SIGNED_NUMBER


def joined(*parts: pa.Array | str, between: str = "") -> pa.Array:
    return pc.binary_join_element_wise(*(literal(p) if isinstance(p, str) else p for p in parts), literal(between))


def spelt(added: pa.Array, spell: Callable[[pa.Array], pa.Array], decimal_mark: str = ".") -> pa.Array:
    """An added column as text. Numbers get six decimals, or three digits if they are smaller than that shows."""
    if pa.types.is_dictionary(added.type):
        return spelt(added.dictionary, spell, decimal_mark).take(added.indices)
    if not pa.types.is_floating(added.type):
        return added.cast(pa.string()) if pa.types.is_integer(added.type) else spell(added)
    numbers = to_numpy(added)
    rounded = np.where(np.abs(numbers) < 1e9, numbers.round(6), numbers) + 0.0
    for row in np.flatnonzero((np.abs(numbers) < 1e-4) & (numbers != 0)):
        rounded[row] = float(f"{numbers[row]:.3g}")
    texts = to_arrow(rounded).cast(pa.string())
    return texts if decimal_mark == "." else pc.replace_substring(texts, ".", decimal_mark)


def guarded(cells: pa.Array) -> pa.Array:
    """`spreadsheet_text` for a column. It is the same object if no cell could start a formula."""
    data, starts = bytes_of(cells)
    if not np.isin(data[starts[:-1][np.diff(starts) > 0]], list("".join(FORMULA_STARTS).encode())).any():
        return cells
    begins = pc.is_in(pc.utf8_slice_codeunits(cells, 0, 1), strings(FORMULA_STARTS))
    risky = pc.and_not(begins, pc.match_substring_regex(cells, f"^(?:{SIGNED_NUMBER.pattern})$"))
    return pc.if_else(risky, joined("'", cells), cells) if risky.true_count else cells


def quoted(cells: pa.Array, delimiter: str) -> pa.Array:
    """Only where they must be: Arrow's writer quotes every text, and lines would not come out as they went in."""
    data, starts = bytes_of(cells)
    special = (data == ord(delimiter)) | (data == ord("\n")) | (data == ord("\r"))
    quotes = data == ord('"')
    at_starts = starts[:-1][np.diff(starts) > 0]
    special[at_starts if delimiter == "\t" else ...] |= quotes[at_starts if delimiter == "\t" else ...]
    if not len(places := np.flatnonzero(special)):
        return cells
    needed = to_arrow(np.diff(np.searchsorted(places, starts)) > 0)
    doubled = pc.replace_substring(cells, '"', '""') if quotes.any() else cells
    return pc.if_else(needed, joined('"', doubled, '"'), cells)


def spelt_shares(shares: Sequence[pa.Array], before: Sequence[str], end: str, mark: str = ".") -> pa.Array | str:
    """For each row, every column's number from 0 to 1 behind its piece of `before`, and then `end`.

    With six decimals each, all rows are equally long and can be filled from tables, ten times as fast as by casting.
    """
    if not shares:
        return end
    template = "".join(f"{piece}0.000000" for piece in before) + end
    rows, place = np.tile(np.frombuffer(template.encode(), np.uint8), (len(shares[0]), 1)), 0
    for column, piece in zip(shares, before, strict=True):
        place += len(piece.encode()) + 8
        hundredths, rest = np.divmod(np.rint(to_numpy(column) * 1e6).astype(np.uint32), 10_000)
        halves = rows[:, place - 8 : place].view("S4")
        halves[:, 0], halves[:, 1] = _digits(mark)[0][hundredths], _digits(mark)[1][rest]
    return pieces(rows.tobytes(), np.arange(1, len(rows) + 1) * rows.shape[1])


@cache
def _digits(mark: str) -> tuple[np.ndarray, np.ndarray]:
    firsts = [f"{number // 100}{mark}{number % 100:02}" for number in range(101)]
    return np.array(firsts, "S4"), np.array([f"{number:04}" for number in range(10_000)], "S4")
