import io
import tarfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cmsm.config import DataSettings
from cmsm.data.corpora.mpqa import scored_spans
from cmsm.data.corpora.sst import parse_tree
from cmsm.data.sources import load_dataset, load_lexicon
from cmsm.data.splits import make_fold
from cmsm.errors import CmsmError

TREES = {
    "trees/train.txt": "(3 (1 (2 not) (1 dull)) (2 (2 -LRB-) (2 1\xa01\\/2)))\r\n(1 (1 dull) (0 (2 too) (1 long)))\n\n",
    "trees/dev.txt": "(0 (2 Too) (1 long))\n",
    "trees/test.txt": "(4 (2 so) (3 warm))\n(4 (2 so) (3 warm))",
}


def annotation(start, end, kind="expressive-subjectivity", **attributes):
    pairs = "".join(f' {name.replace("_", "-")}="{value}"' for name, value in attributes.items())
    return f"1\t{start},{end}\tstring\tGATE_{kind}\t{pairs}\n"


CORPUS = {
    "database.mpqa.2.0/doclist.mpqaOriginalSubset": "day/two\nday/one\n",
    "database.mpqa.2.0/docs/day/one": "é Truly\n awful, said fine",
    "database.mpqa.2.0/man_anns/day/one/gateman.mpqa.lre.2.0": "# MPQA annotation file\n"
    + annotation(2, 14, polarity="negative", intensity="extreme")
    + annotation(16, 20, "direct-subjective", polarity="neutral", intensity="medium", expression_intensity="low")
    + annotation(21, 25, polarity="positive", intensity="medium")
    + annotation(0, 1, polarity="positive", intensity="low")
    + annotation(0, 1, polarity="uncertain-positive", intensity="high")
    + annotation(0, 1, polarity="positive", intensity="high", implicit="true")
    + annotation(0, 1, "attitude", polarity="positive", intensity="high")
    + annotation(1, 2, polarity="positive", intensity="high"),
    "database.mpqa.2.0/docs/day/two": "Fine",
    "database.mpqa.2.0/man_anns/day/two/gateman.mpqa.lre.2.0": annotation(0, 4, polarity="positive", intensity="high"),
}


def load(data, **settings):
    return load_dataset(DataSettings(data=str(data), **settings))


def pairs(dataset):
    return list(zip(dataset.texts, dataset.scores, strict=True))


def write_files(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content.encode())


def write_tar(path, files):
    with tarfile.open(path, "w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content.encode())
            archive.addfile(member, io.BytesIO(content.encode()))


def test_starter_ships_with_the_package():
    starter = load("starter")
    assert (starter.name, starter.default_split) == ("starter", "phrases")
    assert len(starter) > 1400 and np.abs(starter.scores).max() <= 1


def test_sst_trains_on_distinct_phrases_and_judges_on_sentences():
    write_files(TREES)
    sst = load(".")
    fold = make_fold(sst, DataSettings())
    assert dict(pairs(sst.take(fold.train))) == {
        **{"not": 2, "dull": 1, "not dull": 1, "(": 2, "1 1/2": 2, "( 1 1/2": 2, "not dull ( 1 1/2": 3},
        **{"too": 2, "long": 1, "dull too long": 1},
    }
    assert len(fold.train) == 10 and len(sst) == 13
    assert pairs(sst.take(fold.validation)) == [("Too long", 0)]
    assert pairs(sst.take(fold.test)) == [("so warm", 4)] * 2


@pytest.mark.parametrize("line", ["(2 a", "(2 a))", "(2 a) (2 b)", "(7 a)", "(2 )", "plain text", "(2 (2 a) b)"])
def test_a_broken_tree_is_refused_with_its_line(line):
    write_files(TREES | {"trees/dev.txt": f"(2 fine)\n{line}\n"})
    with pytest.raises(CmsmError, match=r"dev\.txt, line 2: not a tree"):
        load("trees")


def test_a_huge_tree_is_refused():
    with pytest.raises(CmsmError, match="over the limit of 1,000 words"):
        parse_tree("(2 (2 a) " * 5000 + "(2 a)" + ")" * 5000, "here")


LABELS = st.sampled_from("01234")
TREE = st.recursive(
    st.tuples(LABELS, st.text("ab4é\xa0-", min_size=1)),
    lambda trees: st.tuples(LABELS, st.lists(trees, min_size=1, max_size=3)),
    max_leaves=12,
)


@given(TREE)
def test_trees_parse_as_a_recursive_reading_would(tree):
    def spell(label, content):
        if isinstance(content, str):
            return f"({label} {content})", [(content, label)]
        lines, nodes = zip(*(spell(*child) for child in content), strict=True)
        phrase = " ".join(child[-1][0] for child in nodes)
        return f"({label} {' '.join(lines)})", [*(node for child in nodes for node in child), (phrase, label)]

    line, nodes = spell(*tree)
    assert parse_tree(line, "here") == nodes


@given(st.text("()2 a"))
def test_only_balanced_lines_parse(line):
    try:
        assert len(parse_tree(line, "here")) == line.count("(") == line.count(")")
    except CmsmError as error:
        assert str(error).startswith("here: ")


def test_mpqa_reads_the_same_from_archive_and_folder(monkeypatch):
    write_files(CORPUS)
    write_tar("mpqa-2.0.tar.gz", CORPUS)
    monkeypatch.setenv("CMSM_DATA", ".")
    for source in ("mpqa", "mpqa-2.0.tar.gz", "database.mpqa.2.0", "."):
        assert pairs(load(source)) == [("truly awful", -1), ("said", 0), ("fine", 0.5)]


@given(text=st.text(), start=st.integers(0, 30), end=st.integers(0, 30), noise=st.text())
def test_mpqa_spans_are_cut_by_characters(text, start, end, noise):
    phrase = " ".join(text[start:end].lower().split())
    annotations = f"{noise}\n{annotation(start, end, polarity='negative', intensity='medium')}"
    assert list(scored_spans(text, annotations)) == [(phrase, -0.5)] * bool(phrase)


def test_an_archive_writes_nothing(tmp_path):
    write_tar("corpus.tgz", CORPUS | {"../docs/up/escaped": "x", f"{tmp_path}/docs/up/absolute": "x"})
    assert len(load("corpus.tgz")) == 3
    assert [path.name for path in tmp_path.iterdir()] == ["corpus.tgz"]
    assert not (tmp_path.parent / "docs").exists()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("scl_opp", "Did you mean 'scl-opp'"),
        ("reviews.csv", "no file or folder 'reviews.csv'"),
        ("mpqa", "licence form.*mpqa.cs.pitt.edu.*mpqa-2.0.tar.gz"),
        (".", "is a folder, but holds neither"),
        ("other.tar.gz", "not the MPQA 2.0 corpus"),
        ("damaged.tar.gz", "damaged"),
        ("outside", "outside the corpus"),
    ],
)
def test_data_that_cannot_be_had_says_what_to_do(data, message):
    write_tar("other.tar.gz", {"a.txt": "a"})
    write_files({"damaged.tar.gz": "text", "outside/doclist.mpqaOriginalSubset": "../../elsewhere"})
    with pytest.raises(CmsmError, match=message):
        load(data)


