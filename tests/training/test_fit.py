import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from cmsm.config import DataSettings, Settings
from cmsm.config.losses import LOSSES, Loss
from cmsm.data.dataset import Dataset
from cmsm.data.sources import load_dataset
from cmsm.data.splits import make_fold
from cmsm.errors import CmsmError
from cmsm.jit import set_thread_count
from cmsm.resources import load_resources
from cmsm.training import memory
from cmsm.training.adaptive import learner, recipes
from cmsm.training.adaptive.steps import train_pass
from cmsm.training.fit import fit, refit

STARTER = load_dataset(DataSettings())
FOLD = make_fold(STARTER, DataSettings())
TRAINING, VALIDATION, TEST = map(STARTER.take, (FOLD.train, FOLD.validation, FOLD.test))


def train(training=TRAINING, validation=VALIDATION, also=(), **chosen):
    settings = Settings.for_method(**{"m": 8, "continue_from": "none", **chosen})
    return fit(settings, training, validation, load_resources(settings, training, also))


def saved(model):
    model.save("model.cmsm")
    return Path("model.cmsm").read_bytes()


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


@pytest.mark.parametrize(("m", "least"), [(1, 0.5), (2, 0.5), (3, 0.8), (13, 0.85), (40, 0.85)])
def test_the_default_method_learns_at_any_size(m, least):
    assert held_out_r(train(m=m).model) > least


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


@pytest.mark.parametrize(
    ("chosen", "sharded"),
    [({"m": 24}, False), ({"m": 24}, True), ({"method": "gradual-identity", "m": 3, "learning_rate": 0.01}, False)],
)
def test_a_seed_gives_one_model_on_any_number_of_threads(chosen, sharded, monkeypatch):
    if sharded:
        monkeypatch.setattr(learner, "_MOST_ROWS_IN_FOLDS", 0)
        monkeypatch.setattr(learner, "_MOST_TOKENS_IN_FOLDS", 0)
    models = []
    for threads, seed in [(1, 0), (3, 0), (3, 1)]:
        set_thread_count(threads)
        models.append(train(**chosen, seed=seed).model)
    set_thread_count(None)
    assert saved(models[0]) == saved(models[1]) != saved(models[2])
    assert held_out_r(models[0]) > 0.7


def test_the_settings_that_were_used_give_the_same_model():
    first = train()
    assert saved(fit(first.settings, TRAINING, VALIDATION).model) == saved(first.model)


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
def test_a_diverging_stage_keeps_its_best_finite_iterate(early_stopping):
    fitted = train(method="gradual", m=3, learning_rate=5, early_stopping=early_stopping)
    last = fitted.stages[-1]
    assert "learning_rate" in last.diverged and last.diverged in fitted.notes["diverged"]
    assert np.isfinite(fitted.model.matrices.blocks).all()
    error = np.abs(fitted.model.score(VALIDATION.texts) - VALIDATION.scores).mean()
    assert error == pytest.approx(last.iterations[last.best_iteration].validation_loss, abs=1e-3)


@pytest.mark.parametrize("rate", [10, 1e6, 1e30])
def test_no_rate_takes_the_default_methods_scores_out_of_range(rate):
    scores = train(learning_rate=rate, penalty=0).model.score([*TEST.texts, "very good " * 500])
    assert (np.abs(scores) <= 1).all()


def test_decay_that_wipes_the_matrices_out_loses_no_iterate():
    wiped, start = (train(method="random-init", m=3, learning_rate=rate, max_iter=2) for rate in (100, 1e-12))
    assert wiped.stages[0].diverged and wiped.stages[0].best_iteration == 0
    np.testing.assert_allclose(wiped.model.matrices.blocks, start.model.matrices.blocks, atol=1e-7)


def test_a_stage_ends_at_its_best_iteration_or_without_early_stopping_at_its_last():
    (stage,) = train(method="gradual-identity", m=3, learning_rate=0.01, stages="single").stages
    assert stage.best_iteration == np.argmin([iteration.validation_loss for iteration in stage.iterations])
    assert train(early_stopping=False, max_iter=40).stages[0].best_iteration == 40


def test_ten_misleading_validation_rows_do_not_stop_training():
    assert held_out_r(train(validation=relabelled(VALIDATION.take(range(10)), np.negative)).model) > 0.85


def test_a_constant_cannot_win_where_most_labels_are_the_same():
    filler = [" ".join(words) for words in np.random.default_rng(0).choice(list("bcdefghjklmn"), (2500, 6))]
    rows = Dataset("mostly neutral", TRAINING.texts + filler, np.r_[TRAINING.scores, np.zeros(len(filler))])
    fitted = train(rows, Dataset("neutral", ["b c d", "k l"] * 5, np.zeros(10)))
    assert fitted.stages[0].best_iteration > 0 and held_out_r(fitted.model) > 0.8 and not fitted.notes


@pytest.mark.parametrize("chosen", [{}, {"method": "gradual", "m": 3, "learning_rate": 1e-6}])
def test_a_model_no_better_than_a_constant_is_called_so(chosen):
    shuffled = (relabelled(rows, np.random.default_rng(0).permutation) for rows in (TRAINING, VALIDATION))
    assert "no better than a constant" in train(*shuffled, **chosen).notes["no_better_than_constant"]


def test_a_label_far_from_the_rest_does_no_harm():
    model = train(relabelled(TRAINING, lambda scores: np.where(np.arange(len(scores)) == 700, 999, scores))).model
    assert held_out_r(model) > 0.85 and (model.scale.neutral, model.scale.high) == (0, TRAINING.scores.max())


