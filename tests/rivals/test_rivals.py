from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from cmsm.config import Settings
from cmsm.data.dataset import Dataset
from cmsm.errors import CmsmError
from cmsm.experiments.metrics import measure_test, predict
from cmsm.rivals.fasttext import probabilities_of
from cmsm.rivals.table import RIVALS, fit_rival

WORDS = {"superb": 0.9, "good": 0.6, "nice": 0.4, "okay": 0.1, "dull": -0.3, "bad": -0.6, "awful": -0.9}
THINGS = ["film", "meal", "hotel", "book", "day", "idea"]
MODIFIERS = {"": 1, "very": 1.1, "rather": 0.7}
WITH_EXTRAS = ("fasttext", "svr", "embeddings")
EVERY_RIVAL = [pytest.param(name, marks=[pytest.mark.ci] * (name in WITH_EXTRAS)) for name in RIVALS]


def parts(modifiers=MODIFIERS):
    rows = list(product(modifiers, WORDS, THINGS))
    data = Dataset("made up", [" ".join(row).strip() for row in rows], [modifiers[a] * WORDS[b] for a, b, _ in rows])
    order = np.random.default_rng(0).permutation(len(data))
    return [data.take(rows) for rows in (order[40:], order[:20], order[20:40])]


def fitted(method, training, validation):
    small = {"teacher": "sentence-transformers/all-MiniLM-L6-v2"} if "teacher" in RIVALS[method].settings else {}
    return fit_rival(Settings.for_method(method=method, **small), training, validation)


def error(rival, rows):
    return np.abs(rival.predict(rows) - rows.scores).mean()


@pytest.mark.parametrize("method", EVERY_RIVAL)
def test_a_rival_learns_and_scores_any_text_within_the_labels_range(method):
    training, validation, test = parts()
    rival = fitted(method, training, validation)
    constant_error = np.abs(np.median(training.scores) - test.scores).mean()
    assert error(rival, test) <= (constant_error if method == "constant" else constant_error / 2)

    odd = Dataset("odd", ["", "zzz", "!!!", "LEVEL0 __label__1", "superb " * 300, "good\nbad"], np.zeros(6))
    scores = rival.predict(odd)
    assert scores.shape == (6,)
    assert ((training.scores.min() <= scores) & (scores <= training.scores.max())).all()


@pytest.mark.parametrize("method", EVERY_RIVAL)
@pytest.mark.parametrize("texts", [["good", "bad day", "a nice day"], ["", " ", ""]])
def test_a_few_rows_with_one_label_give_that_label(method, texts):
    rows = Dataset("flat", texts, [4, 4, 4])
    assert fitted(method, rows, rows.take([0])).predict(rows) == pytest.approx([4, 4, 4])


@pytest.mark.parametrize("method", ["bow-ridge", "tfidf-ridge", "bow-ologit", "vader"])
def test_the_labels_scale_does_not_matter(method):
    training, validation, test = parts()
    stars = [Dataset("stars", rows.texts, 50 + 40 * rows.scores) for rows in (training, validation)]
    expected = 50 + 40 * fitted(method, training, validation).predict(test)
    assert fitted(method, *stars).predict(test) == pytest.approx(expected, abs=0.5)


def test_validation_rows_choose_the_penalty():
    training, validation, _ = parts()
    unrelated = Dataset("flat", validation.texts, np.full(len(validation), training.scores.mean()))
    assert fitted("bow-ridge", training, validation).chosen["penalty"] <= 1
    assert fitted("bow-ridge", training, unrelated).chosen["penalty"] == 1000


def test_matrices_and_pairs_learn_negation_where_a_bag_of_words_cannot():
    training, validation, test = parts({"": 1, "not": -0.8, "very": 1.1})
    errors = {
        method: error(fitted(method, training, validation), test) for method in ("bow-ologit", "ologreg", "tfidf-ridge")
    }
    assert max(errors["ologreg"], errors["tfidf-ridge"]) < errors["bow-ologit"] / 2


def test_ologreg_refuses_sizes_that_cannot_work():
    training, validation, _ = parts()
    with pytest.raises(CmsmError, match="at least 2"):
        fit_rival(Settings.for_method(method="ologreg", m=1), training, validation)
    wide = Dataset("wide", [f"word{number}" for number in range(30_000)], np.arange(30_000) % 3)
    with pytest.raises(CmsmError, match=r"m=999 needs .* GB"):
        fit_rival(Settings.for_method(method="ologreg", m=999), wide, validation)


@pytest.mark.ci
@pytest.mark.parametrize(("method", "limit"), [("svr", "ROWS_PER_PART"), ("embeddings", "MOST_ROWS")])
def test_kernel_rivals_still_learn_when_there_are_too_many_rows_for_one_fit(method, limit, monkeypatch):
    monkeypatch.setattr(f"cmsm.rivals.{method}.{limit}", 30)
    training, validation, test = parts()
    assert error(fitted(method, training, validation), test) < np.abs(test.scores).mean() / 2


@pytest.mark.parametrize("method", ["bow-ridge", "tfidf-ridge", "tfidf-logistic", "vader"])
def test_a_rival_does_without_validation_rows(method):
    training, _, test = parts()
    assert error(fitted(method, training, None), test) < np.abs(test.scores).mean() / 2


def test_tfidf_ridge_knows_a_misspelt_word_by_its_letters():
    scores = fitted("tfidf-ridge", parts()[0], None).predict(Dataset("typos", ["awfull", "superbb"], [0, 0]))
    assert scores[0] < -0.2 and scores[1] > 0.2


