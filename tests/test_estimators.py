import pickle
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import cmsm
from cmsm.config import Settings

ROWS = cmsm.load_data("starter").sample(frac=1, random_state=0)
TEXTS, SCORES = ROWS["text"].tolist(), ROWS["score"].to_numpy()
PLACES = np.digitize(SCORES, [-0.2, 0.2])
FRESH = {"continue_from": "none", "random_state": 0}


def test_the_estimators_take_every_training_setting():
    assert {field.name for field in fields(Settings)} - set(cmsm.CMSMClassifier().get_params()) == {"seed"}
    used = cmsm.CMSMRegressor(loss="squared", stems=False, **FRESH).fit(TEXTS[:50], SCORES[:50]).settings_
    assert (used.loss, used.stems) == ("squared", False)


def test_the_regressor_works_with_scikit_learn():
    regressor = cmsm.CMSMRegressor(m=8, **FRESH)
    with pytest.raises(NotFittedError):
        regressor.predict(["good"])
    pipeline = make_pipeline(FunctionTransformer(np.char.upper), clone(regressor))
    assert cross_val_score(pipeline, TEXTS, SCORES, cv=KFold(3)).min() > 0.5
    copy = pickle.loads(pickle.dumps(regressor.fit(TEXTS, SCORES)))
    assert copy.predict(TEXTS).tolist() == regressor.predict(TEXTS).tolist()
    assert 0 < regressor.n_iter_ == regressor.stages_[0].best_iteration
    assert (
        make_pipeline(clone(regressor), Ridge()).fit(TEXTS[300:], SCORES[300:]).score(TEXTS[:300], SCORES[:300]) > 0.6
    )


@pytest.mark.parametrize("repeats", [1, 30])
def test_a_few_texts_are_fitted_however_often_they_repeat(repeats):
    texts, stars = ["good", "bad", "very good", "very bad", "not good", "not bad"], [4, 2, 5, 1, 2, 3]
    regressor = cmsm.CMSMRegressor(m=8, random_state=0).fit(texts * repeats, stars * repeats)
    np.testing.assert_allclose(regressor.predict(texts), stars, atol=0.5)


def test_a_lexicon_may_be_a_dict():
    regressor = cmsm.CMSMRegressor(lexicon={"zesty": 3, "grimy": -3}, **FRESH).fit(TEXTS, SCORES)
    assert np.sign(regressor.predict(["zesty", "not zesty", "grimy"])).tolist() == [1, -1, -1]


def test_rows_of_weight_zero_teach_nothing():
    weights = np.r_[np.ones(len(TEXTS)), 0]
    weighed = cmsm.CMSMRegressor(**FRESH).fit([*TEXTS, "zesty"], [*SCORES, 1], sample_weight=weights)
    assert weighed.predict(TEXTS).tolist() == cmsm.CMSMRegressor(**FRESH).fit(TEXTS, SCORES).predict(TEXTS).tolist()


def test_validation_rows_train_only_in_a_final_fit():
    held = (["zesty", "very zesty"], [0.5, 0.9])
    for final_fit in (None, True):
        regressor = cmsm.CMSMRegressor(final_fit=final_fit, **FRESH).fit(TEXTS, SCORES, validation=held, also=[held])
        assert ("zesty" in regressor.model_.words) == bool(final_fit)


def test_a_final_fit_that_diverges_says_so(capsys):
    chosen = {"method": "gradual-identity", "m": 3, "learning_rate": 0.01, "final_fit": True, "stages": "single"}
    held = (["very very very good"] * 3000 + TEXTS[:300], [1] * 3000 + SCORES[:300].tolist())
    regressor = cmsm.CMSMRegressor(**chosen, **FRESH).fit(TEXTS[300:], SCORES[300:], validation=held)
    assert not regressor.stages_[0].diverged and "diverged" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("labels", "order"),
    [
        (["Negative", "Neutral", "Positive"], None),
        (["meh", "fine", "ace"], ["meh", "fine", "ace"]),
        (["meh", "fine", "ace"], "meh,fine,ace"),
        ([1, 2, 10], None),
        ([False, False, True], None),
        (["spam", "spam", "ham"], None),
    ],
)
def test_the_classifier_answers_in_the_users_labels(labels, order):
    y, classifier = np.array(labels)[PLACES], cmsm.CMSMClassifier(labels=order, **FRESH)
    assert is_classifier(classifier) and not hasattr(classifier, "classes_")
    predicted = classifier.fit(pd.Series(TEXTS[300:]), pd.Series(y[300:])).predict(TEXTS[:300])
    assert classifier.classes_.tolist() == sorted(set(labels)) and predicted.dtype.kind == y.dtype.kind
    assert (predicted == y[:300]).mean() > 0.7
    probabilities = classifier.predict_proba(TEXTS[:300])
    assert (classifier.classes_[probabilities.argmax(axis=1)] == predicted).all()
    assert abs(probabilities.max(axis=1).mean() - (predicted == y[:300]).mean()) < 0.07


