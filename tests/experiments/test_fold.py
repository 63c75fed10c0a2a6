from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from cmsm.config import DataSettings, Settings
from cmsm.data.dataset import Dataset
from cmsm.data.sources import load_dataset
from cmsm.data.splits import make_fold
from cmsm.experiments.fold import run_fold
from cmsm.training.fit import refit


@pytest.fixture(scope="module")
def dataset():
    return load_dataset(DataSettings())


@pytest.fixture(scope="module")
def fold(dataset):
    """Single words are tested too, so that a word's own score could leak."""
    return make_fold(dataset, DataSettings(split="rows"))


def quick(**chosen):
    return Settings.for_method(**{"m": 4, "max_iter": 3, "continue_from": "none", **chosen})


def with_other_test_labels(dataset, fold):
    scores = dataset.scores.copy()
    scores[fold.test] = 3 - 5 * scores[fold.test]  # off the scale, too
    return replace(dataset, scores=scores)


def fit_with(route, dataset, fold):
    """Each way in which labels reach a model, fed with the whole data set, test rows included."""
    if route == "also":
        shouted = Dataset("copy", [text.upper() for text in dataset.texts], 10 * dataset.scores)
        return run_fold(quick(), dataset, fold, [shouted])
    if route == "lexicon file":
        rows = [*zip(dataset.texts, dataset.scores, strict=True), ("zorbly", 1)]
        Path("lexicon.tsv").write_text("".join(f"{text}\t{score}\n" for text, score in rows), encoding="utf-8")
        return run_fold(quick(lexicon="lexicon.tsv"), dataset, fold)
    if route == "continue_from":
        run_fold(quick(), dataset, fold).model.save("earlier.cmsm")
        return run_fold(quick(continue_from="earlier.cmsm"), dataset, fold)
    return run_fold(quick(**route), dataset, fold)


@pytest.mark.parametrize(
    "route",
    [
        {},
        {"method": "gradual"},
        {"method": "random-init"},
        {"method": "bow-ridge"},
        {"method": "constant"},
        {"lexicon": "vader"},
        "lexicon file",
        "also",
        "continue_from",
        pytest.param({"teacher": "sentence-transformers/all-MiniLM-L6-v2"}, marks=pytest.mark.ci),
    ],
    ids=str,
)
def test_changed_test_labels_leave_the_model_as_it_was(dataset, fold, route, monkeypatch):
    if "teacher" in route:
        pytest.importorskip("sentence_transformers")
        monkeypatch.setattr("cmsm.training.teacher.GENERATED_PHRASES", 500)
    first, second = (fit_with(route, data, fold) for data in (dataset, with_other_test_labels(dataset, fold)))
    assert first.metrics["test_mae"] != second.metrics["test_mae"]
    assert (first.params, first.curves) == (second.params, second.curves)
    np.testing.assert_array_equal(first.predicted, second.predicted)
    if first.model:
        first.model.save("first.cmsm")
        second.model.save("second.cmsm")
        assert Path("first.cmsm").read_bytes() == Path("second.cmsm").read_bytes()


@pytest.mark.parametrize("route", [{"lexicon": "vader"}, "lexicon file", "also", "continue_from"], ids=str)
def test_each_route_does_reach_the_model(dataset, fold, route):
    routed, plain = (fit_with(each, dataset, fold).model.score([*dataset.texts, "zorbly"]) for each in (route, {}))
    assert not np.array_equal(routed, plain)


def test_a_final_fit_leaves_the_measured_model_alone(dataset, fold):
    result = run_fold(quick(), dataset, fold)
    final = refit(result.fit, with_other_test_labels(dataset, fold)).model
    tokens = dataset.take(fold.test).tokens
    np.testing.assert_array_equal(result.model.details(tokens).scores, result.predicted)
    assert not np.array_equal(final.details(tokens).scores, result.predicted)


def test_rows_outside_the_fold_leave_other_data_sets_too(dataset, fold):
    withheld, smaller = fold.train[:50], replace(fold, train=fold.train[50:])
    model = run_fold(quick(), dataset, smaller, [dataset]).model
    keys = dataset.tokens.keys()
    assert not model.seen(np.setdiff1d(keys[withheld], keys[smaller.train]))[0].any()


def test_rows_that_an_earlier_model_saw_do_not_count(dataset, fold):
    other = make_fold(dataset, DataSettings(split="rows", split_seed=1, folds=3))
    run_fold(quick(), dataset, other).model.save("earlier.cmsm")
    result = run_fold(quick(continue_from="earlier.cmsm"), dataset, fold)
    np.testing.assert_array_equal(result.test_rows, np.intersect1d(fold.test, other.test))
    assert result.metrics["validation_rows"] == len(np.setdiff1d(fold.validation, other.train))
    assert result.metrics["excluded_rows"] > 0


@pytest.mark.parametrize(
    ("start", "every", "is_comparable"),
    [("english", 10, True), ("english", 2, False), ("a.cmsm", 100, True), ("a.cmsm", 10, False)],
)
def test_rows_that_the_start_saw_do_not_count_and_too_many_set_the_run_apart(
    dataset, fold, monkeypatch, start, every, is_comparable
):
    seen = np.union1d(np.r_[fold.validation, fold.test][::every], fold.train[:50])
    ready, plain = (run_fold(quick(), dataset, each) for each in (replace(fold, train=seen, validation=seen[:0]), fold))
    monkeypatch.setattr("cmsm.resources._ready_model", lambda: ready.model)
    ready.model.save("a.cmsm")
    result = run_fold(quick(continue_from=start), dataset, fold)
    np.testing.assert_array_equal(result.test_rows, np.setdiff1d(fold.test, seen))
    fresh = dataset.take(np.setdiff1d(fold.validation, seen))
    assert result.metrics["validation_rows"] == len(fresh) < len(fold.validation)
    assert result.metrics["validation_mae"] == pytest.approx(abs(result.model.score(fresh.texts) - fresh.scores).mean())
    assert [result.tags[name] == plain.tags[name] for name in ("validation_digest", "test_digest")] == [
        is_comparable
    ] * 2
