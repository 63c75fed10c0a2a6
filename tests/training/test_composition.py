"""What no trained model may do, on sentences, on whole reviews and on a few hundred rows."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import cmsm
from cmsm.config import DataSettings, Settings
from cmsm.data.dataset import Dataset
from cmsm.data.sources import load_dataset
from cmsm.model.channels import polarity
from cmsm.rivals.table import fit_rival
from cmsm.training.fit import fit

PRAISE = "great fun lovely smart warm charming funny superb moving beautiful good excellent wonderful perfect".split()  # noqa: SIM905
BLAME = "bad awful terrible boring dull stupid poor worst horrible ugly dirty rude disappointing mediocre".split()  # noqa: SIM905
FILLER = ["the", "a", "of", "and", "to", "in", "it", "is", "on", "that"]
LENGTHS = [2, 3, 5, 10, 20, 64, 65, 200, 1000]
REAL = ["film", "hotel", "few hotels", "few tweets", "hotel from english"]


@cache
def reviews(folder, name):
    return pd.read_json(folder / "reviews" / f"{name}.jsonl.gz", lines=True).sample(frac=1, random_state=1)


@cache
def trained(name, folder):
    if name == "film":
        sst = load_dataset(DataSettings("sst"))
        return fit(Settings(), sst.take(sst.parts.train), sst.take(sst.parts.validation)).model
    if name == "few tweets":
        rows = pd.read_json(folder / "open" / "tweet-extraction.jsonl.gz", lines=True)[:400]
    else:
        rows = reviews(folder, "tripadvisor")[: 300 if "few" in name else 10_000].rename(columns={"rating": "score"})
    regressor = cmsm.CMSMRegressor(continue_from="english" if "english" in name else "none", random_state=0)
    return regressor.fit(rows["text"], rows["score"]).model_


@pytest.fixture(params=["english", *(pytest.param(name, marks=pytest.mark.ci) for name in REAL)])
def model(request):
    if request.param == "english":
        return cmsm.load("english")
    return trained(request.param, request.getfixturevalue("real_data"))


def without_sentiment(model):
    """The score to which words add."""
    return model.scale.labels(polarity(*model.matrices.link[:2])[0])


def runs_of(words):
    random = np.random.default_rng(0)
    repeated = [f"{word} " * length for word in words for length in LENGTHS]
    return repeated + [" ".join(random.choice(words, length)) for length in LENGTHS for _ in range(20)]


@pytest.mark.parametrize(("words", "side"), [(PRAISE, 1), (BLAME, -1)])
def test_more_words_of_one_side_never_reach_the_other(model, words, side):
    prior, scale = without_sentiment(model), model.scale
    clear = [
        word
        for word, score in zip(words, model.score(words), strict=True)
        if side * (score - prior) > 0.02 * scale.reach
    ]
    scores = model.score(runs_of(clear))
    assert len(clear) >= 3 and (side * (scores - prior) > 0).all()
    assert ((scale.low <= scores) & (scores <= scale.high)).all()


def test_filler_stays_mild(model):
    assert np.abs(model.score(runs_of(FILLER)) - without_sentiment(model)).max() < 0.5 * model.scale.reach


def test_thumbs_up_and_down_differ(model):
    assert np.diff(model.score(["The service 👎", "The service 👍"])) > 0.2 * model.scale.reach


def test_a_final_full_stop_changes_nothing(model):
    texts = ["The room was not bad", "great", *runs_of(PRAISE + BLAME + FILLER)[::7]]
    texts = [text for text in map(str.strip, texts) if not text.endswith(" a")]
    assert model.score(texts).tolist() == model.score([f"{text}." for text in texts]).tolist()


@pytest.mark.ci
def test_a_model_of_sentences_on_ordinary_input(real_data):
    film = trained("film", real_data)
    assert film.score([" ".join(PRAISE[:10])])[0] > 3
    assert film.score(["great " * 5])[0] > 2 > film.score(["bad " * 20])[0]
    assert abs(film.score(["the " * 64])[0] - 2) < 0.4
    for texts in [
        ["This is awful.", "This is awful. https://www.example.com/a.html?id=7"],
        ["this is good", "@awful_mess this is good"],
        [f"Complaints: no{end}Great hotel" for end in (". ", "\n\n", "<br /><br />")],
        [f"I don{mark}t love it" for mark in ("'", "`", "\\'", "â€™", "&amp;#39;")],
    ]:
        assert len(set(film.score(texts))) == 1, texts
    rows = reviews(real_data, "imdb").query("split == 'train'")[:2000]
    bare = rows["text"].str.replace("<br />", " ").str.replace(r"[^\w' ]", " ", regex=True)
    whole, without = (((film.score(texts) > 2) == (rows["rating"] > 5)).mean() for texts in (rows["text"], bare))
    assert whole > 0.85 and without > whole - 0.025


@pytest.mark.ci
@pytest.mark.parametrize("name", ["hotel", "hotel from english"])
def test_a_model_of_whole_reviews_reads_short_phrases(real_data, name):
    hotel = trained(name, real_data)
    very_bad, bad, not_bad, great = hotel.score(
        [f"The room was {end}" for end in ("very bad", "bad", "not bad", "great")]
    )
    assert very_bad < bad < 3 and bad + 0.3 < not_bad < great
    assert hotel.score(["qzx"])[0] == pytest.approx(reviews(real_data, "tripadvisor")["rating"].mean(), abs=0.05)
    rude, never_rude, misspelt = hotel.score(["The staff were rude.", "The staff were never rude.", "It was awfull."])
    assert rude + 0.3 < never_rude and misspelt < 3
    steps = sorted(hotel.explain("The staff were rude and the room was filthy."), key=lambda step: step.effect)
    assert {step.word for step in steps[:2]} == {"rude", "filthy"} and steps[1].effect < -0.01
    worse, worst = hotel.score(["rude filthy awful", "rude filthy awful terrible horrible worst disgusting"])
    assert 1 < worst < worse


@pytest.mark.ci
def test_one_positive_in_twenty(real_data):
    rows = reviews(real_data, "tripadvisor")
    rows = pd.concat([rows.query("rating == 1")[:400], rows.query("rating > 2")[:7600]]).sample(frac=1, random_state=0)
    training, test = (
        Dataset("rare", half["text"].tolist(), half["rating"] == 1) for half in (rows[:4000], rows[4000:])
    )
    model = fit(Settings(), training, None).model
    rival = fit_rival(Settings.for_method(method="tfidf-logistic"), training, training.take([]))
    theirs = roc_auc_score(test.scores, rival.predict(test))
    assert roc_auc_score(test.scores, model.score(test.texts)) > theirs - 0.003
    default = cmsm.CMSMRegressor(random_state=0).fit(training.texts, training.scores)
    assert roc_auc_score(test.scores, default.predict(test.texts)) >= theirs
    assert model.score(["qzx"])[0] < 0.15 and model.score(test.texts).min() > 0
    assert model.classify(test.texts)[test.scores == 1].mean() > 0.6


@pytest.mark.ci
@pytest.mark.parametrize(("name", "source", "least"), [("sanders", "none", 0.56), ("airline", "english", 0.7)])
def test_lopsided_labels_are_learned(real_data, name, source, least):
    rows = pd.read_json(real_data / "judge" / "english" / f"{name}.jsonl.gz", lines=True)
    training, test = rows.query("split == 'train'"), rows.query("split == 'test'")
    regressor = cmsm.CMSMRegressor(continue_from=source, random_state=0).fit(training["text"], training["score"])
    assert not regressor.notes_ and np.corrcoef(regressor.predict(test["text"]), test["score"])[0, 1] > least
