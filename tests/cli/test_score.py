import csv
import gzip
import io
import json
import os
import subprocess
import sys
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import openpyxl
import pandas as pd
import psutil
import pyarrow
import pyarrow.parquet
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import cmsm
from cmsm.cli import main
from cmsm.data.tables import open_table

STARS = {"great": 5, "good": 4, "not bad": 4, "okay": 3, "not good": 2, "bad": 2, "awful": 1, "very bad": 1}
ADDED = ["score", "class", "known_words", "words", *(f"probability_{stars}" for stars in range(1, 6))]
FORMULAS = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """The file of a model of 1 to 5 stars, which trained on STARS and stopped on two other texts."""
    path = tmp_path_factory.mktemp("model") / "stars.cmsm"
    regressor = cmsm.CMSMRegressor(m=3, method="gradual-identity", max_iter=20, random_state=0)
    regressor.fit([*STARS] * 2, [*STARS.values()] * 2, validation=(["very good", "not great"], [5, 2]))
    regressor.model_.save(path)
    return str(path)


def run(*arguments, stdin=None, fails=False):
    result = CliRunner().invoke(main, arguments, input=stdin, catch_exceptions=False)
    assert (result.exit_code != 0) == fails, result.output
    return result.stderr if fails else result.stdout


def parsed(text, delimiter=","):
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))


def command(*arguments):
    return [sys.executable, "-m", "cmsm", "score", *arguments]


def test_texts_show_score_class_and_known_words(model):
    loaded = cmsm.load(model)
    score, level = loaded.score(["not bad"])[0], loaded.classify(["not bad"])[0]
    chance = loaded.probabilities(["not bad"])[0, int(level) - 1]
    lines = run("score", model, "not bad zebra", "").splitlines()
    assert lines[0].split() == ["score", "class", "probability", "known", "text"]
    assert lines[1].split() == [f"{score:.3f}", f"{level:g}", f"{chance:.2f}", "2/3", "not", "bad", "zebra"]
    assert lines[2].split()[3] == "0/0"


def test_json_is_the_same_for_texts_and_for_input(model):
    given_texts = json.loads(run("score", model, "not bad", 'say "é%s"', "--json"))
    piped = json.loads(run("score", model, "--json", stdin='not bad\nsay "é%s"\n'))
    assert given_texts["rows"] == piped["rows"] == 2
    assert list(piped["results"][0]) == ["text", *ADDED]
    assert piped["results"] == [pytest.approx(row, abs=1e-6) for row in given_texts["results"]]
    assert json.loads(run("score", model, "--json", stdin="")) == {"results": [], "rows": 0}


def test_every_line_comes_out_in_order(model):
    texts = ["", "text", "good, really", "", " bad ", 'a 5" screen', "one\x85line", ""]
    output = run("score", model, "--input", "-", stdin="\n".join(texts) + "\n")
    rows = [line.split("\t") for line in output.split("\n")[:-1]]
    assert [row[0] for row in rows] == texts
    assert [float(row[1]) for row in rows] == pytest.approx(cmsm.load(model).score(texts), abs=1e-6)


def test_a_table_keeps_its_columns_separator_and_decimal_commas(model):
    Path("in.csv").write_text('Id;Review;Score\n007;"good;\nreally";4,5\n\n008;NA;\n')
    header, *rows = parsed(run("score", model, "--input", "in.csv"), ";")
    assert header == ["Id", "Review", "Score", *(f"cmsm_{name}" for name in ADDED)]
    assert [row[:3] for row in rows] == [["007", "good;\nreally", "4,5"], ["", "", ""], ["008", "NA", ""]]
    assert float(rows[0][3].replace(",", ".")) == pytest.approx(cmsm.load(model).score(["good"])[0], abs=1e-6)
    assert "." not in rows[0][3]


