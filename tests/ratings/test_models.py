import numpy as np
import pytest
from scipy.special import softmax

from cmsm import CmsmError, ratings
from cmsm.ratings import learning, matrix_model, models, socher_models
from cmsm.ratings.profiles import distribution, smoothed_profile
from cmsm.ratings.settings import ModelSettings

TOTALS = np.array([1000, 2000, 4000])
COUNTS = {"so/r bad/a": [50, 20, 0], "so/r good/a": [0, 30, 90], "so/r long/r": [5, 5, 5], "is/v good/a": [9, 40, 99]}


def test_the_lectures_models_follow_their_definitions(bigram_frame):
    counts = {phrase: np.array(row) for phrase, row in COUNTS.items()}
    so = smoothed_profile(sum(row for phrase, row in counts.items() if phrase.startswith("so")), TOTALS)
    bad = smoothed_profile(counts["so/r bad/a"], TOTALS)
    good = smoothed_profile(counts["so/r good/a"] + counts["is/v good/a"], TOTALS)
    so_bad, so_good = np.array([5, 1, 0]) / 6, np.array([0, 2, 3]) / 5
    expected = {
        "intersective": so * good,
        "disjunctive": so + good,
        "differences": good + (so_bad - bad + so_good - good) / 2,
        "ratios": distribution(good) * (so_bad / distribution(bad) + so_good / distribution(good)) / 2,
        "mean": so_bad + so_good,
        "uniform": np.ones(3),
    }
    for name, weights in expected.items():
        predicted = ratings.fit_model(bigram_frame(COUNTS, TOTALS), name).predict("so good")["Pr"]
        assert predicted.to_numpy() == pytest.approx(0.99 * weights / weights.sum() + 0.01 / 3), name


def test_all_learned_models_train_on_the_same_pairs(scaling, monkeypatch):
    sizes = []

    def spy(pairs, train_count):
        training = learning.TrainingPairs(pairs, train_count)
        sizes.append(len(training.counts))
        return training

    for module in (matrix_model, socher_models):
        monkeypatch.setattr(module, "TrainingPairs", spy)
    matrix_model.fit_matrix(scaling.pairs(), ModelSettings(), 1.0)
    socher_models.fit_network("average", scaling.pairs(), ModelSettings(), 1.0)
    assert sizes == [len(scaling.pairs().adverb) - 1] * 2  # all but "rarely good", which is seen twice


def test_negative_and_zero_weights_become_a_distribution():
    found = distribution(np.array([[-1.0, 0, 2, 2], [0, 0, 0, 0]]))
    assert found == pytest.approx(np.array([[0.0025, 0.0025, 0.4975, 0.4975], [0.25] * 4]))


def test_kernels_agree_with_numpy(scaling):
    generator, which = np.random.default_rng(0), np.array([2, 0, 2, 1])
    matrices, vectors, errors = (generator.normal(size=shape) for shape in [(3, 2, 5), (4, 5), (4, 2)])
    assert learning.transform(matrices, which, vectors) == pytest.approx(
        np.einsum("nij,nj->ni", matrices[which], vectors)
    )
    for_matrices, for_vectors = learning.transform_gradients(matrices, which, vectors, errors)
    assert for_matrices == pytest.approx(np.einsum("nw,ni,nj->wij", np.eye(3)[which], errors, vectors))
    assert for_vectors == pytest.approx(np.einsum("nij,ni->nj", matrices[which], errors))

    training = learning.TrainingPairs(scaling.pairs(), train_count=3)
    logits = generator.normal(size=training.counts.shape)
    weighted = training.counts / (1 + training.counts.sum(axis=1, keepdims=True) / learning.FULL_WEIGHT)
    assert training.loss(logits)[0] == pytest.approx(
        -(weighted * np.log(softmax(logits + np.log(scaling.totals), axis=1))).sum()
    )


@pytest.mark.parametrize("name", models.PENALTIES)
def test_gradients_agree_with_finite_differences(scaling, name, monkeypatch):
    checked = []

    def check(blocks, objective, seed=0):
        generator = np.random.default_rng(seed)
        weights = {block: generator.normal(0, 0.3, blocks[block].shape) for block in blocks}
        for block, gradient in objective(weights)[1].items():
            step = generator.normal(0, 1e-6, gradient.shape)
            after, before = (objective(weights | {block: weights[block] + sign * step})[0] for sign in (1, -1))
            assert (after - before) / 2 == pytest.approx((gradient * step).sum(), rel=1e-4, abs=1e-9), block
            checked.append(block)
        assert set(checked) == set(blocks)
        return weights

    monkeypatch.setattr(matrix_model, "minimise", check)
    monkeypatch.setattr(socher_models, "minimise", check)
    if name == "matrix":
        matrix_model.fit_matrix(scaling.pairs(), ModelSettings(), 1.0)
    else:
        socher_models.fit_network(name, scaling.pairs(), ModelSettings(), 1.0)
    assert checked


