import csv
import gzip
import io
import json
import os

import openpyxl
import pandas as pd
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cmsm.config import DataSettings
from cmsm.data import streams
from cmsm.data.chunks import strings, trimmed
from cmsm.data.scored_tables import read_texts
from cmsm.data.sources import load_dataset, load_unlabelled
from cmsm.data.tables import open_table
from cmsm.errors import CmsmError

ROWS = [("not bad, really", 0.5), ("NA", 0.0), ("null", -0.25), ("TRUE", 0.125), ("#love", 1.0), ("café", -1.0)]
CSV = 'text,score\n"not bad, really",0.5\nNA,0\nnull,-0.25\nTRUE,0.125\n#love,1\ncafé,-1\n'
TSV = "".join(f"{text}\t{score}\n" for text, score in ROWS)
JSON_ROWS = [json.dumps({"score": score, "text": text}) for text, score in ROWS]


def saved(name, content):
    content = content.encode() if isinstance(content, str) else content
    with open(name, "wb") as stream:
        stream.write(gzip.compress(content) if name.endswith(".gz") else content)
    return name


def read_scored(path, **options):
    return load_dataset(DataSettings(path, **options))


def rows_of(path, **options):
    dataset = read_scored(path, **options)
    return list(zip(dataset.texts, dataset.scores, strict=True))


def cells_of(path, **options):
    with open_table(path, **options) as table:
        columns = ([c.lines, *(c.text(at).to_pylist() for at in range(table.width))] for c in table.chunks(True))
        return [row for chunk in columns for row in zip(*chunk, strict=True)]


SAME_ROWS = {
    "plain.csv": CSV,
    "packed.CSV.gz": CSV,
    "bom.csv": "\ufeff" + CSV,
    "crlf.csv": CSV.replace("\n", "\r\n"),
    "cr.csv": CSV.replace("\n", "\r").rstrip(),
    "header-case.csv": CSV.replace("text,score", " Text , SCORE "),
    "german-header.csv": CSV.replace("text,score", "Satz,Wert"),
    "pandas-header.csv": CSV.replace("text,score", "0,1"),
    "titles.csv": "Survey of 2024,\n# exported at noon\n\n" + CSV,
    "title-with-comma.csv": "Reviews, 2024\ntext;score\n" + TSV.replace("\t", ";"),
    "title-with-comma.tsv": "Reviews, 2024\nAll, unsorted\ntext\tscore\n" + TSV,
    "blank-rows.csv": CSV.replace("NA,", "\n  \n,\nNA,") + ",\n\n",
    "spaced.csv": CSV.replace("\n", " \n").replace("NA,", "NA, "),
    "trailing-separator.csv": CSV.replace("\n", ",\n"),
    "minus-sign.csv": CSV.replace("-", "−"),
    "decimal-commas.csv": TSV.replace("\t", ";").replace(".", ","),
    "hint.csv": "sep=|\n" + TSV.replace("\t", "|"),
    "headerless.txt": TSV,
    "score-first.tsv": "".join(f"{score}\t{text}\n" for text, score in ROWS),
    "indexed.tsv": "\tSatz\tWert\n" + "".join(f"{at}\t{line}\n" for at, line in enumerate(TSV.splitlines())),
    "lines.jsonl": "\n\n".join(JSON_ROWS),
    "no-ending": "\n".join(JSON_ROWS),
    "r-spaces.csv": '"text" "score"\n' + "".join(f'"{at}" "{t}" {s}\n' for at, (t, s) in enumerate(ROWS, 1)),
    "r-tabs.tsv": '"text"\t"score"\n' + "".join(f'"{at}"\t"{t}"\t{s}\n' for at, (t, s) in enumerate(ROWS, 1)),
    "space-before-quote.csv": "".join(f'{score}, "{text}"\n' for text, score in ROWS),
    "ragged.csv": "text,score,note\n" + CSV.partition("\n")[2].replace("NA,0", "NA,0,x,,"),
    "mixed-types.jsonl": "\n".join(JSON_ROWS).replace("0.5", '"0.5"'),
    "fasttext.txt": "".join(f"__label__{score} {text}\n" for text, score in ROWS),
    "fasttext-last.txt": "".join(f"{text}\t__label__{score}\n" for text, score in ROWS),
    "array.json": "[\n" + ",\n".join(JSON_ROWS) + "\n]",
}


