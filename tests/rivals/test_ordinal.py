import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit

from cmsm.config import Settings
from cmsm.data.dataset import Dataset
from cmsm.rivals.counts import WordCounter
from cmsm.rivals.ologreg import MatrixLogit, products_of, start_matrices
from cmsm.rivals.ordinal import BagOfWordsLogit, Grades, ordinal_loss, thresholds_of
from cmsm.text.tokens import tokenise

TEXTS = ["good", "not good", "very very good", "bad", "not bad at all", "good . but bad !", "", "so bad " * 50]
ROWS = Dataset("made up", TEXTS, [1, -0.5, 1, -1, 0.5, 0, 0, -1])


@pytest.mark.parametrize("levels", [2, 3, 6])
def test_the_loss_and_its_gradient_match_the_definition(levels):
    random = np.random.default_rng(levels)
    grades, point = random.integers(levels, size=30), random.normal(size=30 + levels - 1)

    def obvious(point):
        bounds = [-np.inf, *thresholds_of(point[30:]), np.inf]
        pairs = zip(point[:30], grades, strict=True)
        return -sum(np.log(expit(bounds[k + 1] - s) - expit(bounds[k] - s)) for s, k in pairs)

    loss, by_strength, by_cut = ordinal_loss(point[:30], point[30:], grades)
    assert loss == pytest.approx(obvious(point))
    assert np.append(by_strength, by_cut) == pytest.approx(approx_fprime(point, obvious, 1e-6), abs=1e-4)


def test_the_loss_stays_finite_far_from_the_thresholds():
    assert ordinal_loss(np.array([1e4, -1e4]), np.zeros(2), np.array([1, 1]))[0] == pytest.approx(2e4, rel=1e-3)


def test_many_labels_are_binned_in_order_and_few_are_kept():
    scores = np.random.default_rng(0).normal(size=500)
    grades = Grades.of(scores, 10)
    assert np.bincount(grades.of_rows).tolist() == [50] * 10
    assert (np.diff(grades.values) > 0).all()
    assert Grades.of(ROWS.scores).values.tolist() == [-1, -0.5, 0, 0.5, 1]


def test_only_the_training_rows_terms_are_counted():
    tokens = tokenise(["not good", "good day", "good not unseen not good"])
    counts = WordCounter(tokens.take([0, 1]))(tokens)
    assert counts.shape == (3, 3)
    assert sorted(counts[2].toarray()[0]) == [0, 2, 2]


@pytest.mark.parametrize("m", [2, 3])
def test_ologreg_starts_as_exactly_the_bag_of_words_model(m):
    bag = BagOfWordsLogit(ROWS, ROWS)
    words = bag.fit(0.3)
    model = MatrixLogit(Settings.for_method(method="ologreg", m=m), ROWS, bag, 0.3)
    matrices = model.rival(model.start, model.start_cuts, 0, 0)
    rows = Dataset("new", [*TEXTS, "unseen", "bad unseen good good"], np.zeros(len(TEXTS) + 2))
    assert matrices.strength(rows) == pytest.approx(words.strength(rows), abs=1e-12)
    assert matrices.predict(rows) == pytest.approx(words.predict(rows), abs=1e-12)


def test_a_strength_is_the_corner_of_the_product():
    count = WordCounter(ROWS.tokens)
    matrices = start_matrices(np.zeros(len(count.keys)), 3)
    matrices += np.random.default_rng(0).normal(0, 0.2, matrices.shape)
    slots = count.columns(ROWS.tokens.word_keys[ROWS.tokens.take([4]).ids])
    expected = np.linalg.multi_dot(list(matrices[slots]))[0, -1]
    assert products_of(count, ROWS, 3).scores(matrices)[4] == pytest.approx(expected)


def test_ologregs_penalty_is_on_the_singular_values_and_its_gradient_is_exact():
    rows = ROWS.take(range(7))
    bag = BagOfWordsLogit(rows, rows)
    bag.fit(0.3)
    model = MatrixLogit(Settings.for_method(method="ologreg"), rows, bag, 0.3)
    point = np.append(model.start[:, :-1], model.start_cuts)
    point += np.random.default_rng(0).normal(0, 0.2, point.shape)

    singular = np.linalg.svdvals(model.unpack(point)[0][:, :-1, :-1])
    loss, gradient = model.objective(point, 4)
    assert loss - model.objective(point, 0)[0] == pytest.approx(((singular**2 - 1) ** 2).sum())
    assert gradient == pytest.approx(approx_fprime(point, lambda point: model.objective(point, 4)[0]), abs=1e-4)
