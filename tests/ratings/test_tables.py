from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cmsm import CmsmError, ratings
from cmsm.ratings import bigrams, reading

HEADER = "Word1,Tag1,Word2,Tag2,Category,Count,Total\n"
TIDY = f"{HEADER}NA,r,null,a,1,3,10\nNA,r,null,a,2,0,20\nnot,r,TRUE,a,1,1,10\nnot,r,TRUE,a,2,4,20\n"


def read(content, name="table.csv"):
    Path(name).write_text(content, encoding="utf-8", newline="")
    return ratings.read_table(name)


def rows_of(table):
    return table.to_frame().to_numpy().tolist()


def test_every_mix_of_words_and_tags_agrees_with_pandas():
    table = ratings.read_table("sample")
    frame = table.to_frame()
    for query in product([None, "very"], [None, "r"], [None, "good"], [None, "a"]):
        matches = [frame[name] == value for name, value in zip(bigrams.WORD_COLUMNS, query, strict=True) if value]
        expected = frame[np.all([frame["Count"] >= 0, *matches], axis=0)].groupby("Category")["Count"].sum()
        assert table.collapse(*query)["Count"].tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("phrase", "label"),
    [("Very good", "Very good"), ("very/r */a", "very/r a"), ("good", "good"), ("very/r", "very/r"), ("n't *", "n't")],
)
def test_phrases(scaling, phrase, label):
    assert ratings.collapse(scaling, phrase)["Phrase"][0] == label


@pytest.mark.parametrize(
    ("phrase", "message"),
    [("very goood", "Did you mean 'good'"), ("good very", "No bigram"), ("good/x", "a, r, v"), ("a b c", "predict")],
)
def test_bad_phrases(scaling, phrase, message):
    with pytest.raises(CmsmError, match=message):
        ratings.collapse(scaling, phrase)


def test_tag_tables_and_totals(bigram_frame):
    frame = bigram_frame({"so/r bad/a": [3, 1], "so/r good/a": [0, 2], "bad/a food/n": [1, 1]}, [10, 20])
    assert ratings.tag_table(frame).loc["r", "a"] == pytest.approx(2 / 3)
    assert ratings.tag_table(frame, tokens=True).loc["all"].tolist() == [0.75, 0.25, 0, 1]
    assert ratings.category_totals(frame).to_numpy().tolist() == [[1, 10], [2, 20]]
    assert ratings.expected_category(ratings.collapse(frame, "so good")) == 0.5


@pytest.mark.parametrize("name", ["table.csv", "table.csv.gz", "table.parquet", "TABLE.CSV"])
def test_both_formats_survive_a_file(scaling, name, monkeypatch):
    monkeypatch.setattr(bigrams, "ROWS_PER_FRAME", 100)
    for table in (scaling, ratings.as_profile_table(scaling)):
        ratings.write_table(table, name)
        pd.testing.assert_frame_equal(ratings.read_table(name).to_frame(), table.to_frame())


WORDS = st.text("a\"',;=+@é#/ N0", min_size=1, max_size=4).map(str.strip).filter(lambda word: word[:1] not in "'")


