"""Which column holds the texts and which the labels, by their names and by what is in them."""

import math
import re
from collections.abc import Collection, Sequence
from statistics import fmean

import pyarrow.compute as pc

from cmsm.data.dataset import UNSPACED_SCRIPT
from cmsm.data.labels import label_key, polarity
from cmsm.data.layout import RARER_SCORE_NAMES, SCORE_NAMES, TEXT_NAMES, is_label, mostly
from cmsm.data.numbers import is_number, number_in, quantity_in
from cmsm.data.tables import Table
from cmsm.errors import CmsmError

_POS_PATTERN = re.compile(r"[^\s\da-z](\+[^\s\da-z])*")
_DATE = re.compile(
    r"\d{1,4}([-./])\d{1,2}\1\d{1,4}([ T,]+\d{1,2}:\d\d[-+:.\d\sA-Z]{0,30})?"
    r"|\w{3} \w{3} \d\d \d\d:\d\d:\d\d \S+ \d{4}|(\d\d?\.? )?[^\W\d]+\.? (\d\d?,? )?(19|20)\d\d"
)
_CODE = re.compile(
    r"(?a:https?://\S+|[\w ./\\:-]+\.(?i:txt|pdf|docx?|html?|json|xml|jpe?g|png|wav)|[\w-]*\d[\w-]*|\S+@\S+)"
)
_ID_NAME = re.compile(r"(?i:(^|[\W_])id|^(index|idx|no\.?|nr\.?|row|unnamed: 0|__index_level_0__))$|[a-z]I[dD]$")
_SCORE_WORDS = {"score", "rating", "stars", "label", "sentiment", "polarity"}
_OTHER_NUMBERS = {"count", "confidence", "retweets", "likes", "votes", "views", "year", "age", "length", "num", "cmsm"}


def has_scl_opp_columns(table: Table) -> bool:
    """Term, score, parts of speech such as R+A, and frequency, with no header."""
    if table.header or table.width < 4:
        return False
    _, scores, patterns, frequencies = table.sample[:4]
    return mostly(is_number, scores) and mostly(is_number, frequencies) and all(map(_POS_PATTERN.fullmatch, patterns))


def find_text_column(table: Table, chosen: str | None = None, besides: Collection[int] = ()) -> int:
    if chosen is not None:
        return table.column(chosen, "--text-column")
    if (table.width == 1 and not besides) or has_scl_opp_columns(table):
        return 0
    named = [at for at in table.named(*TEXT_NAMES) if at not in besides]
    if len(plainly := [at for at in table.named("text") if at in named]) == 1:
        return plainly[0]
    cells = table.sample
    # A column named sentence or comments may only number or count them, and one named document may name files.
    found = [
        at for at in _filled(table, besides) if not mostly(lambda c: is_number(c) or _DATE.fullmatch(c), cells[at])
    ]
    found = [at for at in found if not mostly(_CODE.fullmatch, cells[at])] or found
    words = {at: _mean_words(cells[at]) for at in found}
    short = [at for at in found if words[at] <= 2.5 and 2 * words[at] <= max(words.values())]
    if not all(_repeats(cells[at]) for at in found if at not in short):
        found = [at for at in found if not (at in short and _repeats(cells[at]))]
    familiar = [at for at in found if at in named] or [at for at in found if _name_words(table, at) & {*TEXT_NAMES}]
    if familiar and not set(familiar) <= set(short):
        found = [at for at in familiar if at not in short]
    else:
        found = [at for at in found if at in familiar or at not in short]
    return _only(table, found or named, "texts", "--text-column")


