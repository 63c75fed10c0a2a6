import pickle
import re
from pathlib import Path

import numpy as np
import pytest

import cmsm
from cmsm.config import DataSettings, Settings
from cmsm.data.dataset import Dataset
from cmsm.data.sources import load_dataset
from cmsm.data.splits import make_fold
from cmsm.errors import CmsmError
from cmsm.jit import set_thread_count
from cmsm.training import memory, recipe
from cmsm.training.descent import gradient
from cmsm.training.fit import fit, refit
from cmsm.training.thresholds import learn_thresholds

STARTER = load_dataset(DataSettings())
FOLD = make_fold(STARTER, DataSettings())
TRAINING, VALIDATION, TEST = map(STARTER.take, (FOLD.train, FOLD.validation, FOLD.test))


def train(training=TRAINING, validation=VALIDATION, also=(), **chosen):
    return fit(Settings.for_method(**{"m": 8, **chosen}), training, validation, also)


def relabelled(rows, change):
    return Dataset(rows.name, rows.texts, change(rows.scores))


def held_out_r(model):
    return np.corrcoef(model.score(TEST.texts), TEST.scores)[0, 1]


@pytest.mark.parametrize("m", [8, 300])
def test_the_default_method_learns_composition(m):
    model = train(m=m).model
    assert held_out_r(model) > 0.85
    very_good, good, not_good, not_bad, bad = model.score(["very good", "good", "not good", "not bad", "bad"])
    assert very_good > good > 0 > not_good
    assert not_bad > bad
    assert model.matrix("good").shape == (m, m)


@pytest.mark.ci
@pytest.mark.parametrize(("m", "block", "least"), [(1, 8, 0.5), (2, 8, 0.8), (3, 8, 0.8), (13, 8, 0.85), (40, 0, 0.85)])
def test_the_default_method_learns_at_any_size(m, block, least):
    assert held_out_r(train(m=m, block=block).model) > least


@pytest.mark.ci
@pytest.mark.parametrize("m", [8, 200])
@pytest.mark.parametrize(("data", "least"), [("scl-opp", 0.70), ("scl-nma", 0.91)])
def test_accuracy_on_the_scl_lexicons(real_data, data, least, m):
    rows, correlations = load_dataset(DataSettings(data=data)), []
    for number in range(10):
        fold = make_fold(rows, DataSettings(fold=number))
        model = train(rows.take(fold.train), rows.take(fold.validation), m=m).model
        correlations.append(np.corrcoef(model.score(rows.take(fold.test).texts), rows.scores[fold.test])[0, 1])
    assert np.mean(correlations) >= least


@pytest.mark.parametrize("chosen", [{"m": 24}, {"method": "gradual-identity", "m": 3, "learning_rate": 0.01}])
def test_a_seed_gives_one_model_on_any_number_of_threads(chosen, monkeypatch):
    monkeypatch.setattr(gradient, "_PRODUCTS_WORTH_A_THREAD", 0)
    blocks = []
    for threads, seed in [(1, 0), (3, 0), (3, 1)]:
        set_thread_count(threads)
        blocks.append(train(**chosen, seed=seed).model.blocks)
    set_thread_count(None)
    assert np.array_equal(blocks[0], blocks[1])
    assert not np.array_equal(blocks[1], blocks[2])


@pytest.mark.parametrize("unit", [1e-6, 2, 1e6])
def test_scores_are_on_the_labels_scale(unit):
    def stars(scores):
        return unit * (scores + 1.5)

    model = train(relabelled(TRAINING, stars), relabelled(VALIDATION, stars)).model
    scores = model.score([*TEST.texts, "very " * 30 + "good", "very " * 30 + "bad"])
    assert np.abs(scores[:-2] - stars(TEST.scores)).mean() < 0.2 * unit
    assert stars(TRAINING.scores).min() <= scores.min() < scores.max() <= stars(TRAINING.scores).max()


def test_equal_labels_give_that_label():
    assert train(Dataset("flat", ["a b", "c"], [4, 4]), None).model.score(["a", "z"]).tolist() == [4, 4]