@pytest.mark.parametrize("name", SAME_ROWS)
def test_files_as_people_save_them_give_the_same_rows(name):
    assert rows_of(saved(name, SAME_ROWS[name])) == ROWS


def test_parquet_keeps_short_floats_as_typed():
    scores = pyarrow.array([0.1, -0.7], pyarrow.float32())
    pyarrow.parquet.write_table(pyarrow.table({"Rating": scores, "review": ["NA", "bad"]}), "a.parquet")
    assert rows_of("a.parquet") == [("NA", 0.1), ("bad", -0.7)]


def test_parquet_without_columns_is_refused():
    pd.DataFrame().to_parquet("a.parquet")
    with pytest.raises(CmsmError, match=r"a\.parquet has no columns"):
        read_scored("a.parquet")


def test_parquet_whose_texts_are_not_utf8_is_refused():
    texts = pyarrow.array(["café noir".encode("cp1252")]).view(pyarrow.string())
    pyarrow.parquet.write_table(pyarrow.table({"text": texts, "score": [1]}), "a.parquet")
    with pytest.raises(CmsmError, match=r"a\.parquet is not a readable Parquet file: .*UTF8"):
        read_scored("a.parquet")


BYTE_TYPES = [pyarrow.binary(), pyarrow.large_binary(), pyarrow.binary_view(), pyarrow.binary(4), "dictionary"]


@pytest.mark.parametrize("kind", BYTE_TYPES, ids=str)
@pytest.mark.parametrize("column", ["text", "label", "hotel", "image"])
def test_parquet_bytes_must_be_utf8_in_the_columns_that_are_used(kind, column):
    words = {"text": ["fine", "olé"], "label": ["good", "true"], "hotel": ["Ritz", "Park"], "image": ["abcd", "efgh"]}
    cells = {name: [first.encode(), None, last.encode()] for name, (first, last) in words.items()}
    cells[column][2] = "café".encode("cp1252")
    arrays = [
        pyarrow.array(each).dictionary_encode() if kind == "dictionary" else pyarrow.array(each, kind)
        for each in cells.values()
    ]
    pyarrow.parquet.write_table(pyarrow.table(arrays, list(cells)), "a.parquet")
    options = {"labels": ("good", "true"), "group_column": "hotel"}
    if column == "image":
        assert rows_of("a.parquet", **options) == [("fine", 0), ("olé", 1)]
    else:
        with pytest.raises(CmsmError, match=rf"a\.parquet, line 3: column '{column}' holds bytes that are not UTF-8"):
            read_scored("a.parquet", **options)


@pytest.mark.parametrize("fence", ["```", "```csv", "```text", "```` CSV ", "~~~", "~~~csv"])
@pytest.mark.parametrize("table", ["text\ngood\nbad\n", "so good\nso bad\n", CSV, TSV])
@pytest.mark.parametrize("above", ["", "Here is the table that you asked for:\n\n"])
def test_a_table_pasted_with_its_markdown_fences_is_refused(fence, table, above):
    with pytest.raises(CmsmError, match=rf"a\.csv has the Markdown fence {fence.strip()}\. Remove"):
        read_texts(saved("a.csv", f"{above}{fence}\n{table}{fence[:3]}\n"))


