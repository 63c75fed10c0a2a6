from pathlib import Path

import numpy as np
import pytest

import cmsm
from cmsm.config import DataSettings, Settings
from cmsm.data.sources import load_dataset
from cmsm.errors import CmsmError
from cmsm.resources import load_resources

ROWS = cmsm.load_data("starter").sample(frac=1, random_state=0)
TRAINING, TEST = ROWS[:1200], ROWS[1200:]
SENTENCES = "Our guide on day " + ROWS.index.astype(str) + " was " + ROWS["text"]
VERSION_1 = Path(__file__).parents[1] / "model" / "starter-v1.cmsm"


def train(texts, labels, **chosen):
    return cmsm.CMSMRegressor(random_state=0, **chosen).fit(texts, labels)


def correlation(scores, labels):
    return np.corrcoef(scores, labels)[0, 1]


def test_training_goes_on_from_a_saved_model():
    first = train(TRAINING["text"], TRAINING["score"], m=16, continue_from="none").model_
    first.save("first.cmsm")
    second = train(["zesty", "very zesty"] * 5, [0.6, 0.8] * 5, continue_from="first.cmsm").model_
    assert second.m == 16 and second.scale == first.scale
    assert second.score(["zesty"])[0] > 0.4
    assert np.abs(second.score(TEST["text"]) - first.score(TEST["text"])).mean() < 0.06
    assert second.trained_on.holds(first.trained_on.keys).all()


def test_the_default_method_goes_on_from_full_matrices():
    first = cmsm.load(VERSION_1)
    second = train(["zesty", "very zesty"] * 5, [0.6, 0.8] * 5, continue_from=VERSION_1).model_
    assert (second.m, second.scale) == (first.m, first.scale) and set(first.words) < set(second.words)
    assert correlation(second.score(ROWS["text"]), first.score(ROWS["text"])) > 0.93


def test_full_matrices_go_on_from_their_own_kind_at_their_own_size():
    chosen = {"method": "gradual-identity", "learning_rate": 1e-9, "max_iter": 1, "continue_from": VERSION_1}
    second = train(["good", "bad"], [0.5, -0.5], **chosen).model_
    np.testing.assert_allclose(second.score(TEST["text"]), cmsm.load(VERSION_1).score(TEST["text"]), atol=1e-4)
    with pytest.raises(CmsmError, match="has m="):
        train(["good", "bad"], [0.5, -0.5], m=77, **chosen)


@pytest.mark.parametrize(("m", "factor", "offset"), [(None, 1, 0), (8, 2, 3), (200, -50, 50), (2, 0.5, 0.5)])
def test_auto_starts_from_english_on_any_scale_and_at_any_size(m, factor, offset):
    labels = factor * ROWS["score"] + offset
    continued, fresh = (train(SENTENCES[:100], labels[:100], m=m, continue_from=source) for source in (None, "none"))
    assert continued.settings_.continue_from == "english" and "from the ready model" in continued.notes_["start"]
    assert continued.model_.m == (m or 32) and continued.model_.scale == fresh.model_.scale
    ours, theirs = (correlation(each.predict(SENTENCES[100:]), labels[100:]) for each in (continued, fresh))
    assert ours > theirs + 0.1
    # Words that the rows lack keep what they knew.
    assert np.sign(factor) * np.diff(continued.predict(["The service 👎", "The service 👍"]))[0] > 0.3 * abs(factor)


@pytest.mark.parametrize("kind", ["another language", "no sentiment"])
def test_auto_is_no_worse_for_having_looked(kind):
    texts, labels = SENTENCES[:400], ROWS["score"][:400]
    if kind == "another language":
        texts = texts.str.lower().str.translate({code: code + 975 for code in range(97, 123)})
    else:
        texts, labels = texts + np.where(np.arange(400) % 2, " in room seven", " by the door"), np.arange(400) % 2
    looked, fresh = (train(texts, labels, continue_from=source) for source in ("auto", "none"))
    assert looked.settings_.continue_from == "none" and "from nothing" in looked.notes_["start"]
    assert looked.predict(texts).tolist() == fresh.predict(texts).tolist()


def test_research_data_and_the_papers_methods_start_from_nothing_unless_asked():
    published = load_dataset(DataSettings())
    own = type(published)("own", published.texts, published.scores)
    assert (
        load_resources(Settings(), own).earlier and load_resources(Settings(continue_from="english"), published).earlier
    )
    assert load_resources(Settings(), published).earlier is None
    assert load_resources(Settings.for_method(method="gradual"), own).earlier is None
