import csv
import io
import re
from html import unescape

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cmsm.display.document import ReportTable, write_blocks
from cmsm.display.spreadsheets import spreadsheet_text
from cmsm.display.tables import format_cell, to_csv, to_latex, to_markdown

TEXTS = st.text(st.sampled_from("a =+-@\t\r\n\",|<>$_%&#\\{}[]*`~^'1"), min_size=1)


@pytest.mark.parametrize("cell", ["=1+1", "+cmd", "-2+3", "@SUM(A1)", "\t=1", "\r=1", "- fine"])
def test_a_possible_formula_gets_an_apostrophe(cell):
    assert spreadsheet_text(cell) == "'" + cell


@pytest.mark.parametrize("cell", ["good", "", "-0.5", "+3", "-1,5e-3", "a=b"])
def test_plain_text_and_signed_numbers_are_left_alone(cell):
    assert spreadsheet_text(cell) == cell


@given(TEXTS)
def test_csv_keeps_each_cell_whole_and_numbers_exact(text):
    rows = list(csv.reader(io.StringIO(to_csv(pd.DataFrame({"=x": [text], "y": [-1 / 3]})), newline="")))
    assert rows == [["'=x", "y"], [spreadsheet_text(text), repr(-1 / 3)]]


@given(TEXTS)
def test_a_markdown_renderer_shows_the_text_and_no_markup(text):
    markdown = pytest.importorskip("markdown_it").MarkdownIt("commonmark").enable(["table", "strikethrough"])
    html = markdown.render(to_markdown(pd.DataFrame({"a": [text], "b": ["end"]})))
    cell, end = re.findall("<td[^>]*>(.*?)</td>", html)
    assert "<" not in cell
    assert (unescape(cell), end) == (" ".join(text.split()), "end")


def test_names_of_settings_read_in_a_terminal_as_they_are_typed():
    assert "learning_rate=0.1" in to_markdown(pd.DataFrame({"label": ["learning_rate=0.1"]}))


def test_latex_escapes_cells_and_headings():
    lines = to_latex(pd.DataFrame({"a_b": [r"[50%] $x$ & \input{f} <#~^>"], "n": [0.12345]})).splitlines()
    assert lines[0] == r"\begin{tabular}{lr}"
    assert lines[2] == r"a\_b & n \\"
    assert lines[4] == (
        r"{[}50\%] \$x\$ \& \textbackslash{}input\{f\} \textless{}\#\textasciitilde{}\textasciicircum{}\textgreater{}"
        r" & 0.123 \\"
    )


def test_cells_show_missing_values_as_blank_but_not_the_words_for_them():
    cells = [None, float("nan"), pd.NA, "NA", "nan", -0.0001, 7, 2e30]
    assert list(map(format_cell, cells)) == ["", "", "", "NA", "nan", "0.000", "7", "2.000e+30"]


def test_the_csv_file_holds_the_exact_numbers(tmp_path):
    shown, exact = pd.DataFrame({"MAE": ["0.3 ± 0.1"]}), pd.DataFrame({"mae": [0.3125]})
    written = write_blocks([ReportTable("t", "T", shown, exact=exact)], tmp_path)
    markdown, latex, numbers = (path.read_text("utf-8") for path in written)
    assert "0.3 ± 0.1" in markdown and r"0.3 $\pm$ 0.1" in latex
    assert numbers.split() == ["mae", "0.3125"]


def test_a_table_without_rows_keeps_its_headings():
    empty = pd.DataFrame(columns=["word", "factor"])
    assert "factor" in to_markdown(empty) and "word & factor" in to_latex(empty)
