import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from cmsm.display.document import Notice
from cmsm.ratings.tracked import assessment_blocks
from cmsm.tracking.queries import fetched, find_rows

PROJECT = Path(__file__).parents[2]
QUICK = ("--models", "intersective,ratios", "--resamples", 100)


def test_count_show_export_and_predict(run_cmsm):
    counted = run_cmsm("ratings", "count", "sample", "--out", "table.csv", "--json")
    frame = pd.read_csv("table.csv")
    assert counted["categories"] == [1, 2, 3, 4, 5] and len(frame) == 5 * counted["bigrams"]
    assert frame.groupby("Category")["Count"].sum().tolist() == counted["totals"]
    assert run_cmsm("ratings", "show", "table.csv", "--json")["totals"] == counted["totals"]

    shown = run_cmsm("ratings", "show", "table.csv", "not good", "--word1", "very", "--word2", "good", "--json")
    assert shown["profiles"][0]["EC"] < 0 < shown["profiles"][1]["EC"]
    assert f"{shown['profiles'][0]['Pr'][0]:.8f}" in run_cmsm("ratings", "show", "table.csv", "not good").stdout

    run_cmsm("ratings", "export", "table.csv", "--out", "profiles.csv", "--min-count", 5)
    adjusted = run_cmsm("ratings", "show", "profiles.csv", "--adverb", "not", "--json")["adjustments"]
    assert {row["Word2"]: row["BigramEC"] for row in adjusted}["good"] == pytest.approx(shown["profiles"][0]["EC"])
    assert run_cmsm("ratings", "predict", "profiles.csv", "not good", "--json")["model"] == "ratios"
    assert run_cmsm("ratings", "predict", "sample", "not very good", "--json")["profiles"][0]["EC"] < 0


def test_an_adverb_is_answered_in_a_sentence_even_without_a_frequent_pair(run_cmsm):
    run_cmsm("ratings", "count", "sample", "--out", "table.csv")
    sentence = run_cmsm("ratings", "show", "table.csv", "--adverb", "pretty").stdout
    assert sentence.startswith('"pretty" weakens adjectives') and "95% interval" in sentence
    assert run_cmsm("ratings", "show", "sample", "--adverb", "pretty").stdout.endswith(f"\n\n{sentence}")
    assert run_cmsm("ratings", "show", "sample", "--adverb", "not", "--json")["effect"] == "reverses"


def test_an_adverb_takes_a_min_count(run_cmsm):
    few, many = (run_cmsm("ratings", "show", "sample", "--adverb", "not", "--min-count", n, "--json") for n in (8, 1))
    assert 0 < len(few["adjustments"]) < len(many["adjustments"]) and few["adjectives"] < many["adjectives"]
    assert "900 times" in run_cmsm("ratings", "show", "sample", "--adverb", "not", "--min-count", 900, code=1).stderr


@pytest.mark.parametrize(
    ("arguments", "label"),
    [
        ((), "Category sizes"),
        (("good", "very/r */a", "--ec"), "very/r */a  (EC"),
        (("not good", "--model", "differences", "--arrows"), "not good, by differences"),
        (("--adverb", "not"), "EC adjustments by not"),
        (("--kind", "assessment", "--model", "uniform,ratios"), "sampling noise alone"),
    ],
)
def test_plot_chooses_its_kind(run_cmsm, arguments, label):
    run_cmsm("ratings", "plot", "sample", *arguments, "--out", "figure.svg")
    assert label in Path("figure.svg").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("count", "reviews.csv", "--out", "./reviews.csv"), "the file being read"),
        (("count", "reviews.csv", "--out", "table.xlsx"), "must end in .csv"),
        (("count", "absent.csv", "--out", "table.csv"), "absent.csv"),
        (("show", "reviews.csv"), "cmsm ratings count"),
        (("show", "sample", "--adverb", "not", "--min-count", "many"), "min_count must be a whole number"),
        (("plot", "sample", "--ec"), "no use for --ec"),
        (("plot", "sample", "--out", "figure.doc"), "must end in .png"),
        (("plot", "sample", "--out", ""), "must end in .png"),
        (("assess", "sample", "--plot", "kl"), "must end in .png"),
        (("assess", "sample", "--folds", "1"), "folds must be at least 2"),
        (("assess", "sample", "--jobs", "0"), "jobs must be at least 1"),
        (("assess", "absent.csv"), "absent.csv"),
    ],
)
def test_mistakes_get_one_message_and_harm_nothing(run_cmsm, arguments, message):
    Path("reviews.csv").write_text("text,rating\nvery good,5\n")
    assert message in run_cmsm("ratings", *arguments, code=1).stderr
    assert [path.read_text() for path in Path().iterdir()] == ["text,rating\nvery good,5\n"]