def test_a_file_laid_out_like_scl_opp_keeps_its_parts_of_speech():
    write_files({"mine.txt": "#cosy\t0.5\t#\t12\r\ncosy mess\t-0.1\tA+N\t3\r\n"})
    dataset = load("mine.txt")
    assert (pairs(dataset), dataset.pos) == ([("#cosy", 0.5), ("cosy mess", -0.1)], ["#", "A+N"])
    assert dataset.default_split == "phrases"


def test_lexicons():
    vader = dict(pairs(load_lexicon("vader")))
    assert len(vader) > 7000 and vader["good"] > 0 > vader[":("]
    write_files({"mine.txt": "cosy\t1.5\t0.4\t[1, 2]\ndank\t-2\t0.1\t[-2, -2]\n"})
    assert pairs(load_lexicon("mine.txt")) == [("cosy", 1.5), ("dank", -2)]
    write_files({"wide.csv": "word,joy,anger\ncosy,1,0\n"})
    with pytest.raises(CmsmError, match="does not reach a lexicon"):
        load_lexicon("wide.csv")
    with pytest.raises(CmsmError, match="no file 'vadr'"):
        load_lexicon("vadr")


@pytest.mark.ci
@pytest.mark.parametrize(("name", "rows"), [("scl-opp", 1178), ("scl-nma", 3207)])
def test_real_scl_is_known_by_its_content(real_data, name, rows):
    Path("renamed.tsv").write_bytes((real_data / f"{name.upper()}.txt").read_bytes().replace(b"\r", b""))
    named, by_path = load(name), load("renamed.tsv")
    assert (len(named), named.name, named.default_split) == (rows, name, "phrases")
    assert (by_path.name, by_path.digest, by_path.pos) == (name, named.digest, named.pos)
    assert by_path.default_split == "phrases"


@pytest.mark.ci
def test_real_mpqa(real_data):
    assert np.unique(load("mpqa").scores, return_counts=True)[1].tolist() == [2331, 2569, 3046, 1208, 383]


@pytest.mark.ci
def test_real_sst(real_data):
    sst = load("sst")
    train, validation, test = (sst.tokens.keys()[rows] for rows in sst.parts)
    assert (len(validation), len(test)) == (1101, 2210) and len(train) > 159_000
    assert not np.isin(train, np.concatenate([validation, test])).any()
    assert not any("-LRB-" in text or "\\" in text for text in sst.texts)


@pytest.mark.ci
def test_real_emobank(real_data):
    assert len(load(real_data / "emobank.csv", score_column="V")) == 10_062
    with pytest.raises(CmsmError, match="3 'V', 4 'A', 5 'D'"):
        load(real_data / "emobank.csv")
