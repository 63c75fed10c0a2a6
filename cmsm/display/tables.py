"""Data frames as Markdown, LaTeX and CSV. Whatever a cell or heading holds stays text. The index is not written."""

import numbers
import os
import re
from collections.abc import Callable

import pandas as pd
from tabulate import tabulate

from cmsm.display.spreadsheets import spreadsheet_text
from cmsm.files import replacing

# An underscore within a word is no mark, and `learning_rate` is also read in terminals.
_MARKDOWN_MARKS = re.compile(r"[\\`*\[\]<>|&$~]|(?<![a-zA-Z0-9])_|_(?![a-zA-Z0-9])")
_LATEX = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        # At the start of a row these would be read as arguments of the line break before it.
        "[": "{[}",
        "*": "{*}",
    }
)


def format_cell(value: object, digits: int = 3) -> str:
    """One line of text: blank for a missing value, `digits` decimals for a fraction."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral):
        return f"{float(value):z.{digits}{'e' if abs(float(value)) >= 1e9 else 'f'}}"
    return " ".join(str(value).split())


def markdown_text(text: str) -> str:
    return _MARKDOWN_MARKS.sub(r"\\\g<0>", text)


def text_rows(frame: pd.DataFrame, escape: Callable[[str], str] = str) -> list[list[str]]:
    """The headings, then each row, as text."""
    rows = [frame.columns, *frame.itertuples(index=False, name=None)]
    return [[escape(format_cell(value)) for value in row] for row in rows]


def numeric_columns(frame: pd.DataFrame) -> list[bool]:
    return [pd.api.types.is_numeric_dtype(kind) for kind in frame.dtypes]


def to_markdown(frame: pd.DataFrame) -> str:
    """Padded, so that it also reads well in a terminal."""
    heading, *rows = text_rows(frame, markdown_text)
    sides = ["right" if numeric else "left" for numeric in numeric_columns(frame)]
    return tabulate(rows, heading, "pipe", disable_numparse=True, colalign=sides if rows else None) + "\n"


def to_latex(frame: pd.DataFrame) -> str:
    """A `tabular` that needs the booktabs package."""
    heading, *rows = text_rows(frame, lambda text: text.translate(_LATEX))
    sides = "".join("r" if numeric else "l" for numeric in numeric_columns(frame))
    return pd.DataFrame(rows, columns=heading).to_latex(index=False, escape=False, column_format=sides)


def to_csv(frame: pd.DataFrame) -> str:
    """Numbers at full precision, and text that no spreadsheet runs as a formula."""

    def guarded(value: object) -> object:
        return spreadsheet_text(value) if isinstance(value, str) else value

    # With this line ending the writer quotes a cell that holds either of its characters.
    return frame.map(guarded).rename(columns=guarded).to_csv(index=False, lineterminator="\r\n")


def write_text(text: str, path: str | os.PathLike[str]) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")