def test_texts_without_words_are_refused():
    with pytest.raises(CmsmError, match="no words"):
        train(Dataset("blank", ["", "!"], [0, 1]), None)


@pytest.mark.parametrize("early_stopping", [True, False])
@pytest.mark.parametrize(
    "chosen", [{"method": "gradual", "m": 3, "learning_rate": 5}, {"learning_rate": 1e6, "penalty": 0}]
)
def test_a_diverging_stage_keeps_its_best_finite_iterate(chosen, early_stopping):
    fitted = train(**chosen, early_stopping=early_stopping)
    last = fitted.stages[-1]
    assert "diverged" in last.diverged and "learning_rate" in last.diverged
    assert np.isfinite(fitted.model.blocks).all()
    assert fitted.validation_mae == pytest.approx(last.iterations[last.best_iteration].validation_loss, abs=1e-3)


def test_decay_that_wipes_the_matrices_out_loses_no_iterate():
    wiped, start = (train(method="random-init", m=3, learning_rate=rate, max_iter=2) for rate in (100, 1e-12))
    assert wiped.stages[0].diverged and wiped.stages[0].best_iteration == 0
    np.testing.assert_allclose(wiped.model.blocks, start.model.blocks, atol=1e-7)


def test_the_estimator_fits_a_few_texts_however_often_they_repeat():
    texts, stars = ["good", "bad", "very good", "very bad", "not good", "not bad"], [4, 2, 5, 1, 2, 3]
    np.testing.assert_allclose(
        cmsm.CMSMRegressor(m=8, random_state=0).fit(texts * 30, stars * 30).predict(texts), stars, atol=0.35
    )


def test_a_small_table_gets_more_passes_to_improve_in():
    assert train(TRAINING.take(range(600, 700))).settings.patience > 20 > train().settings.patience


def test_a_stage_ends_at_its_best_iteration_or_without_early_stopping_at_its_last():
    fitted = train()
    losses = [iteration.validation_loss for iteration in fitted.stages[0].iterations]
    assert fitted.stages[0].best_iteration == np.argmin(losses)
    assert fitted.validation_mae == pytest.approx(min(losses))
    assert train(early_stopping=False, max_iter=40).stages[0].best_iteration == 40


def test_updates_after_each_phrase_learn_too():
    fitted = train(method="gradual-identity", m=3, optimiser="online", learning_rate=0.03)
    assert held_out_r(fitted.model) > 0.75


def test_a_job_too_big_is_refused_with_an_m_that_fits(monkeypatch):
    monkeypatch.setattr(memory, "free_bytes", lambda: 100_000_000)
    with pytest.raises(CmsmError, match=r"m=900 needs 2\.\d GB") as refusal:
        train(method="gradual", m=900)
    assert 100 < int(re.search(r"m=(\d+) would fit", str(refusal.value))[1]) < 170


def test_a_lexicon_scores_unseen_words_without_a_matrix_for_each():
    model = train(lexicon="vader").model
    assert not {"euphoric", "catastrophic"} & set(TRAINING.tokens.words)
    euphoric, not_euphoric, catastrophic = model.score(["euphoric", "not euphoric", "catastrophic"])
    assert euphoric > 0.3 and not_euphoric < 0 and catastrophic < -0.2
    assert len(model.blocks) < 700 < 7000 < len(model.words)


def test_a_users_lexicon_may_have_any_scale():
    Path("words.csv").write_text("word,score\nsplendiferous,9\nghastful,1\nmiddling,5\n")
    high, low = train(lexicon="words.csv").model.score(["splendiferous", "ghastful"])
    assert high > 0.3 and low < -0.3


def test_rare_words_share_matrices_and_still_compose(monkeypatch):
    monkeypatch.setattr(recipe, "MOST_OWN_MATRICES", 60)
    model = train().model
    assert len(model.blocks) < len(model.words) / 1.5
    assert held_out_r(model) > 0.85


def test_another_data_set_is_brought_to_the_scale_of_the_first():
    stars = Dataset("stars", ["zesty", "very zesty", "grimy", "very grimy"] * 10, [4, 5, 2, 1] * 10)
    model = train(also=[stars]).model
    np.testing.assert_allclose(model.score(stars.texts[:4]), [0.5, 0.95, -0.5, -0.95], atol=0.25)
    assert np.isin(stars.tokens.keys(), model.trained_on).all()