def find_score_column(
    table: Table,
    chosen: str | None = None,
    besides: Collection[int] = (),
    order: Sequence[str] = (),
    option: str = "--score-column",
) -> int:
    """`order` has the labels, if the user gave them."""
    if chosen is not None:
        return table.column(chosen, option)
    cells, keys = table.sample, set(map(label_key, order))
    named = [at for at in table.named(*SCORE_NAMES, *RARER_SCORE_NAMES) if at not in besides]
    filled = _filled(table, {*besides, *table.named(*TEXT_NAMES)}, keep=named)
    filled = [at for at in filled if at in named or 2 * sum(map(bool, cells[at])) > len(cells[at])]
    filled = [at for at in filled if not _name_words(table, at) & _OTHER_NUMBERS]
    readable = [at for at in filled if mostly(lambda cell: label_key(cell) in keys, cells[at])]
    readable = readable or [at for at in filled if mostly(is_label, cells[at])]
    classes = [at for at in filled if at not in readable and _mean_words(cells[at]) <= 2.5 and _repeats(cells[at])]
    familiar = [at for at in filled if at in named or _name_words(table, at) & _SCORE_WORDS]
    found = [at for at in familiar if at in readable]
    if len(found) == 1 and _is_constant(table, found[0]):
        found += [at for at in readable if not _is_constant(table, at)]
    found = found or [at for at in familiar if at in classes or at in named]
    if not found:
        found = [at for at in readable if not _is_constant(table, at)] or readable
        # A short lexicon's words, such as good and bad, read as labels too, but none comes twice.
        found = [at for at in found if mostly(is_number, cells[at]) or len(set(cells[at])) < len(cells[at])] or found
        found = found or [at for at in classes if not _is_constant(table, at)]
    found = [at for at in found if not any(_spells_out(cells[at], cells[other]) for other in found)]
    return _only(table, found or named, "scores", option)


def _only(table: Table, found: list[int], role: str, option: str) -> int:
    if len(found) == 1:
        return found[0]
    if not table.sample[0]:
        raise CmsmError(f"{table.name} has no rows.")
    if table.width == 1:
        raise CmsmError(
            f"{table.name} has only one column, which begins {table.sample[0][0][:60]!r}. Each line needs a text and "
            "its label, with a tab between them; or a comma, semicolon or |, and quotes around texts that hold one. "
            f"{option} can then choose among the columns."
        )
    fault = f"found no column of {role}"
    if found:
        fault = f"more than one column could hold the {role}: {' and '.join(map(table.label, found[:20]))}"
    raise CmsmError(f"{table.name}: {fault}. Choose one with {option}. {table.listing()}")


def _filled(table: Table, besides: Collection[int], keep: Collection[int] = ()) -> list[int]:
    """The columns that hold more than what tells rows apart."""
    others = {*besides, *table.named("split")}
    filled = [at for at, cells in enumerate(table.sample) if at not in others and any(map(str.strip, cells))]
    return [at for at in filled if at in keep or not _is_identifier(table, at)]


def _is_identifier(table: Table, column: int) -> bool:
    """By its name, by counting further than a scale of stars would, or by long numbers."""
    if table.header and (_ID_NAME.search(table.header[column]) or not (column or table.header[0])):
        return True  # pandas and R leave their row numbers without a name
    numbers = list(map(number_in, table.sample[column][:50]))
    counts_up = len(numbers) > 11 and all(number == numbers[0] + at for at, number in enumerate(numbers))
    return counts_up or all(number >= 1e8 for number in numbers)


def _name_words(table: Table, column: int) -> set[str]:
    name = table.header[column] if table.header else ""
    return set(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def _mean_words(cells: Sequence[str]) -> float:
    """In a script without spaces, two characters count as a word."""
    filled = [cell for cell in cells if cell.strip()] or [""]
    return fmean(len(cell.split()) + len(UNSPACED_SCRIPT.findall(cell[:200])) / 2 for cell in filled)


def _repeats(cells: Sequence[str]) -> bool:
    return 2 * len(set(cells)) <= len(cells)


def _is_constant(table: Table, column: int) -> bool:
    """Only a whole table can tell, as a file may be sorted by its labels."""
    return table.whole and len(set(table.sample[column])) == 1 and len(pc.unique(table.cells(column))) == 1


def _spells_out(words: Sequence[str], numbers: Sequence[str]) -> bool:
    """Whether a column only names the numbers of another, as "positive" does beside 4 and 5."""
    pairs = [(quantity_in(number)[0], polarity(word)) for number, word in set(zip(numbers, words, strict=True))]
    if any(side is None or math.isnan(number) for number, side in pairs):
        return False
    sides = [side or 0 for _, side in sorted(pairs)]
    return len(dict(pairs)) == len(pairs) and sides == sorted(sides)