def test_unknown_text_gets_a_prior_near_the_base_rate():
    rare = relabelled(TRAINING, lambda scores: scores > np.quantile(scores, 0.95))
    assert train(rare, None).model.score(["qzx"])[0] < 0.1


@pytest.mark.parametrize(
    "chosen",
    [
        {},
        *(
            {"method": "gradual-identity", "m": 3, "learning_rate": 0.01, "optimiser": name}
            for name in ("batch", "online")
        ),
    ],
)
def test_rows_count_by_their_weights(chosen):
    rows = Dataset("both", [*TRAINING.texts, *["quite zesty"] * 8], np.r_[TRAINING.scores, [0.8, -0.8] * 4])
    for side in (1, -1):
        weights = np.r_[np.ones(len(TRAINING)), [1 + 0.9 * side, 1 - 0.9 * side] * 4]
        assert side * train(replace(rows, weights=weights), **chosen).model.score(["quite zesty"])[0] > 0.15


@pytest.mark.parametrize(
    "chosen",
    [
        {},
        *(
            {"method": "gradual-identity", "m": 3, "learning_rate": 0.01, "optimiser": name}
            for name in ("batch", "online")
        ),
    ],
)
def test_a_new_loss_is_one_entry(chosen, monkeypatch):
    monkeypatch.setitem(LOSSES, "cautious", Loss(lambda error: error * (1 if error > 0 else 0.05)))
    cautious, plain = (train(loss=loss, **chosen).model.score(TEST.texts).mean() for loss in ("cautious", "squared"))
    assert cautious < plain - 0.05


@pytest.mark.parametrize("optimiser", ["batch", "online"])
def test_a_constraint_holds_for_every_word_and_training_still_learns(optimiser):
    chosen = {"method": "gradual-identity", "m": 3, "optimiser": optimiser, "learning_rate": 0.003, "max_iter": 200}
    free, held = (train(**chosen, constraint=constraint).model for constraint in (None, "triangular"))
    assert np.tril(free.matrix("not"), -1).any()
    assert not any(np.tril(held.matrix(word), -1).any() for word in held.words)
    assert held_out_r(held) > 0.7


def test_adagrad_refuses_a_constraint():
    with pytest.raises(CmsmError, match="constraint is for full matrices"):
        train(constraint="triangular")


def test_adagrad_refuses_a_loss_that_it_cannot_tell_from_another():
    with pytest.raises(CmsmError, match="mean-squared is for batch and online"):
        train(loss="mean-squared")


def test_validation_rows_train_through_no_other_source():
    Path("words.tsv").write_text("zesty\t1\ngrimy\t-1\ngood\t0.5\n")
    held = Dataset("held", ["zesty", "very zesty"], [1, 1])
    model = train(validation=held, also=[held], lexicon="words.tsv").model
    assert "zesty" not in model.words and not model.seen(held.tokens.keys())[0].any()
    assert model.seen(Dataset("", ["grimy"], [0]).tokens.keys())[0].all()  # so `evaluate` leaves the lexicon's rows out


def test_updates_after_each_phrase_learn_too():
    fitted = train(method="gradual-identity", m=3, optimiser="online", learning_rate=0.03)
    assert held_out_r(fitted.model) > 0.75


def test_small_and_large_data_share_one_compiled_pass():
    large = TRAINING.take(np.resize(np.arange(len(TRAINING)), 40_000))
    for rows in (TRAINING, large):
        fit(Settings(max_iter=1), rows, None)
    assert len(train_pass.compiled().signatures) == 1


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
    assert len(model.matrices.own) < 700 < 7000 < len(model.words)


def test_a_users_lexicon_may_have_any_scale():
    Path("words.csv").write_text("word,score\nsplendiferous,9\nghastful,1\nmiddling,5\n")
    high, low = train(lexicon="words.csv").model.score(["splendiferous", "ghastful"])
    assert high > 0.3 and low < -0.3


def test_rare_words_share_matrices_and_still_compose(monkeypatch):
    monkeypatch.setattr(recipes, "MOST_OWN_VECTORS", 60)
    model = train().model
    assert len(model.matrices.own) < len(model.words) / 1.5
    assert held_out_r(model) > max(0.8, held_out_r(train(m=2).model) + 0.1)


def test_another_data_set_is_brought_to_the_scale_of_the_first():
    stars = Dataset("stars", ["zesty", "very zesty", "grimy", "very grimy"] * 10, [4, 5, 2, 1] * 10)
    model = train(also=[stars]).model
    np.testing.assert_allclose(model.score(stars.texts[:4]), [0.5, 0.95, -0.5, -0.95], atol=0.25)
    assert model.seen(stars.tokens.keys())[0].all()


def test_graded_labels_give_classes_and_a_final_fit_has_them_too():
    def stars(scores):
        return np.round(2 * scores + 3)

    fitted = train(relabelled(TRAINING, stars), relabelled(VALIDATION, stars))
    assert (fitted.model.classify(TEST.texts) == stars(TEST.scores)).mean() > 0.55
    final = refit(fitted, relabelled(STARTER, stars))
    assert final.stages[0].best_iteration == fitted.stages[0].best_iteration
    assert (final.model.classify(TEST.texts) == stars(TEST.scores)).mean() > 0.6
    assert len(final.model.trained_on) > len(fitted.model.trained_on)