def test_sochers_rows_follow_their_formulas():
    generator = np.random.default_rng(0)
    a, b, noise_a, noise_b = (generator.normal(size=shape) for shape in [3, 3, (3, 3), (3, 3)])
    big_a, big_b, layer = np.eye(3) + noise_a, np.eye(3) + noise_b, generator.normal(size=(3, 6))
    expected = {
        "average": (a + b) / 2,
        "product": a * b,
        "concatenation": np.r_[a, b],
        "matrix-vector": big_a @ b,
        "rnn": np.tanh(layer @ np.r_[a, b]),
        "linear-mvr": big_a @ b + big_b @ a,
        "mv-rnn": np.tanh(layer @ np.r_[big_b @ a, big_a @ b]),
    }
    for name, p in expected.items():
        shared = -float(name in ("product", "matrix-vector"))
        weights = {"a": a[None], "b": b[None], "A": noise_a[None], "B": noise_b[None], "shared a": shared}
        weights |= {"shared b": shared, "W": layer.T - np.vstack([np.eye(3)] * 2), "softmax": np.eye(len(p)), "bias": 0}
        first = np.zeros(1, int)
        assert socher_models.Pass(socher_models.FORMS[name], weights, first, first).logits[0] == pytest.approx(p), name


@pytest.mark.parametrize("best", [-6, -1, 0, 1, 4])
def test_the_penalty_search_reaches_the_best_step(best):
    target = 10 * models.PENALTY_STEP**best
    assert models.best_penalty(lambda penalty: 1 + abs(np.log(penalty / target)), 10) == pytest.approx(target)


def test_the_penalty_search_leaves_a_plateau():
    assert models.best_penalty(lambda penalty: min(1 + abs(penalty - 1), 2), 10) == pytest.approx(1, rel=0.1)


def test_matrix_learns_negation_and_chains_by_multiplication(scaling):
    model = ratings.fit_model(scaling)
    slopes = {"very good": 0.85, "not good": -0.4, "not bad": 0.4, "not very good": -0.68, "very very bad": -1.445}
    for phrase, slope in slopes.items():
        truth = softmax(slope * np.arange(-2, 3)) @ np.arange(-2, 3)
        assert ratings.expected_category(model.predict(phrase)) == pytest.approx(truth, abs=0.2), phrase
    assert model.matrix("not")[0, 0] < 0 < model.matrix("rarely")[0, 0] < model.matrix("very")[0, 0]

    fitted = model._predictor
    vector = model.matrix("not") @ model.matrix("very") @ fitted.vectors[list(scaling.pairs().adjectives).index("good")]
    assert model.predict("not very good")["Pr"].to_numpy() == pytest.approx(
        distribution(softmax(fitted.basis @ vector[:-1]))
    )


@pytest.mark.parametrize("categories", [2, 3, 101])
def test_every_model_gives_a_distribution_from_one_pair_on_any_scale(bigram_frame, categories):
    rare = [1] + [0] * (categories - 1)
    counts = {"so/r bad/a": [60 * count for count in rare], "is/v new/a": rare, "not/r yet/r": rare}
    table = ratings.read_table(bigram_frame(counts, [100] * categories))
    for name in models.MODELS:
        shares = ratings.fit_model(table, name).predict(["so bad", "not new"])["Pr"].to_numpy().reshape(2, -1)
        assert shares.min() > 0 and shares.sum(axis=1) == pytest.approx([1, 1]), name


def test_what_cannot_be_predicted(scaling):
    model = ratings.fit_model(scaling, "ratios")
    for phrase, message in (
        ("good", "adverbs and an adjective"),
        ("vrey good", "'vrey' is not an adverb"),
        ("very not", "an adjective"),
    ):
        with pytest.raises(CmsmError, match=message):
            model.predict(phrase)
    with pytest.raises(CmsmError, match="one adverb at a time"):
        ratings.fit_model(scaling, "average", inner_folds=2).predict("not very good")
    with pytest.raises(CmsmError, match="Did you mean 'matrix'"):
        ratings.fit_model(scaling, "matrx")
