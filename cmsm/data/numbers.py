"""Numbers as people type them: with a decimal point or a decimal comma, and either minus sign."""

import math
import re
from collections.abc import Callable, Sequence

import numpy as np

from cmsm.errors import CmsmError

_GROUPED = re.compile(r"\s*[-+−]?[1-9]\d{0,2}[.,]\d{3}\s*")
_QUANTITY = re.compile(
    r"(?P<number>[-+−]?[\d.,]+)\s*(?:(?P<percent>%)|"
    r"(?:(?:/|out of|of)\s*(?P<top>[\d.,]+))?[\s_-]*(?:stars?|points?|★)?)",
    re.IGNORECASE,
)


def number_in(cell: str) -> float:
    """The cell's number, or NaN."""
    try:
        return math.nan if "_" in cell else float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return math.nan


def is_number(cell: str) -> bool:
    return math.isfinite(number_in(cell))


class NumberColumn:
    """Reads a column piece by piece, remembering whether it has shown decimal commas."""

    def __init__(self) -> None:
        self.decimal_commas = False

    def read(self, cells: Sequence[str], place: Callable[[int], str]) -> np.ndarray:
        """Finite numbers, or an error that begins with the `place` of the first cell that is none."""
        joined = "".join(cells)
        try:
            values = np.fromiter(map(number_in if "_" in joined else float, cells), np.float64, len(cells))
        except ValueError:
            values = np.fromiter(map(number_in, cells), np.float64, len(cells))
        if len(bad := np.flatnonzero(~np.isfinite(values))):
            cell = cells[bad[0]].strip()
            fault = f"holds {cell[:40]!r}, which is not a number" if cell else "is empty"
            others = f" and at least {len(bad) - 1:,} more like it" if len(bad) > 1 else ""
            raise CmsmError(f"{place(bad[0])} {fault}. Mend or remove this row{others}.")
        if "," in joined and not self.decimal_commas:
            self.decimal_commas = any("," in cell and not _GROUPED.fullmatch(cell) for cell in cells)
        doubtful_mark = "." if self.decimal_commas else ","
        if doubtful_mark in joined:
            for row, cell in enumerate(cells):
                if doubtful_mark in cell and _GROUPED.fullmatch(cell):
                    raise CmsmError(
                        f"{place(row)} holds {cell.strip()!r}, where {doubtful_mark!r} could mark decimals or "
                        "thousands. Write the column with decimal points and no thousands marks."
                    )
        return values


def quantity_in(cell: str) -> tuple[float, str]:
    """The number of a cell such as "4 stars", "4/5" or "80%", or NaN; and its unit, the same for all spellings."""
    if set(cell := cell.strip()) <= set("★☆⭐\ufe0f") and cell:
        return cell.count("★") + cell.count("⭐"), ""
    if not (match := _QUANTITY.fullmatch(cell)):
        return number_in(cell), ""
    return number_in(match["number"]), match["percent"] or (f"/{number_in(match['top'])}" if match["top"] else "")
