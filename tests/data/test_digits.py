import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cmsm.data.digits import format_rows


def test_numbers_are_as_short_as_they_can_be():
    columns = [np.array([0.5, -12.0, -1e-9, 0.0000104]), np.array([0, 7, 120, -3])]
    assert format_rows(columns, ["<", ";"], ">", mark=",") == ["<0,5;0>", "<-12;7>", "<0;120>", "<0,00001;-3>"]


@given(st.lists(st.floats(-1e40, 1e40) | st.floats(-5, 5), min_size=1))
def test_floats_read_back_to_six_decimals(values):
    spelt = format_rows([np.array(values)], [""], "")
    np.testing.assert_allclose(list(map(float, spelt)), values, rtol=1e-15, atol=5.1e-7)