@pytest.mark.parametrize("out", ["out.csv", "out.tsv"])
@given(rows=st.lists(st.tuples(*[st.text('ab ,"\t\r\n\\é', max_size=5)] * 2), min_size=1, max_size=5))
def test_the_csv_module_reads_back_any_cells(model, out, rows):
    Path("in.jsonl").write_text("".join(json.dumps({"text": text, "note": note}) + "\n" for text, note in rows))
    run("score", model, "--input", "in.jsonl", "--out", out, "--verbatim")
    written = parsed(Path(out).read_bytes().decode(), "," if out == "out.csv" else "\t")
    assert [tuple(row[:2]) for row in written] == [("text", "note"), *rows]


@pytest.mark.parametrize("out", ["a.csv.gz", "a.tsv", "a.jsonl", "a.json", "a.parquet", "a.xlsx"])
def test_every_output_format_holds_all_rows(model, out):
    assert json.loads(run("score", model, "good", "", "bad", "--out", out, "--json")) == {"out": out, "rows": 3}
    with open_table(out) as table:
        (chunk,) = table.chunks()
        assert (table.header, chunk.text(0).to_pylist()) == (["text", *ADDED], ["good", "", "bad"])
        assert table.numbers(1, chunk) == pytest.approx(cmsm.load(model).score(["good", "", "bad"]), abs=1e-6)


def test_json_lines_keep_their_objects_as_written(model):
    objects = ['{"text": "good", "n": 1.10, "tags": ["a"]}', '{"text": null}', '{"text": "half \\ud83d"}']
    lines = run("score", model, stdin="\n".join(objects)).splitlines()
    assert all(line.startswith(f'{before[:-1]}, "score": ') for line, before in zip(lines, objects, strict=True))
    with_blank = run("score", model, stdin="\n\n".join(objects)).splitlines()
    assert list(map(json.loads, with_blank[::2])) == list(map(json.loads, lines))
    assert list(json.loads(with_blank[1])) == ADDED


def test_a_late_json_key_is_never_dropped(model, monkeypatch):
    monkeypatch.setattr("cmsm.data.streams.BLOCK_BYTES", 20)
    Path("in.jsonl").write_text('{"text": "good"}\n' * 3 + '{"text": "bad", "note": 1}\n')
    assert json.loads(run("score", model, "--input", "in.jsonl").splitlines()[3])["note"] == 1
    assert "line 4: the key 'note'" in run("score", model, "--input", "in.jsonl", "--out", "a.csv", fails=True)


def test_parquet_and_xlsx_keep_their_types(model):
    table = pyarrow.table({"when": [datetime(2024, 1, 31), None], "n": [7, None], "text": ["good", None]})
    pyarrow.parquet.write_table(table, "in.parquet")
    run("score", model, "--input", "in.parquet", "--out", "out.parquet")
    assert pyarrow.parquet.read_table("out.parquet").select(table.column_names) == table
    run("score", model, "--input", "in.parquet", "--out", "a.xlsx")
    run("score", model, "--input", "a.xlsx", "--out", "b.xlsx")
    rows = [row[:3] for row in openpyxl.load_workbook("b.xlsx").active.values]
    assert rows[1:] == [(datetime(2024, 1, 31), 7, "good"), (None, None, None)]


def test_bytes_that_are_not_utf8_pass_through_but_are_not_scored(model):
    table = pyarrow.table({"text": [b"good", b"bad"], "image": [b"PNG", b"\x89PNG\xff"]})
    pyarrow.parquet.write_table(table, "in.parquet")
    run("score", model, "--input", "in.parquet", "--out", "out.parquet")
    assert pyarrow.parquet.read_table("out.parquet").select(table.column_names) == table
    message = run("score", model, "--input", "in.parquet", "--text-column", "image", "--out", "b.csv", fails=True)
    assert "in.parquet, line 2: column 'image' holds bytes that are not UTF-8" in message
    assert not os.path.exists("b.csv")


@pytest.mark.parametrize("name", ["id", None])
def test_a_pandas_index_of_consecutive_ids_comes_out(model, name):
    frame = pd.DataFrame({"text": ["good", "bad"]}, pd.RangeIndex(700, 702, name=name))
    frame.to_parquet("in.parquet")
    run("score", model, "--input", "in.parquet", "--out", "out.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet")[["text"]], frame)
    assert [row[1] for row in parsed(run("score", model, "--input", "in.parquet"))[1:]] == ["700", "701"]


