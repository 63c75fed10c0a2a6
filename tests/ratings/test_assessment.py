import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy, wilcoxon

from cmsm import CmsmError, ratings
from cmsm.ratings import assessment, models, uncertainty


@pytest.fixture(scope="module")
def result(scaling):
    return ratings.assess(scaling, models="uniform, intersective, disjunctive, matrix", folds=3, inner_folds=2)


def test_matrix_comes_near_the_floor_where_adverbs_scale(result):
    best = result.summary.iloc[0]
    assert best["model"] == "matrix" and result.floor < best["kl"] < 2.5 * result.floor
    assert best["kl_low"] < best["kl"] < best["kl_high"] and 0 < best["gain_low"] < best["gain"] < best["gain_high"]
    assert best["gain"] == pytest.approx(1 - result.kl["matrix"] / result.kl["intersective"])
    assert len(result.pairs) == 96 and "rarely" not in set(result.pairs["adverb"])
    assert result.pairs["fold"].value_counts().tolist() == [32] * 3 and len(result.penalties) == 3


def test_held_out_counts_leave_their_words_profiles(result, scaling_frame):
    fold = result.pairs.query("fold == 0")
    hidden = pd.MultiIndex.from_frame(fold[["adverb", "adjective"]])
    rest = scaling_frame[~scaling_frame.set_index(["Word1", "Word2"]).index.isin(hidden)]
    model = ratings.fit_model(rest, "intersective")
    for pair in fold.head(5).itertuples():
        phrase = f"{pair.adverb} {pair.adjective}"
        expected = entropy(ratings.collapse(scaling_frame, phrase)["Pr"], model.predict(phrase)["Pr"])
        assert pair.intersective == pytest.approx(expected)


@pytest.mark.parametrize("name", ["mean", "intersective", "differences", "ratios", "product", "matrix"])
def test_held_out_counts_reach_no_prediction_or_penalty(scaling_frame, name, monkeypatch):
    changed = scaling_frame.copy()
    changed.loc[(changed["Word1"] == "not") & (changed["Word2"] == "good"), "Count"] = [0, 0, 0, 0, 900]
    seen = []

    def record(predictor, pairs, rows):
        row = np.flatnonzero((pairs.adverbs[pairs.adverb] == "not") & (pairs.adjectives[pairs.adjective] == "good"))
        if row[0] in rows:
            seen.append(predictor(pairs.adverb[rows, None], pairs.adjective[rows]))
        return models.divergences(predictor, pairs, rows)

    monkeypatch.setattr(assessment, "divergences", record)
    for frame in (scaling_frame, changed):
        ratings.assess(frame, models=name, folds=2, inner_folds=2, resamples=100)
    assert len(seen) == 2 and np.array_equal(*seen)


def test_in_sample_judges_the_model_of_the_whole_table(scaling):
    found = ratings.assess(scaling, models="ratios", in_sample=True).pairs.iloc[7]
    phrase = f"{found['adverb']} {found['adjective']}"
    predicted = ratings.fit_model(scaling, "ratios").predict(phrase)["Pr"]
    assert found["ratios"] == pytest.approx(entropy(ratings.collapse(scaling, phrase)["Pr"], predicted))


def test_wilcoxon_tests_are_corrected(result):
    first = result.tests.iloc[0]
    assert len(result.tests) == 6 and first["better"] == "matrix"
    assert first["p"] == pytest.approx(wilcoxon(result.pairs["matrix"], result.pairs[first["worse"]]).pvalue)
    assert result.tests["p_holm"].min() == pytest.approx(6 * result.tests["p"].min(), abs=0)
    assert uncertainty.holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])
    assert uncertainty.pairwise_tests(pd.DataFrame({"one": [1.0, 2], "same": [1.0, 2]}))["p"].tolist() == [1]


def test_the_bootstrap_draws_whole_adverbs():
    groups = np.repeat(["so", "not"], 100)
    means = uncertainty.bootstrap_means((groups == "so")[:, None].astype(float), groups, 200, seed=0)
    assert set(means.ravel()) == {0, 0.5, 1}


def test_the_floor_follows_the_chi_squared_approximation():
    floor = uncertainty.noise_floor(np.full((100, 5), 40), np.full(5, 10_000), seed=0)
    assert floor == pytest.approx(4 / (2 * 200), rel=0.05)


def test_too_few_pairs_says_what_count_would_do(scaling):
    with pytest.raises(CmsmError, match="Lower --min-count to 300"):
        ratings.assess(scaling, min_count=301)


def test_a_negative_number_of_jobs_is_refused(scaling):
    with pytest.raises(CmsmError, match="jobs must be at least 1"):
        ratings.assess(scaling, jobs=-1)


@pytest.mark.ci
def test_processes_change_nothing_and_no_network_is_left_at_a_constant():
    chosen = {"models": "mean,product,mv-rnn,matrix", "folds": 3}
    alone = ratings.assess("sample", **chosen)
    assert ratings.assess("sample", jobs=2, **chosen).kl == pytest.approx(alone.kl)
    assert alone.kl["mv-rnn"] < 0.7 * alone.kl["mean"]


@pytest.mark.ci
@pytest.mark.parametrize(("corpus", "least_gain"), [("tripadvisor", 0.15), ("imdb", 0)])
def test_matrix_beats_the_lecture_on_real_reviews(real_data, corpus, least_gain):
    table = ratings.count_bigrams(real_data / "reviews" / f"{corpus}.jsonl.gz")
    assert table.categories.tolist() == {"imdb": [1, 2, 3, 4, 7, 8, 9, 10], "tripadvisor": [1, 2, 3, 4, 5]}[corpus]
    best = ratings.assess(table, models=[*models.WITHOUT_PENALTY, "product", "matrix"], jobs=None).summary.iloc[0]
    assert best["model"] == "matrix" and best["gain"] > least_gain and best["gain_low"] > 0
