"""Numbers as people type them: with a decimal point or a decimal comma, and either minus sign."""

import math
import re
import unicodedata
from collections.abc import Sequence

_GROUPED = re.compile(r"\s*[-+−]?[1-9]\d{0,2}[.,]\d{3}\s*")
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}(?P<mark>[ ',.])\d{3}((?P=mark)\d{3})*((?!(?P=mark))[.,]\d+)?")
_QUANTITY = re.compile(
    r"(?P<number>[-+−]?[\d.,]+)\s*(?:(?P<percent>%)|"
    r"(?:(?:/|out of|of)\s*(?P<top>[\d.,]+))?(?:[\s_-]*(?:stars?|points?|★))?)",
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


def doubtful_marks(cells: Sequence[str]) -> list[bool]:
    """Which of a column's distinct cells, such as 1,234, have a mark that could stand for decimals or thousands."""
    mark = "." if any("," in cell and not _GROUPED.fullmatch(cell) for cell in cells) else ","
    return [mark in cell and bool(_GROUPED.fullmatch(cell)) for cell in cells]


def quantity_in(cell: str) -> tuple[float, str]:
    """The number of a cell such as "4 stars", "4/5" or "80%", or NaN; and its unit, the same for all spellings."""
    cell = unicodedata.normalize("NFKC", cell).strip()
    if (grouped := _THOUSANDS.fullmatch(cell)) and not _GROUPED.fullmatch(cell):
        return number_in(cell.replace(grouped["mark"], "")), ""
    if set(cell) <= set("★☆⭐\ufe0f") and cell:
        return cell.count("★") + cell.count("⭐"), ""
    if len(cell) > 100 or not (match := _QUANTITY.fullmatch(cell)):
        return number_in(cell), ""
    return number_in(match["number"]), match["percent"] or (f"/{number_in(match['top'])}" if match["top"] else "")