@pytest.mark.parametrize(
    "names", [None, pd.MultiIndex.from_tuples([("a", "x"), ("a", "y")]), pd.Index(["a", "b"], name="field")]
)
def test_pandas_reads_the_output_whatever_named_the_columns(model, names):
    pd.DataFrame([["not bad", 7]], columns=names).to_parquet("in.parquet")
    run("score", model, "--input", "in.parquet", "--out", "out.parquet")
    frame = pd.read_parquet("out.parquet")
    assert (frame.iloc[0, :2].tolist(), list(frame)[2:]) == (["not bad", 7], ADDED)
    assert frame.columns.name == getattr(names, "name", None)


def test_labels_on_lines_get_advice_that_works(model):
    Path("in.txt").write_text("__label__pos good\n__label__neg bad\n")
    assert "--text-column text" in CliRunner().invoke(main, ["score", model, "--input", "in.txt"]).stderr
    rows = parsed(run("score", model, "--input", "in.txt", "--text-column", "text"), "\t")
    assert [row[:2] for row in rows] == [["text", "label"], ["good", "pos"], ["bad", "neg"]]


@pytest.mark.parametrize("out", ["out.csv", "out.tsv", "out.jsonl", "out.parquet", "out.xlsx"])
def test_cells_come_back_as_they_came(model, out):
    Path("in.csv").write_bytes(b'id,text,note\r\n  007,"good\r\nreally",_x000D_ \r\n')
    run("score", model, "--input", "in.csv", "--out", out)
    with open_table(out) as table:
        (chunk,) = table.chunks()
        assert [chunk.text(at)[0].as_py() for at in range(3)] == ["  007", "good\r\nreally", "_x000D_ "]


def test_numbers_that_a_format_lacks_become_text(model):
    long = Decimal("1234567890123456789.012")
    pyarrow.parquet.write_table(pyarrow.table({"text": ["good"], "x": [float("inf")], "y": [long]}), "in.parquet")
    row = json.loads(run("score", model, "--input", "in.parquet", "--json"))["results"][0]
    assert (row["x"], row["y"]) == ("inf", str(long))
    run("score", model, "--input", "in.parquet", "--out", "a.xlsx")
    assert list(openpyxl.load_workbook("a.xlsx").active.values)[1][:3] == ("good", "inf", str(long))
    assert json.loads(run("score", model, stdin='{"text": "good", "x": [NaN]}'))["x"] == [None]


def test_a_date_that_python_lacks_becomes_text(model):
    until = pyarrow.array([3_000_000], pyarrow.date32())
    pyarrow.parquet.write_table(pyarrow.table({"review": ["good"], "until": until}), "in.parquet")
    assert json.loads(run("score", model, "--input", "in.parquet", "--json"))["results"][0]["until"] == "10183-09-21"
    assert parsed(run("score", model, "--input", "in.parquet"))[1][1] == "10183-09-21"


def test_a_line_break_from_excel_is_no_word(model):
    workbook = openpyxl.Workbook()
    workbook.active.append(["text"])
    workbook.active.append(["good_x000D_\nbad"])
    workbook.save("in.xlsx")
    row = json.loads(run("score", model, "--input", "in.xlsx", "--json"))["results"][0]
    assert (row["text"], row["words"]) == ("good\r\nbad", 2)


@pytest.mark.parametrize("out", ["a.csv", "a.jsonl", "a.parquet"])
def test_a_table_without_rows_keeps_its_columns(model, out):
    Path("in.csv").write_text("id,text\n")
    assert json.loads(run("score", model, "--input", "in.csv", "--out", out, "--json"))["rows"] == 0
    if out != "a.jsonl":
        with open_table(out) as table:
            assert table.header == ["id", "text", *ADDED]


