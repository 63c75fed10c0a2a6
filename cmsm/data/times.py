"""A column of dates or numbers as ranks in time."""

import re

import numpy as np
lazy import pandas as pd

from cmsm.data.labels import Place, decode_numbers, refuse_cells
from cmsm.data.layout import mostly
from cmsm.data.numbers import is_number
from cmsm.errors import CmsmError

_DAY_AND_MONTH = re.compile(r"(\d\d?)[-./](\d\d?)[-./]\d")


def decode_times(values: list[str], codes: np.ndarray, place: Place) -> np.ndarray:
    """Row i has the cell `values[codes[i]]`. Times are in UTC unless they give an offset."""
    if mostly(is_number, values):
        return np.unique(decode_numbers(values, codes, place), return_inverse=True)[1]

    def ranks(dayfirst: bool) -> np.ndarray:
        plain = [re.sub(r" [A-Z]{2,3}T\b", "", value) for value in values]  # pandas refuses names such as PDT
        dates = pd.to_datetime(plain, format="mixed", dayfirst=dayfirst, errors="coerce", utc=True)
        refuse_cells(values, codes, place, dates.isna(), "which is not a date such as 2024-02-03")
        return np.unique(dates.tz_convert(None).to_numpy(), return_inverse=True)[1][codes]

    pairs = np.array([match.groups() for value in values if (match := _DAY_AND_MONTH.match(value))], int).reshape(-1, 2)
    day_is_first, day_is_second = ((pairs[:, place] > 12).any() for place in (0, 1))
    if not len(pairs) or day_is_first != day_is_second:
        return ranks(bool(day_is_first))
    if (differ := (times := ranks(False)) != ranks(True)).any():
        row = int(differ.argmax())
        raise CmsmError(
            f"{place(row)} holds {values[codes[row]]!r}, and the other rows do not settle whether the day or the month "
            "comes first. Write the dates like 2024-02-03."
        )
    return times
