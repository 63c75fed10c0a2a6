from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest

import cmsm
from cmsm.config import DataSettings, Settings
from cmsm.data.dataset import Dataset
from cmsm.data.sources import load_dataset
from cmsm.errors import CmsmError
from cmsm.training import teaching
from cmsm.training.fit import fit
from cmsm.training.resources import Resources, Transformer

STARTER = load_dataset(DataSettings())
ORDER = np.random.default_rng(0).permutation(len(STARTER))
TRAINING, VALIDATION, POOL, TEST = map(STARTER.take, np.split(ORDER, [150, 250, 1250]))
TRUTH = dict(zip(STARTER.texts, STARTER.scores, strict=True))
DESCENT = {"method": "gradual-identity", "m": 3, "learning_rate": 0.02, "stages": "single"}


def knowing(texts):
    """A stand-in for a fine-tuned transformer, whose own scale runs the other way."""
    return np.array([[5 - 3 * TRUTH.get(text, 0)] for text in texts])


def guessing(texts):
    return np.random.default_rng(len(texts)).normal(size=(len(texts), 1))


def train(vectors=None, unlabelled=POOL.texts, validation=VALIDATION, **chosen):
    resources = Resources(unlabelled=unlabelled, teacher=Transformer(vectors, True)) if vectors else None
    return fit(Settings.for_method(**chosen), TRAINING, validation, resources)


def held_out_r(fitted):
    return np.corrcoef(fitted.model.score(TEST.texts), TEST.scores)[0, 1]


@pytest.mark.parametrize("chosen", [{}, DESCENT])
def test_a_good_teacher_is_trusted_and_helps(chosen):
    taught = train(knowing, **chosen)
    assert taught.settings.trust > 0.9 and held_out_r(taught) > held_out_r(train(**chosen)) + 0.15


def test_a_bad_teacher_is_trusted_less():
    assert train(guessing).settings.trust < 0.7


def test_the_untaught_fit_keeps_the_presets_rate(monkeypatch):
    teach = Mock(wraps=teaching.teach)
    monkeypatch.setattr("cmsm.training.fit.teach", teach)
    train(knowing, method="gradual-identity", m=3)
    untaught, alone = teach.call_args.args[2], train(method="gradual-identity", m=3).model
    assert untaught.score(TEST.texts).tolist() == alone.score(TEST.texts).tolist()


def test_held_out_rows_are_not_among_the_teachers_texts():
    asked, held = [], Dataset("held", [*VALIDATION.texts, "very zesty"], np.r_[VALIDATION.scores, 1])

    def recording(texts):
        asked.extend(texts)
        return knowing(texts)

    train(recording, ["Very  zesty", "rather good indeed"], held, trust=1)
    assert "rather good indeed" in asked and not {"Very  zesty", "zesty"} & set(asked)


def test_without_unlabelled_text_the_teacher_labels_generated_phrases():
    english = cmsm.load("english")
    taught = fit(
        Settings(),
        TRAINING,
        VALIDATION,
        Resources(teacher=Transformer(lambda texts: english.states(texts)[:, -1:], False)),
    )
    assert held_out_r(taught) > held_out_r(train())


def test_unlabelled_text_needs_a_teacher():
    with pytest.raises(CmsmError, match="needs a teacher"):
        fit(Settings(), TRAINING, None, replace(Resources(), unlabelled=["good"]))


@pytest.mark.ci
def test_a_fine_tuned_transformer_can_be_distilled():
    pytest.importorskip("transformers")
    with open("texts.txt", "w", encoding="utf-8") as file:
        file.writelines(f"{text}\n" for text in POOL.texts)
    chosen = {"teacher": "distilbert/distilbert-base-uncased-finetuned-sst-2-english", "unlabelled": "texts.txt"}
    taught = cmsm.CMSMRegressor(continue_from="none", random_state=0, **chosen).fit(TRAINING.texts, TRAINING.scores)
    assert np.corrcoef(taught.predict(TEST.texts), TEST.scores)[0, 1] > held_out_r(train()) + 0.05


def test_descent_counts_taught_texts_by_their_weight(monkeypatch):
    taught = held_out_r(train(knowing, **DESCENT))
    monkeypatch.setattr("cmsm.training.teaching._TAUGHT_WEIGHT", 1e-6)
    assert held_out_r(train(knowing, **DESCENT)) < taught - 0.05
