"""A column of dates or numbers as ranks in time."""

import re

import numpy as np
lazy import pandas as pd

from cmsm.data.labels import Place, decode_numbers, refuse_cells
from cmsm.data.layout import mostly
from cmsm.data.numbers import is_number
from cmsm.errors import CmsmError

_DAY_AND_MONTH = re.compile(r"(?<![\w:./-])(\d\d?)[-./] ?(\d\d?)[-./] ?(?=\d{4}|\d\d(?!:))")
_MONTH_AND_YEAR = re.compile(r"\d\d?\.(19|20)\d\d")
_ZONE = re.compile(r" (?!OCT|SEPT)[A-Z]{2,3}T\b")  # pandas refuses names such as PDT


def decode_times(values: list[str], codes: np.ndarray, place: Place) -> np.ndarray:
    """Row i has the cell `values[codes[i]]`. Times are in UTC unless they give an offset."""
    if mostly(_MONTH_AND_YEAR.fullmatch, values):
        plain = [value.replace(".", "/") for value in values]
    elif mostly(is_number, values):
        return np.unique(decode_numbers(values, codes, place), return_inverse=True)[1]
    else:
        plain = [_ZONE.sub("", value) for value in values]

    def ranks(day_first: bool) -> np.ndarray:
        # pandas' own `dayfirst` would also turn 2024-02-03 round.
        cells = [_DAY_AND_MONTH.sub(r"\2/\1/", cell) for cell in plain] if day_first else plain
        dates = pd.to_datetime(cells, format="mixed", errors="coerce", utc=True)
        # Without a year, as pandas takes Jan-24 to be, a date falls in the year 1.
        refuse_cells(values, codes, place, dates.isna() | (dates.year == 1), "which is not a date such as 2024-02-03")
        return np.unique(dates.tz_convert(None).to_numpy(), return_inverse=True)[1][codes]

    pairs = np.array([match.groups() for cell in plain if (match := _DAY_AND_MONTH.search(cell))], int).reshape(-1, 2)
    day_is_first, day_is_second = (pairs > 12).any(axis=0)
    if not len(pairs) or day_is_first != day_is_second:
        return ranks(bool(day_is_first))
    if (differ := (times := ranks(False)) != ranks(True)).any():
        row = int(differ.argmax())
        raise CmsmError(
            f"{place(row)} holds {values[codes[row]]!r}, and the other rows do not settle whether the day or the month "
            "comes first. Write the dates like 2024-02-03."
        )
    return times
