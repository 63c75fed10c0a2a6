import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from cmsm.errors import CmsmError
from cmsm.text.batches import MAX_TEXT_LENGTH, as_list, batches
from cmsm.text.tokens import tokenise

TEXTS = ["a b", "", "Très\0bien 👍", *(f"w{row} " * 50 for row in range(1000))]
IN_ARROW = [
    pa.array,
    lambda texts: pa.array(["cut off", *texts], pa.large_string())[1:],
    lambda texts: pa.array(texts, pa.string_view()),
    lambda texts: pa.chunked_array([texts[:1], [], texts[1:]], pa.string()),
    lambda texts: pa.table({"text": texts}),
    lambda texts: pd.Series(texts, dtype="string[pyarrow]"),
    lambda texts: pd.DataFrame({"text": pd.Series(texts, dtype=pd.ArrowDtype(pa.string()))}),
]
IN_PYTHON = [
    tuple,
    iter,
    np.array,
    lambda texts: np.array(texts, object)[:, None],
    lambda texts: pd.Series(texts, dtype=object),
    lambda texts: pd.Series(texts, dtype="category"),
    lambda texts: pa.array(texts).dictionary_encode(),
]


@pytest.mark.parametrize("count", [3, len(TEXTS)])
@pytest.mark.parametrize("collect", IN_ARROW + IN_PYTHON)
def test_any_collection_of_texts_will_do(collect, count):
    assert as_list(collect(TEXTS[:count])) == TEXTS[:count]
    assert tokenise(collect(TEXTS[:count])).lists() == tokenise(TEXTS[:count]).lists()


@pytest.mark.parametrize("collect", IN_ARROW)
def test_arrow_columns_stay_in_their_buffers_and_name_a_null(collect):
    assert isinstance(batches(collect(TEXTS))[0].source, pa.ChunkedArray)
    with pytest.raises(CmsmError, match="Item 1003 must be text"):
        tokenise(collect([*TEXTS, None]))


def test_polars_columns_stay_in_their_buffers():
    polars = pytest.importorskip("polars")
    for texts in (polars.Series(TEXTS), polars.DataFrame({"text": TEXTS})):
        assert isinstance(batches(texts)[0].source, pa.ChunkedArray)
        assert tokenise(texts).lists() == tokenise(TEXTS).lists()


def test_batches_cover_the_texts_in_order_and_leave_them_alone():
    texts = TEXTS * 3
    parts = batches(texts)
    assert len(parts) > 1
    assert [row for part in parts for row in range(part.first, part.first + part.size)] == list(range(len(texts)))
    assert [part.pack().count(0) for part in parts] == [part.size for part in parts]
    assert texts == TEXTS * 3
    assert [part.size for part in batches(())] == [0]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ("one text", "Put a single text in a list"),
        ({"a", "b"}, "a set, which has no order"),
        (["a", None], "Item 1 must be text, got None"),
        (["a"] * 20_000 + [5], "Item 20000 must be text"),
        (["é"] * 100 + [b"a"], "Item 100 must be text"),
        (pa.array(range(100)), "Item 0 must be text"),
        (np.array([["a", "b"]]), "one column"),
        (pd.DataFrame({"a": ["a"], "b": ["b"]}), "one column"),
        (["a", "b" * (MAX_TEXT_LENGTH + 1)], "Item 1 has 10,000,001 characters"),
        (pa.array(["a"] * 99 + ["b" * (MAX_TEXT_LENGTH + 1)]), "Item 99 has 10,000,001 characters"),
    ],
    ids=range(10),
)
def test_what_is_not_text_is_named(texts, message):
    with pytest.raises(CmsmError, match=message):
        tokenise(texts)
