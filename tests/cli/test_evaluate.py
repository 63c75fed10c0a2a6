from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import cmsm
from cmsm.config import Settings
from cmsm.data.dataset import Dataset
from cmsm.loading import READY_MODELS
from cmsm.training.fit import fit

WORDS = ["awful", "okay", "superb"]
TRAINING = [f"{word} {thing}" for thing in "abcdefghijklmnop" for word in WORDS]
UNSEEN = [f"{thing} {word}" for thing in "abcdefgh" for word in WORDS]


def renamed(model, *names):
    return replace(model, grading=replace(model.grading, names=names))


@pytest.fixture(scope="module")
def model():
    rows = Dataset("moods", TRAINING, [0, 1, 2] * 16, names=("negative", "neutral", "positive"))
    model = fit(Settings.for_method(m=8, continue_from="none", early_stopping=False), rows, None).model
    assert model.classify(UNSEEN).tolist() == ["negative", "neutral", "positive"] * 8
    return model


@pytest.fixture
def evaluate(run_cmsm, model, monkeypatch):
    """Labels the texts of each word, leaving out those of None. The model also stands in for the ready one."""
    model.save("model.cmsm")
    monkeypatch.setitem(READY_MODELS, "english", Path("model.cmsm").absolute())

    def run(labels, *arguments, source="model.cmsm", as_json=True):
        cycled = labels * (len(UNSEEN) // len(labels))
        rows = [f"{text},{label}" for text, label in zip(UNSEEN, cycled, strict=True) if label is not None]
        Path("rows.csv").write_text("\n".join(["text,label", *rows]))
        return run_cmsm("evaluate", source, "--data", "rows.csv", *arguments, *["--json"] * as_json)

    return run


def test_classes_get_their_measures_and_a_confusion_matrix(evaluate):
    result = evaluate(["Negative", "Positive", "Positive"])
    assert result["classes"] == ["negative", "neutral", "positive"]
    assert result["confusion_matrix"] == [[8, 0, 0], [0, 0, 0], [0, 8, 8]]
    assert result["test_f1"] == pytest.approx((1 + 0 + 2 / 3) / 3)
    assert (result["test_precision_positive"], result["test_recall_positive"]) == (1, 0.5)
    assert result["test_accuracy_classified"] == result["test_majority_accuracy"] == pytest.approx(2 / 3)
    shown = evaluate(["negative", "neutral", "positive"], as_json=False).stdout
    assert "Macro-F1" in shown and shown.splitlines()[-1].split() == ["positive", "0", "0", "8"]


@pytest.mark.parametrize(
    ("labels", "arguments"),
    [
        (["neg", "neu", "pos"], []),
        ([-1, 0, 1], []),
        ([1, 3, 5, 2, 3, 4], []),
        (["very negative", "neutral", "positive", "negative", "neutral", "very positive"], []),
        (["low", "mid", "high"], ["--labels", "low,mid,high"]),
        ([0, None, 1], []),
        ([False, None, True], []),
        ([None, None, 5, None, None, 4], []),
    ],
)
def test_other_words_and_scales_are_translated(evaluate, labels, arguments):
    result = evaluate(labels, *arguments)
    assert result["test_accuracy_classified"] == result["test_f1"] == 1
    assert np.trace(result["confusion_matrix"]) == result["test_rows"]


def test_scores_are_measured_on_the_datas_scale(evaluate, model):
    result = evaluate([0, 50, 100, 3, 48, 91])
    expected = np.abs(50 * model.score(UNSEEN) - [0, 50, 100, 3, 48, 91] * 4).mean()
    assert result["test_mae"] == pytest.approx(expected, abs=1e-4)
    assert "test_f1" not in result


def test_the_ready_model_chooses_a_side_where_no_row_is_neutral(evaluate):
    result = evaluate(["negative", "positive", "positive"], source="english")
    assert result["classes"] == ["negative", "positive"] and np.sum(result["confusion_matrix"]) == 24
    assert result["test_auc"] == 1


def test_a_models_own_words_need_no_order(evaluate, model):
    renamed(model, "cold", "mild", "warm").save("own.cmsm")
    assert evaluate(["cold", "mild", "warm"], source="own.cmsm")["test_f1"] == 1
    assert evaluate([None, "mild", "warm"], source="own.cmsm")["confusion_matrix"][1] == [0, 8, 0]
    assert evaluate(["neg", "neu", "pos"], source="own.cmsm")["test_f1"] == 1


def test_the_name_english_wins_over_a_file(evaluate, model):
    renamed(model, "a", "b", "c").save("english")
    assert (cmsm.load("english").names, cmsm.load("./english").names) == (model.names, ("a", "b", "c"))


def test_a_lexicons_rows_never_judge_the_model_that_had_it(run_cmsm, tracking_uri):
    random = np.random.default_rng(0)
    words = ["".join(letters) for letters in random.choice(list("bcdfgklmpqxz"), (60, 7))]
    Path("words.tsv").write_text("".join(f"{word}\t{random.uniform(-1, 1):.2f}\n" for word in words))
    run_cmsm("train", "--m", 4, "--max-iter", 3, "--lexicon", "words.tsv", "--out", "mine.cmsm")
    assert "all rows" in run_cmsm("promote", "--name", "mine", "--data", "words.tsv", code=1).stderr
    with open("words.tsv", "a") as file:
        file.write("good zorbly\t0.5\nbad zorbly\t-0.5\nzorbly\t0\n")
    result = run_cmsm("evaluate", "mine.cmsm", "--data", "words.tsv", "--json")
    assert (result["trained_on_rows"], result["test_rows"]) == (60, 3)
