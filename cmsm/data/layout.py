"""Finding the header, if there is one, among the first rows of a text table or a sheet."""

import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from cmsm.console import say
from cmsm.data.labels import polarity, sentiment_words
from cmsm.data.numbers import is_number, quantity_in
from cmsm.errors import CmsmError

SAMPLE_ROWS = 200
MAX_TITLE_ROWS = 20
TEXT_NAMES = (
    *("text", "texts", "phrase", "sentence", "term", "word", "token", "review", "reviewtext", "reviewbody"),
    *("comment", "tweet", "message", "body", "content", "document", "feedback"),
    *("phrases", "sentences", "reviews", "comments", "tweets"),
)
SCORE_NAMES = ("score", "scores", "rating", "stars", "label", "sentiment", "polarity", "valence", "target", "overall")
RARER_SCORE_NAMES = ("ratings", "labels", "starrating", "reviewrating", "reviewscore", "sentimentscore")
_MISSING = {"", "na", "nan", "null", "none", "inf", "infinity"}
_FENCE = re.compile(r"\s*(```+ ?\w*|~~~(csv|tsv|te?xt)?)\s*", re.IGNORECASE)


def name_key(name: str) -> str:
    """What is left of a column's name when case, spaces and punctuation are ignored."""
    return re.sub(r"[\W_]+", "", name.casefold())


def mostly(fits: Callable[[str], object], cells: Sequence[str]) -> bool:
    """Whether most filled cells fit, so that one bad score does not hide a column of scores."""
    filled = [cell.strip() for cell in cells if cell.strip()]
    return 2 * sum(bool(fits(cell)) for cell in filled) > len(filled)


def is_label(cell: str) -> bool:
    return len(cell) < 100 and (math.isfinite(quantity_in(cell)[0]) or polarity(cell) is not None)


@dataclass(frozen=True)
class Layout:
    header: list[str] | None
    width: int
    first_row: int


def find_layout(name: str, rows: list[list[str]], expected: Collection[str]) -> Layout:
    """`expected` holds names that the caller knows to be in the header, if there is one."""
    filled = [index for index, row in enumerate(rows[:SAMPLE_ROWS]) if _filled(row)]
    asked = {name_key(column) for column in expected if not column.isdecimal()} - {""}
    position = _named_header(rows, filled, asked)
    for index in filled[: MAX_TITLE_ROWS if position is None else position + 1]:
        if fence := _FENCE.fullmatch("".join(rows[index])):
            raise CmsmError(f"{name} has the Markdown fence {fence[1]}. Remove all but the table between the fences.")
    if position is None:
        position = 0 if _heads_one_column(rows, filled) else _header_above_numbers(rows, filled)
        if position is None:
            widths = Counter(len(rows[index]) for index in filled)
            return Layout(None, max(widths, key=lambda width: (widths[width], width), default=1), 0)
        say(f"{name}: taking {', '.join(map(repr, _filled(rows[filled[position]])))[:200]} as the column names.")
    if position:
        say(f"{name}: skipping {position} title row(s) above the column names.")
    header = [cell.strip() for cell in rows[filled[position]]]
    below = [rows[index] for index in filled[position + 1 :]]
    if below and all(len(row) == len(header) + 1 and row[0].isdecimal() and row[-1] for row in below):
        header.insert(0, "")  # R's write.table leaves out the name of its row numbers
    return Layout(header, len(header), filled[position] + 1)


def _filled(row: list[str]) -> list[str]:
    return [cell for cell in row if cell.strip()]


def _named_header(rows: list[list[str]], filled: list[int], asked: set[str]) -> int | None:
    """The first row with a familiar column name, unless it or a row above it looks like data."""
    familiar = {*TEXT_NAMES, *SCORE_NAMES, *asked}
    widest_above = 0
    for position, index in enumerate(filled[:MAX_TITLE_ROWS]):
        cells = _filled(rows[index])
        known = sum(name_key(cell) in familiar for cell in cells)
        numbers = [cell.strip() for cell in cells if is_number(cell)]
        if numbers:
            # Columns may be named 1, 2, 3 after star ratings, or 0, 1 by pandas; "word, 0.5" is a row of data.
            counts_up = any(numbers == [str(first + step) for step in range(len(numbers))] for first in (0, 1))
            numbered = counts_up and (len(numbers) == len(cells) > 1 or (known and len(numbers) > 2))
            return position if (known > 1 or numbered) and len(cells) > widest_above else None
        # A lone name is no wider than a title, so that must be set off by a blank row, or be a comment.
        is_set_off = index > position == 1 or all(rows[above][0].startswith("#") for above in filled[:position])
        is_widest = len(cells) > widest_above or (widest_above == 1 and is_set_off and len(rows[index]) == 1)
        if known > 1 or (known and is_widest and not _reads_as_data(rows, filled, position)):
            return position
        widest_above = max(widest_above, len(cells))
    return None


def _label_columns(rows: list[list[str]], below: list[int], width: int) -> list[int]:
    return [at for at in range(width) if mostly(is_label, [rows[row][at] for row in below if at < len(rows[row])])]


def _reads_as_data(rows: list[list[str]], filled: list[int], position: int) -> bool:
    """Whether the row reads as data, perhaps with a missing or mistyped score, which must not pass for a header."""
    below = filled[position + 1 :]
    width = max((len(rows[index]) for index in below), default=0)
    row = rows[filled[position]] + [""] * width
    above_numbers = [row[at].strip() for at in _label_columns(rows, below, width)]
    if above_numbers and all(map(is_label, above_numbers)):
        return True
    if any(name_key(cell) in TEXT_NAMES for cell in row):
        # pandas and R leave the column of row numbers, which comes first, without a name.
        return bool(row[0].strip() and above_numbers) and all(map(_is_bad_score, above_numbers))
    return bool(above_numbers) and all(
        _is_bad_score(cell) or re.search(r"^\W*\d| -?\d+$", cell) for cell in above_numbers
    )


def _is_bad_score(cell: str) -> bool:
    return name_key(cell) in _MISSING or bool(re.search(r"^#[A-Z]|\d[.,/]\d", cell))


def _header_above_numbers(rows: list[list[str]], filled: list[int]) -> int | None:
    """The first row of several cells, if it has other words where the rows below have numbers or usual labels."""
    for position, index in enumerate(filled[:MAX_TITLE_ROWS]):
        if len(cells := _filled(rows[index])) > 1:
            numeric = _label_columns(rows, filled[position + 1 :], len(rows[index]))
            is_header = numeric and not any(map(is_number, cells)) and not _reads_as_data(rows, filled, position)
            return position if is_header else None
    return None


def _heads_one_column(rows: list[list[str]], filled: list[int]) -> bool:
    """Whether a lone column begins with a name or a question, with no opinion in it, and goes on with other things."""
    if len(filled) < 3 or any(len(_filled(rows[index])) > 1 for index in filled):
        return False
    first, *others = (_filled(rows[index])[0].strip() for index in filled)
    if first.endswith(("?", ":")):
        return not mostly(lambda cell: cell.endswith(first[-1]), others)
    words = first.casefold().split()
    if len(words) > 3 or not re.fullmatch(r"[\w ]+", first) or any(word in sentiment_words() for word in words):
        return False
    return "_" in first or mostly(lambda cell: len(cell.split()) > len(words) or len(cell) > 3 * len(first), others)