def test_the_classifier_works_with_scikit_learns_scorers():
    y = np.array(["no", "yes"])[(SCORES > 0).astype(int)]
    assert (
        cross_val_score(cmsm.CMSMClassifier(**FRESH), TEXTS, y, cv=StratifiedKFold(3), scoring="roc_auc").min() > 0.85
    )


def test_a_rare_class_is_still_predicted():
    noisy = SCORES + np.random.default_rng(0).normal(0, 0.5, len(SCORES))
    y = noisy > np.quantile(noisy, 0.94)
    classifier = cmsm.CMSMClassifier(**FRESH).fit(TEXTS[500:], y[500:])
    predicted, chances = classifier.predict(TEXTS[:500]), classifier.predict_proba(TEXTS[:500])[:, 1]
    assert predicted[y[:500]].any() and (predicted == (chances > 0.5)).all()
    assert abs(chances.mean() - y[:500].mean()) < 0.04


def test_an_odd_label_is_refused_kept_or_dropped():
    stars = np.r_[np.round(2 * SCORES[:-1] + 3), 55]
    with pytest.raises(ValueError, match=f"Item {len(stars) - 1} holds 55"):
        cmsm.CMSMRegressor(**FRESH).fit(TEXTS, stars)
    for action in ("keep", "drop"):
        assert cmsm.CMSMRegressor(odd_labels=action, **FRESH).fit(TEXTS, stars).score(TEXTS[:-1], stars[:-1]) > 0.7


@pytest.mark.parametrize(("action", "highest"), [("keep", 55), ("drop", 5)])
def test_a_dropped_label_is_no_class(action, highest):
    stars = np.r_[np.round(2 * SCORES[:299] + 3), 55]
    assert cmsm.CMSMClassifier(odd_labels=action, **FRESH).fit(TEXTS[:300], stars).classes_[-1] == highest


@pytest.mark.parametrize("more", [{"validation": TEXTS}, {"also": (TEXTS, SCORES)}])
def test_rows_in_the_wrong_form_are_named(more):
    with pytest.raises(cmsm.CmsmError, match=r"also=\[\(texts, labels\)"):
        cmsm.CMSMRegressor(**FRESH).fit(TEXTS, SCORES, **more)


@pytest.mark.parametrize(
    ("estimator", "texts", "labels", "message"),
    [
        (cmsm.CMSMRegressor(), ["a", "b"], [1, np.nan], "Item 1 of y"),
        (cmsm.CMSMRegressor(), ["a", "b"], [1], "got 1 for 2 texts"),
        (cmsm.CMSMRegressor(), ["a", "b", "c", "d"], np.ones((2, 2)), "one column"),
        (cmsm.CMSMRegressor(), {"a", "b"}, [1, 2], "set"),
        (cmsm.CMSMRegressor(), ["a", None], [1, 2], "Item 1 must be text"),
        (cmsm.CMSMRegressor(m=0), ["a"], [1], "m must be at least 1, got 0"),
        (cmsm.CMSMRegressor(loss="absolut"), ["a"], [1], "loss cannot be"),
        (cmsm.CMSMRegressor(method="gradaul"), ["a"], [1], "Did you mean 'gradual'"),
        (cmsm.CMSMRegressor(method="vader"), ["a"], [1], "is a rival"),
        (cmsm.CMSMClassifier(), ["a", "b"], [1, 1], "one class"),
        (cmsm.CMSMClassifier(), ["a", "b"], [[1], [1, 2]], "one column"),
        (cmsm.CMSMClassifier(), ["a", "b", "c"], [0.1, 0.25, 0.7], "continuous"),
        (cmsm.CMSMClassifier(), ["a", "b", "c"], ["red", "green", "blue"], r"labels=\["),
    ],
)
def test_bad_input_is_named(estimator, texts, labels, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(texts, labels)


@pytest.mark.parametrize(
    ("weights", "message"), [([1], "one sample_weight"), ([1, -1], "Item 1"), ([0, 0], "weight 0")]
)
def test_bad_weights_are_named(weights, message):
    with pytest.raises(ValueError, match=message):
        cmsm.CMSMRegressor().fit(["a", "b"], [1, 2], sample_weight=weights)