def test_xlsx_finds_the_table_behind_notes_and_titles():
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me"])
    sheet = workbook.create_sheet("data")
    for row in [("A title",), (), ("text", "score"), *((True if t == "TRUE" else t, s) for t, s in ROWS)]:
        sheet.append([None, *row])
    workbook.save("a.xlsx")
    assert rows_of("a.xlsx") == ROWS


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(encoding):
    path = saved("a.csv", CSV.encode(encoding))
    with pytest.raises(CmsmError, match=rf"a.csv, line {7 if encoding == 'cp1252' else 1}: .*--encoding"):
        read_scored(path)
    assert rows_of(path, encoding=encoding) == ROWS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", CSV.replace("NA,0", "NA,"), "line 3: column 'score' is empty"),
        ("a.csv", CSV.replace("NA,0", "NA,nan"), "line 3: column 'score' holds 'nan'"),
        ("a.csv", CSV.replace("NA,0", "NA,1_0"), "line 3: column 'score' holds '1_0'"),
        ("a.csv", CSV.replace("NA,0", "NA,2-"), "line 3: column 'score' holds '2-'"),
        ("a.csv", CSV.replace("NA,0", "N,A,0"), "line 3: 3 cells in a table of 2 columns"),
        ("a.csv", CSV.replace("NA,0", '"NA,0'), 'line 3: a " opens a cell'),
        ("a.csv", CSV.replace("NA,0", '"N"A,0'), 'line 3: a cell begins with "'),
        ("a.csv", 'text,score\n"two\nlines",1\nbad,x\n', "line 4: column 'score' holds 'x'"),
        ("a.csv", CSV + "Total,0.375\n", "line 8: this row is the total"),
        ("a.csv", "text,score\na,1\nb,2\nc,2\nAverage,1.67\n", "line 5: this row is the average"),
        ("a.csv", "text,score\na,1\nb,2\nc,2\nTotal,5\nMean score:,1.7\n", "line 5: this row is the total"),
        ("a.csv", 'score,text\n1,a\n4,"good one\n2,b\n3,c\n5,the screen is 5"\n', 'line 3: a " opens a cell that runs'),
        ("a.csv", 'text,score\n"good one,4\nb,2\nthe screen is 5",5\n', 'line 2: a " opens a cell that runs'),
        ("a.csv", 'text,score\n"a \\"b\\" c",1\n', "line 2: .*write.table"),
        ("a.csv", gzip.compress(b"", mtime=0), "Add .gz"),
        ("a.txt", "__label__a x\n__label__a __label__b y\n", "line 2: a line must have exactly one label"),
        ("a.txt", "so good 5\nso bad 1\n", "only one column.*a tab between"),
        ("a.csv", "text;score\ngood;1,234\nbad;2\n", "line 2: .* decimals or thousands"),
        ("a.csv", "text;score\ngood;1.234\nbad;2,5\n", "line 2: .* decimals or thousands"),
        ("a.csv", "id,V,A,text\nx,1,2,good\n", "--score-column. Its columns: 1 'id', 2 'V', 3 'A', 4 'text'"),
        ("a.csv", "text,label,score\ngood,1,2\n", "more than one column could hold the scores"),
        ("a.csv", "review_id,text,mood\n7,good,up\n", "no column of scores"),
        ("a.csv", "".join(f"{at},so very good\n" for at in range(20)), "no column of scores"),
        ("a.csv", "text,score\n", "has no rows"),
        ("a.csv", "", "has no rows"),
        ("a.tsv", "good\tn/a\n" + TSV, "line 1: column 2 holds 'n/a'"),
        ("a.tsv", "word\t\n" + TSV, "line 1: column 2 is empty"),
        ("a.jsonl", JSON_ROWS[0] + "\n{oops\n", "line 2: not valid JSON"),
        ("a.jsonl", JSON_ROWS[0] + "\n7\n", "line 2: expected an object"),
        ("a.jsonl", JSON_ROWS[0] + '\n{"text": "x"}\n', "line 2: column 'score' is empty"),
        ("a.json", json.dumps({"data": [{"text": "x", "score": 1}]}, indent=2), "an object over several lines"),
        ("a.json", json.dumps([{"text": "x", "score": 1}, {"text": "y"}], indent=2), "item 2: column 'score' is empty"),
        ("a.json", json.dumps([{"text": "x", "score": 1}, 7], indent=2), "item 2: expected an object"),
        ("a.jsonl", '{"a":' * 100_000, "nests too deeply"),
        ("a.xlsx", CSV, "not a readable xlsx file"),
        ("a.parquet", CSV, "not a readable Parquet file"),
        ("a.csv", "text" + ",1" * 6000, "over the limit of 5,000"),
        ("a.xls", CSV, ".xls files are not read"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_faults_name_their_cause(name, content, message):
    with pytest.raises(CmsmError, match=message):
        read_scored(saved(name, content))


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda frame: (frame.to_excel("a.xlsx"), os.rename("a.xlsx", "a.csv")), "an xlsx workbook or a zip archive"),
        (lambda frame: frame.to_csv("a.csv", compression="zip"), "an xlsx workbook or a zip archive"),
        (lambda frame: frame.to_parquet("a.csv"), "End its name with .parquet"),
    ],
)
def test_another_format_named_csv_is_called_what_it_is(write, message):
    write(pd.DataFrame(ROWS, columns=["text", "score"]))
    with pytest.raises(CmsmError, match=message):
        read_scored("a.csv")


