"""The kernels that write text, plain and compiled, against Python's own formatting."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cmsm.data import spelling
from cmsm.display.spreadsheets import spreadsheet_text

CELLS = st.lists(st.text('a1é ,;"\t\r\n=+-@.', max_size=40))


@pytest.fixture(params=["plain", "compiled"], autouse=True, scope="module")
def version(request):
    with pytest.MonkeyPatch.context() as patch:
        for kernel in (spelling._quote, spelling._write_rows):
            chosen = kernel.plain if request.param == "plain" else kernel.compiled()
            patch.setattr(kernel, "sized", lambda _, chosen=chosen: chosen)
        yield


def spelt(heads, added, mark="."):
    joints = [";"] * len(added) + ["\n"]
    return (
        spelling.spelt_rows(pa.array(heads, pa.string()), added, joints, lambda words: words, mark).tobytes().decode()
    )


@given(cells=CELLS, delimiter=st.sampled_from(",;\t"))
def test_cells_are_quoted_only_where_they_must_be(cells, delimiter):
    def quote(cell):
        has_quote = '"' in (cell[:1] if delimiter == "\t" else cell)
        return '"{}"'.format(cell.replace('"', '""')) if has_quote or set(cell) & {delimiter, "\r", "\n"} else cell

    assert spelling.quoted(pa.array(["skipped", *cells])[1:], delimiter).to_pylist() == list(map(quote, cells))


@given(cells=CELLS)
def test_a_column_is_guarded_as_its_cells_would_be(cells):
    assert spelling.guarded(pa.array(cells, pa.string())).to_pylist() == list(map(spreadsheet_text, cells))


@given(scores=st.lists(st.floats(allow_nan=False, allow_infinity=False)))
def test_any_score_reads_back_to_six_decimals_or_three_digits(scores):
    rows = spelt([""] * len(scores), {"score": pa.array(scores, pa.float64())}).split()
    for score, row in zip(scores, rows, strict=True):
        assert abs(float(row[1:]) - score) <= (7e-7 if abs(score) >= 1e-4 else 0.0051 * abs(score))


def test_rows_are_spelt_in_full():
    added = {
        "score": pa.array([-0.0, 9.9999996, -120.05, 3e-7, -999_999_999.9999999]),
        "class": pa.DictionaryArray.from_arrays([0, 1, 1, 0, 0], pa.array([4.0, 4.5])),
        "words": pa.array([0, 10, 100, 7, 1200]),
        "probability_4": pa.array(np.array([3e-7, 1, 0.25, 0.000012, 0.1234567])),
    }
    assert spelt(["a\r\n", "é\n", '"b\n"\r', "", "c"], added, ",") == (
        'a;0;4;0;0\né;10;4,5;10;1\n"b\n";-120,05;4,5;100;0,25\n;3e-07;4;7;0,000012\nc;-1000000000;4;1200;0,123457\n'
    )