@pytest.mark.parametrize("validated", [False, True])
def test_tfidf_ridge_learns_from_all_rows_where_they_are_too_many_to_leave_out(monkeypatch, validated):
    monkeypatch.setattr("cmsm.rivals.tfidf.MOST_ROWS_TO_LEAVE_OUT", 40)
    monkeypatch.setattr("cmsm.rivals.tfidf.FEWEST_ROWS_TO_SEARCH_ON", 10)
    training, validation, _ = parts()
    assert error(fitted("tfidf-ridge", training, validation if validated else None), training) < 0.02


def test_tfidf_logistic_predicts_a_rare_class():
    rows = Dataset("rare", ["fine"] * 90 + ["odd"] * 10, [0] * 96 + [1] * 4)
    assert fitted("tfidf-logistic", rows, None).probabilities(rows.take([0, 99])).argmax(axis=1).tolist() == [0, 1]


def test_weights_count_or_the_run_says_that_they_did_not():
    rows = Dataset("weighed", ["same"] * 4, [0, 0, 4, 4], weights=np.array([3.0, 3, 1, 1]))
    for method, expected in {"constant": 0, "bow-ridge": 1, "tfidf-ridge": 1}.items():
        assert fitted(method, rows, rows).predict(rows)[0] == pytest.approx(expected)
    assert fitted("bow-ologit", rows, rows).chosen["row_weights"] == "ignored"


def test_vader_takes_the_mean_over_the_sentences_of_a_review():
    """Over a whole text, the many mild words of the second kind would outweigh its two harsh sentences."""
    filler = "We drove there on a Tuesday in March with two bags and a dog. " * 4
    reviews = [filler + "It was good. Nice. Fine.", filler + "Good, nice, fine, great, super, happy. Awful. Horrible."]
    rows = Dataset("reviews", reviews * 3, [1, 0] * 3)
    rival = fitted("vader", rows, rows)
    assert rival.chosen["by_sentence"] and rival.predict(rows) == pytest.approx(rows.scores)
    assert rival.chosen["calibration"] != "range"


def test_fasttext_probabilities_must_sum_to_one():
    def answering(shares):
        return SimpleNamespace(predict=lambda lines, k: ([["LEVEL1", "LEVEL0"]], [shares]))

    row = Dataset("one", ["good"], [1])
    assert probabilities_of(answering([0.75001, 0.25001]), 2, row)[0] == pytest.approx([0.25, 0.75], abs=1e-4)
    with pytest.raises(CmsmError, match="do not sum to 1"):
        probabilities_of(answering([0.75, 0.75]), 2, row)


@pytest.mark.ci
def test_fasttext_classifies_where_the_labels_are_classes():
    training, validation, test = (Dataset("sides", rows.texts, rows.scores > 0) for rows in parts())
    assert fitted("fasttext", training, validation).probabilities(test).argmax(axis=1).tolist() == test.scores.tolist()


def noisy_sides(size, seed):
    """One word gives the side, which is wrong in a quarter of the rows. The others invite overfitting."""
    random = np.random.default_rng(seed)
    sides = random.integers(2, size=size)
    texts = [" ".join([("bad", "good")[side], *(f"w{n}x" for n in random.integers(300, size=4))]) for side in sides]
    return Dataset("noisy", texts, sides ^ (random.random(size) < 0.25))


@pytest.mark.parametrize("method", ["bow-ologit", "ologreg"])
def test_an_ordinal_rivals_auc_ranks_the_rows_within_each_of_two_classes(method):
    shares = {"awful": 1, "dull": 4, "nice": 6, "superb": 9}
    rows = Dataset("sides", np.repeat([*shares], 10).tolist(), [n < k for k in shares.values() for n in range(10)])
    predictions = predict(fitted(method, rows, rows), rows)
    measures = measure_test(rows.scores, predictions, rows.levels, None, rows.scores)
    assert measures["auc"] == pytest.approx(roc_auc_score(rows.scores, np.repeat([*shares.values()], 10)))
    assert measures["accuracy_classified"] == measures["accuracy"] == 0.75


@pytest.mark.ci
def test_fasttext_repeats_itself_whatever_the_memory_held():
    training, validation, test = (noisy_sides(300, seed) for seed in range(3))
    first = fitted("fasttext", training, validation).probabilities(test)
    litter = [np.full(size, np.nan, np.float32) for size in range(1000, 30_000, 500)]
    del litter[::2]
    assert fitted("fasttext", training, validation).probabilities(test).tolist() == first.tolist()


@pytest.mark.ci
def test_an_overfitted_fasttext_is_about_as_sure_as_it_is_right(monkeypatch):
    monkeypatch.setattr("cmsm.rivals.fasttext._START", {"epoch": 50, "lr": 0.3, "maxn": 0})
    monkeypatch.setattr("cmsm.rivals.fasttext._CHOICES", {})
    training, validation, test = (noisy_sides(1000, seed) for seed in range(3))
    rival = fitted("fasttext", training, validation)
    chances = rival.probabilities(test)
    assert error(rival, test) < np.abs(chances[:, 1] - test.scores).mean()
    assert chances.max(axis=1).mean() == pytest.approx((chances.argmax(axis=1) == test.scores).mean(), abs=0.05)


@pytest.mark.parametrize("method", ["svr", "embeddings"])
@pytest.mark.parametrize("teacher", [None, ""])
def test_a_rival_on_embeddings_asks_for_their_model(method, teacher):
    with pytest.raises(CmsmError, match="set `teacher`"):
        fit_rival(Settings(method=method, teacher=teacher), *parts()[:2])