def test_a_truncated_gzip_file_is_refused(tmp_path):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(CSV.encode())[:-12])
    with pytest.raises(CmsmError, match=r"Cannot read a\.csv\.gz"):
        read_scored("a.csv.gz")


def test_columns_are_chosen_by_name_or_number():
    path = saved("a.csv", "V,A,title,words\n1,2,Yes,good\n3,4,No,bad\n")
    assert rows_of(path, score_column="a", text_column="4") == [("good", 2), ("bad", 4)]
    with pytest.raises(CmsmError, match=r"no column 'D' \(--score-column\)"):
        read_scored(path, score_column="D")


@pytest.mark.parametrize(
    ("header", "other"),
    [
        ("Datum,Bewertung,Sterne", "03.02.2024"),
        ("created,opinion,grade", "2024-02-03T10:00:00Z"),
        ("Timestamp,What did you think?,How many stars?", "2/3/2024 10:00:00 AM"),
        ("sentence,utterance,score", "17"),
        ("comments,opinion,score", "17"),
        ("votes,Reviews,star_rating", "17"),
    ],
)
def test_dates_and_counts_are_not_taken_for_texts_or_scores(header, other):
    path = saved("a.csv", f"{header}\n{other},not good,2\n{other},very good,5\n")
    assert rows_of(path) == [("not good", 2), ("very good", 5)]
    assert read_texts(path) == ["not good", "very good"]


@pytest.mark.parametrize("content", ['{"text": {"0": "good", "1": "bad"}}', '{"data": [{"text": "good"}]}'])
def test_a_nested_json_table_is_not_scored_as_one_text(content):
    with pytest.raises(CmsmError, match='orient="records"'):
        read_texts(saved("a.json", content))


def test_a_first_text_that_sounds_like_a_column_name_is_data():
    assert rows_of(saved("a.tsv", "review\t0.1\n" + TSV)) == [("review", 0.1), *ROWS]


def test_rows_without_text_are_left_out_aloud(capsys):
    assert rows_of(saved("a.csv", CSV + " ,1\n")) == ROWS
    assert "leaving out 1 row(s) with no text, the first on line 8" in capsys.readouterr().err


@pytest.mark.parametrize("row", ["{text}\t{score}\n", "{score}\t{text}\n"])
def test_lone_quotes_in_a_tsv_swallow_no_rows(row):
    rows = [('"great', 1), ("fine", 0.5), ('a 5" screen"', 0), ('"', -1), ('"so" so', 0), ('bad"', -1)]
    assert rows_of(saved("a.tsv", "".join(row.format(text=text, score=score) for text, score in rows))) == rows