def test_training_goes_on_from_a_saved_model():
    first = train(m=16)
    first.model.save("first.cmsm")
    unchanged = fit(Settings(continue_from="first.cmsm"), TRAINING, VALIDATION)
    assert unchanged.stages[0].iterations[0].validation_loss == pytest.approx(first.validation_mae)

    praise = Dataset("new", ["zesty", "very zesty"] * 5, [0.6, 0.8] * 5)
    second = fit(Settings(continue_from="first.cmsm"), praise, None).model
    assert second.m == 16 and second.scale == first.model.scale
    assert second.score(["zesty"])[0] > 0.4
    assert np.abs(second.score(TEST.texts) - first.model.score(TEST.texts)).mean() < 0.05
    assert np.isin(first.model.trained_on, second.trained_on).all()
    with pytest.raises(CmsmError, match="has m=16"):
        train(continue_from="first.cmsm", m=24)


def test_graded_labels_give_classes_and_a_final_fit_keeps_them():
    def stars(scores):
        return np.round(2 * scores + 3)

    fitted = train(relabelled(TRAINING, stars), relabelled(VALIDATION, stars))
    assert (fitted.model.classify(TEST.texts) == stars(TEST.scores)).mean() > 0.55
    final = refit(fitted, relabelled(STARTER, stars))
    assert final.stages[0].best_iteration == fitted.stages[0].best_iteration
    assert final.model.thresholds.tolist() == fitted.model.thresholds.tolist()
    assert len(final.model.trained_on) > len(fitted.model.trained_on)


def test_thresholds_follow_the_rows_and_are_midpoints_without_them():
    levels, scores = np.array([1.0, 2, 3]), np.random.default_rng(0).uniform(1, 3, 2000)
    labels = levels[np.searchsorted([1.9, 2.2], scores)]
    np.testing.assert_allclose(learn_thresholds(levels, scores, labels), [1.9, 2.2], atol=0.03)
    np.testing.assert_allclose(learn_thresholds(levels, scores[:0], labels[:0]), [1.5, 2.5])


def test_the_estimator_works_with_scikit_learn():
    from sklearn.base import clone
    from sklearn.exceptions import NotFittedError
    from sklearn.model_selection import KFold, cross_val_score
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer

    regressor = cmsm.CMSMRegressor(m=8, random_state=0)
    with pytest.raises(NotFittedError):
        regressor.predict(["good"])
    pipeline = make_pipeline(FunctionTransformer(np.char.upper), clone(regressor))
    assert (
        cross_val_score(pipeline, STARTER.texts, STARTER.scores, cv=KFold(3, shuffle=True, random_state=0)).min() > 0.3
    )
    copy = pickle.loads(pickle.dumps(regressor.fit(TRAINING.texts, TRAINING.scores)))
    assert copy.predict(TEST.texts).tolist() == regressor.predict(TEST.texts).tolist()
    assert set(regressor.model_.words) == {word for words in TRAINING.tokens.lists() for word in words}
    given = clone(regressor).fit(TRAINING.texts, TRAINING.scores, validation=(VALIDATION.texts, VALIDATION.scores))
    assert given.n_iter_ == train().stages[0].best_iteration > 0


@pytest.mark.parametrize(
    ("chosen", "texts", "scores", "message"),
    [
        ({}, ["a", "b"], [1, np.nan], "Item 1 of the training scores"),
        ({}, ["a", "b"], [1], "got 1 for 2 texts"),
        ({}, ["a", None], [1, 2], "Item 1 must be text"),
        ({"m": 0}, ["a"], [1], "m must be at least 1, got 0"),
        ({"method": "gradaul"}, ["a"], [1], "Did you mean 'gradual'"),
        ({"method": "vader"}, ["a"], [1], "is a rival"),
    ],
)
def test_the_estimator_names_bad_input(chosen, texts, scores, message):
    with pytest.raises(ValueError, match=message):
        cmsm.CMSMRegressor(**chosen).fit(texts, scores)
