"""Keeps text from running as a formula when a CSV file is opened in a spreadsheet."""

import re

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
SIGNED_NUMBER = re.compile(r"[+-](\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")


def spreadsheet_text(cell: str) -> str:
    """The cell, behind an apostrophe if it could start a formula. A signed number is left as it is."""
    if cell.startswith(FORMULA_STARTS) and not SIGNED_NUMBER.fullmatch(cell):
        return "'" + cell
    return cell