def test_many_chunks_come_out_in_order(model, monkeypatch):
    monkeypatch.setattr("cmsm.data.streams.BLOCK_BYTES", 300)
    texts = [*STARS] * 100
    Path("in.csv").write_text("id,text\n" + "".join(f"{at},{text}\n" for at, text in enumerate(texts)))
    frame = pd.read_csv(io.StringIO(run("score", model, "--input", "in.csv")))
    assert frame["id"].tolist() == list(range(800))
    assert frame[ADDED[4:]].to_numpy() == pytest.approx(cmsm.load(model).probabilities(texts), abs=1e-6)


def test_tiny_scores_are_not_zero():
    scores = [label * 1e-7 for label in STARS.values()]
    regressor = cmsm.CMSMRegressor(m=3, method="gradual-identity", max_iter=20, random_state=0)
    regressor.fit([*STARS], scores).model_.save("tiny.cmsm")
    expected = pytest.approx(regressor.predict(["good"])[0], rel=0.01, abs=0)
    assert float(run("score", "tiny.cmsm", "good").splitlines()[1].split()[0]) == expected
    assert float(run("score", "tiny.cmsm", stdin="good").split()[1]) == expected


@pytest.mark.skipif(sys.platform == "win32", reason="has no such modes")
def test_a_replaced_file_stays_private(model):
    for name in ("a.csv", "a.cmsm"):
        Path(name).touch(0o600)
    run("score", model, "good", "--out", "a.csv")
    cmsm.load(model).save("a.cmsm")
    assert {Path(name).stat().st_mode & 0o777 for name in ("a.csv", "a.cmsm")} == {0o600}


def test_formulas_stay_text_in_spreadsheets(model):
    Path("in.csv").write_text("text,=note\n" + "".join(f"{text},-0.5\n" for text in FORMULAS))
    rows = parsed(run("score", model, "--input", "in.csv"))
    assert [row[:2] for row in rows] == [["text", "'=note"], *([f"'{text}", "-0.5"] for text in FORMULAS)]
    assert [row[0] for row in parsed(run("score", model, "--input", "in.csv", "--verbatim"))[1:]] == FORMULAS
    run("score", model, "--input", "in.csv", "--out", "a.xlsx")
    sheet = openpyxl.load_workbook("a.xlsx").active
    cells = [sheet["B1"], *sheet["A"][1:]]
    assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s") for text in ["=note", *FORMULAS]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--input", "in.csv", "--out", "in.csv"], "would overwrite in.csv"),
        (["--input", "in.csv", "--out", "kept.csv"], "line 3: 3 cells"),
        (["--input", "in.csv", "--text-column", "nope"], "no column 'nope'"),
        (["--input", "missing.txt"], "Cannot read missing.txt"),
        (["--input", "in.csv", "--encoding", "zip"], "Unknown encoding"),
        (["good", "--input", "in.csv"], "not both"),
        (["good", "--out", "a.pdf"], "end its name with .csv"),
        (["good", "--out", "a.pq.gz"], "end its name with .csv"),
        (["good", "--out", "kept.csv/a.csv"], "Cannot write"),
        (["a" * 40_000, "--out", "a.xlsx"], "over xlsx's limit"),
    ],
)
def test_a_failure_gives_one_message_and_harms_nothing(model, arguments, message):
    files = {"in.csv": "id,text\n1,good\n2,bad,really\n", "kept.csv": "kept"}
    for name, content in files.items():
        Path(name).write_text(content)
    assert message in run("score", model, *arguments, fails=True)
    assert {path.name: path.read_text() for path in Path().iterdir() if path.is_file()} == files


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that acts as a full disk")
def test_a_full_disk_gives_one_message(model):
    with open("/dev/full", "w") as full:
        result = subprocess.run(command(model), input="good\n", stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode != 0
    assert result.stderr == "Error: No space left on device\n"


def test_a_pipe_answers_line_by_line_and_ends_quietly_when_its_reader_leaves(model):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command(model), bufsize=0, **pipes) as process:
        process.stdin.write(b"good\n")
        assert process.stdout.readline().startswith(b"good\t")
        process.stdout.close()
        process.stdin.write(b"bad\n")
        process.stdin.close()
        assert process.stderr.read() == b""