def test_an_assessment_is_a_run(run_cmsm, store):
    printed = run_cmsm("ratings", "assess", "--data", "sample", *QUICK, "--plot", "kl.png", "--json")
    (row,) = find_rows(store, "ratings")
    assert (row["run_id"], row["status"], row["min_count"]) == (printed["run_id"], "FINISHED", 5)
    assert {name: row[f"kl_{name}"] for name in ("intersective", "ratios")} == printed["kl"]
    with fetched(store, row["run_id"], "pairs.csv") as path:
        assert pd.read_csv(path)["ratios"].mean() == pytest.approx(printed["kl"]["ratios"])
    assert Path("kl.png").exists()


def test_a_table_without_counts_is_assessed_with_no_floor(run_cmsm, store):
    run_cmsm("ratings", "export", "sample", "--out", "profiles.csv")
    printed = run_cmsm("ratings", "assess", "profiles.csv", "--resamples", 100, "--json")
    assert (printed["floor"], set(printed["kl"])) == (None, {"differences", "ratios"})
    assert set(assessment_blocks(store)[0].frame["Model"]) == {"differences", "ratios"}


@pytest.mark.parametrize(
    ("typed", "plain"), [(("--adverb", "very/r"), ("--adverb", "very")), (("isn't good",), ("not good",))]
)
def test_a_word_is_found_as_users_type_it(run_cmsm, typed, plain):
    ours, theirs = (run_cmsm("ratings", "show", "sample", *words).stdout.splitlines()[-1] for words in (typed, plain))
    assert ours == theirs


def test_analysis_takes_the_latest_finished_run_of_each_kind(run_cmsm, store):
    assert isinstance(assessment_blocks(store)[0], Notice)
    assert "sampling noise alone" in run_cmsm("ratings", "assess", "sample", *QUICK).stdout
    held_out = run_cmsm("ratings", "assess", "sample", *QUICK, "--json")
    in_sample = run_cmsm("ratings", "assess", "sample", *QUICK, "--in-sample", "--json")
    run_cmsm("ratings", "assess", "sample", "--min-count", 5000, code=1)
    first, *_, beside = assessment_blocks(store)
    assert held_out["run_id"] in first.caption
    columns = {"1. sample, held out": held_out["kl"], "2. sample, in sample": in_sample["kl"]}
    assert beside.frame.set_index("Model").to_dict() == columns


@pytest.mark.ci
def test_the_entry_point_and_the_analysis_script(run_cmsm, store, monkeypatch):
    run_cmsm("ratings", "count", "sample", "--out", "my table.csv")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    command = [sys.executable, "-m", "mlflow", "run", PROJECT, "-e", "ratings", "--env-manager", "local"]
    parameters = ("file=my table.csv", "min_count=5", "in_sample=true", "models=intersective,matrix")
    subprocess.run([*command, *(word for parameter in parameters for word in ("-P", parameter))], check=True)
    (row,) = find_rows(store)
    assert (row["kind"], row["status"], row["protocol"]) == ("ratings", "FINISHED", "in sample")
    subprocess.run([sys.executable, PROJECT / "analysis" / "ratings.py"], check=True)
    assert f"{row['kl_matrix']:.3f}" in Path("report/tables/ratings-1.md").read_text()