@settings(max_examples=30)
@given(st.sets(st.tuples(WORDS, WORDS), min_size=1, max_size=4))
def test_any_words_survive_a_csv_file_and_start_no_formula(pairs):
    rows = [[first, "r", second, "a", rating, 1, 9] for first, second in sorted(pairs) for rating in (1, 2)]
    ratings.write_table(pd.DataFrame(rows, columns=HEADER.strip().split(",")), "table.csv")
    assert rows_of(ratings.read_table("table.csv")) == rows
    cells = pd.read_csv("table.csv", dtype=str, keep_default_na=False)[["Word1", "Word2"]].to_numpy().ravel()
    assert not any(cell.startswith(("=", "@", "+a")) for cell in cells)


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + TIDY.replace("\n", "\r\n"),
        TIDY.replace(",", ";").replace(";10", ";10,0"),
        TIDY.replace(",", ", "),
        "My table\n\n" + TIDY.replace(HEADER, HEADER.upper()),
        TIDY + ",,,,,,\n",
        TIDY.replace("not,r", "NOT,R", 1),
        TIDY.replace("not", "ｎｏｔ", 1),
        TIDY.replace("NA,r,null,a,2,0,20\n", ""),
        TIDY + "not,r,TRUE,a,3,0,0\n",
    ],
)
def test_files_as_people_save_them(content):
    assert read(TIDY).to_frame().to_csv(index=False, lineterminator="\n") == TIDY
    assert rows_of(read(content)) == rows_of(read(TIDY))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TIDY + "so,r,bad,a,1,,10\n", "line 6: column 'Count' is empty"),
        (TIDY + "so,r,bad,a,1,-1,10\n", "line 6: Count must be a whole number"),
        (TIDY + "so,r,bad,a,1,1.5,10\n", "line 6: Count must be a whole number"),
        (TIDY + "so,r,bad,a,1,1,3.381\n", "line 6: Total .* no mark for thousands, got 3.381"),
        (TIDY + "so,r,bad,a,1,1e300,10\n", "line 6: Count must be a whole number"),
        (TIDY + "so,r,bad,a,1,11,10\n", "line 6: Count is above Total"),
        (TIDY + "so,r,bad,a,1,1,11\n", "line 6: Total differs"),
        (TIDY + ",r,bad,a,1,1,10\n", "line 6: Word1 is empty"),
        (HEADER, "no rows"),
        ("text,rating\ngood,5\n", "cmsm ratings count"),
        (HEADER + "".join(f"so,r,bad,a,{rating},1,9\n" for rating in range(102)), "limit of 101"),
        ("Word1,Tag1,Word2,Tag2,B1,B2,A1\nso,r,bad,a,1,0,1\n", "no column A2"),
        ("Word1,Tag1,Word2,Tag2,B1,B2,A1,A2\nso,r,bad,a,3,1,1,0\n", "line 2: the B columns must be shares"),
        ("Word1,Tag1,Word2,Tag2,B1,B2,A1,A2\n" + "so,r,bad,a,0,1,1,0\n" * 2, "line 3: this pair"),
    ],
)
def test_bad_tables(content, message):
    with pytest.raises(CmsmError, match=message):
        read(content)


def test_accents_that_are_saved_apart_are_joined():
    assert rows_of(read(TIDY.replace("null", "blase\u0301"))) == rows_of(read(TIDY.replace("null", "blasé")))


def test_words_are_found_in_any_case():
    assert ratings.collapse(read(TIDY), "NOT true")["Count"].tolist() == [1, 4]


def test_too_many_rows(monkeypatch):
    ratings.write_table(read(TIDY), "table.parquet")
    monkeypatch.setattr(reading, "MAX_ROWS", 3)
    for name in ("table.csv", "table.parquet"):
        with pytest.raises(CmsmError, match="limit of 3 rows"):
            ratings.read_table(name)


def test_a_newer_or_damaged_parquet_file(scaling):
    ratings.write_table(scaling, "table.parquet")
    assert pyarrow.parquet.read_metadata("table.parquet").metadata[reading.VERSION_KEY] == b"1"
    newer = pyarrow.parquet.read_table("table.parquet").replace_schema_metadata({reading.VERSION_KEY: "2"})
    pyarrow.parquet.write_table(newer, "newer.parquet")
    Path("cut.parquet").write_bytes(Path("table.parquet").read_bytes()[:-50])
    for name, message in (("newer.parquet", "newer cmsm"), ("cut.parquet", "not a readable Parquet")):
        with pytest.raises(CmsmError, match=message):
            ratings.read_table(name)


def test_exported_columns_are_named_after_the_ratings(bigram_frame):
    frame = bigram_frame({"so/r bad/a": [60, 20], "is/v bad/a": [0, 40], "so/r good/a": [1, 1]}, [100, 100])
    exported = ratings.as_profile_table(frame.replace({"Category": {2: 10}})).to_frame()
    numbers = {"BigramEC": -2.25, "B1": 0.75, "B10": 0.25, "ArgumentEC": 0, "A1": 0.5, "A10": 0.5}
    assert exported.iloc[:, 4:].to_dict("records") == [pytest.approx(numbers)]