def test_a_few_texts_need_no_heavy_library(model):
    result = subprocess.run([sys.executable, "-X", "importtime", *command(model, "not bad")[1:]], capture_output=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.decode().splitlines()}
    assert result.returncode == 0 and "numpy" in imported
    assert not imported & {"pandas", "numba", "mlflow", "scipy", "pyarrow"}


@pytest.mark.parametrize("name", ["in.csv", "in.parquet", "in.jsonl"])
def test_a_table_needs_no_pandas(model, name):
    Path("in.csv").write_text("id,text\n" + '1,"good, really"\n\n2,=bad\n' * 3000)
    run("score", model, "--input", "in.csv", "--out", "in.parquet")
    run("score", model, "--input", "in.csv", "--out", "in.jsonl")
    arguments = command(model, "--input", name)[1:]
    result = subprocess.run([sys.executable, "-X", "importtime", *arguments], capture_output=True, check=True)
    assert "pandas" not in {line.rpartition("|")[2].strip() for line in result.stderr.decode().splitlines()}


@pytest.mark.ci
def test_ten_million_lines_stream_in_flat_memory(model):
    Path("in.txt.gz").write_bytes(gzip.compress(b"not bad at all\n" * 100_000) * 100)
    lines, sizes = 0, {}
    with subprocess.Popen(command(model, "--input", "in.txt.gz"), stdout=subprocess.PIPE) as process:
        while block := process.stdout.read(1 << 20):
            lines += block.count(b"\n")
            sizes[lines] = psutil.Process(process.pid).memory_info().rss
    assert lines == 10_000_000
    assert max(sizes.values()) < 50_000_000 + max(size for at, size in sizes.items() if at < 1_000_000)


def test_evaluate_leaves_out_rows_that_the_model_has_seen(model):
    unseen = {"great good": 5, "bad awful": 1, "not okay": 2}
    rows = {"GOOD": 1, "not  bad": 1, "very good": 1, **unseen}
    Path("a.csv").write_text("".join(f"{text},{stars}\n" for text, stars in rows.items()))
    result = json.loads(run("evaluate", model, "--data", "a.csv", "--json"))
    assert [result[f"{kind}rows"] for kind in ("", "trained_on_", "stopped_on_", "test_")] == [6, 2, 1, 3]
    loaded, labels = cmsm.load(model), list(unseen.values())
    assert result["test_mae"] == pytest.approx(abs(loaded.score(list(unseen)) - labels).mean())
    assert result["test_accuracy_classified"] == pytest.approx((loaded.classify(list(unseen)) == labels).mean())
    nearest = abs(loaded.score(list(unseen))[:, None] - loaded.levels).argmin(axis=1)
    assert result["test_mae_rounded"] == pytest.approx(abs(loaded.levels[nearest] - labels).mean())
    assert "2 that the model trained on and 1 that it stopped on" in run("evaluate", model, "--data", "a.csv")


def test_evaluate_needs_an_unseen_row(model):
    Path("a.csv").write_text("good,4\nbad,2\n")
    assert "leaves none to judge it on" in run("evaluate", model, "--data", "a.csv", fails=True)


def test_evaluate_takes_a_part_and_warns_of_another_scale(model):
    Path("a.csv").write_text("text,score,split\nso good,9,train\nso bad,3,dev\nso okay,50,test\nso great,90,test\n")
    result = CliRunner().invoke(main, ["evaluate", model, "--data", "a.csv", "--part", "test", "--json"])
    assert json.loads(result.stdout)["test_rows"] == 2
    assert "These labels run from 50 to 90, the model's from 1 to 5" in result.stderr


def test_a_file_given_as_a_text_gets_a_hint(model):
    Path("texts.csv").write_text("text\ngood\n")
    assert "--input" in CliRunner().invoke(main, ["score", model, "texts.csv"]).stderr