def test_texts_come_from_lines_or_from_a_column():
    lines = ["good, really", "text", "one\x85line", '"quoted', "a, b, c"]
    assert read_texts(saved("a.txt", "\n\n".join(lines))) == lines
    assert read_texts(saved("b.csv", "\n".join(lines))) == lines
    assert read_texts(saved("c.csv", 'Text\ngood, really\n"bad, really"\n')) == ["good, really", "bad, really"]
    assert read_texts(saved("d.txt", TSV)) == [text for text, _ in ROWS]


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        ("a.csv", 'text\n"two\n\nlines, ""so"""\none\n', ['two\n\nlines, "so"', "one"]),
        ("a.tsv", 'text\n"two\nrows"\n', ['"two', 'rows"']),
        ("a.csv", "Kommentar\nsehr gutes Hotel\nnie wieder\n", ["sehr gutes Hotel", "nie wieder"]),
        ("a.csv", 'Survey of 2024\n""\ntext\ngood, really\n', ["good, really"]),
        ("a.csv", "# Exported: today\n# Source: shop\nReview\ngood\n", ["good"]),
        ("a.csv", "What did you think?\ngood\nbad\n", ["good", "bad"]),
        ("a.csv", "Great\nnot very good\nso so bad\n", ["Great", "not very good", "so so bad"]),
        ("a.csv", 'score,text\n5,"Good\nbut, slow"\n', ["Good\nbut, slow"]),
        ("a.csv", 'text\n```\n"see\n```\ncode\n```"\n', ["```", "see\n```\ncode\n```"]),
        ("a.csv", ",text\n7,good\n2,bad\n", ["good", "bad"]),
        ("a.csv", "text,# of likes,Q 1\ngood,1,2\n", ["good"]),
    ],
)
def test_tables_of_texts_without_scores(name, content, texts):
    assert read_texts(saved(name, content)) == texts


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "a.csv has no texts"),
        ("text\n", "a.csv has no texts"),
        ("text\ncafé\n".encode("cp1252"), "does not reach unlabelled texts: save the file as UTF-8"),
        ("a,b\nso very good,so very bad\n" * 2, "does not reach unlabelled texts: .* a column named text"),
    ],
)
def test_faults_of_unlabelled_texts_come_with_advice_that_works(content, message):
    with pytest.raises(CmsmError, match=message):
        load_unlabelled(saved("a.csv", content))


AWKWARD_TEXTS = st.lists(
    st.text('ab é"\n\t,;#\x85', max_size=8).map(lambda text: f"x{text}"[::-1].lstrip()), min_size=1
)


@given(texts=AWKWARD_TEXTS, delimiter=st.sampled_from(",;\t"), block=st.integers(30, 90), text_first=st.booleans())
def test_what_the_csv_module_writes_comes_back_across_any_block_boundary(texts, delimiter, block, text_first):
    if delimiter == "\t":  # with both, a cell's lines can each be a whole row, and are then read as such
        texts = [text.replace("\t", " ") if "\n" in text else text for text in texts]
    order = slice(None, None, 1 if text_first else -1)
    rows = [(text, str(at))[order] for at, text in enumerate(texts)]
    written = io.StringIO()
    csv.writer(written, delimiter=delimiter).writerows([("text", "score")[order], *rows])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(streams, "BLOCK_BYTES", block)
        cells = cells_of(saved("a.csv", written.getvalue()))
    assert [row[1:] for row in cells] == rows
    assert cells[-1][0] == 1 + len(texts) + "".join(texts[:-1]).count("\n")


@given(texts=st.lists(st.text(), min_size=1), escaped=st.booleans())
def test_any_json_texts_come_back(texts, escaped):
    path = saved("a.jsonl", "".join(json.dumps({"text": text}, ensure_ascii=escaped) + "\n" for text in texts))
    assert cells_of(path) == list(enumerate(texts, 1))


@given(texts=st.lists(st.text("aé \t\x1f\x85\xa0\u3000", max_size=3)))
def test_white_space_of_any_script_is_trimmed(texts):
    assert trimmed(strings([" ", *texts])[1:]).to_pylist() == [text.strip() for text in texts]


PIECES = ["text", "score", "good", "1", "-0,5", '"', ",", ";", "\t", "\n", "\r", " ", "{", "}", "[", "]", ":", "\0"]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.txt", "a.jsonl"])
@given(content=st.lists(st.sampled_from(PIECES), max_size=40).map("".join) | st.binary())
def test_any_content_gives_rows_or_a_message_that_names_the_file(name, content):
    try:
        assert len(read_scored(saved(name, content))) > 0
    except CmsmError as error:
        assert name in str(error)
