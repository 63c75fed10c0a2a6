"""The kernels and the paper's method beside slow, obvious versions."""

from functools import reduce

import numpy as np
import pytest

from cmsm import jit
from cmsm.config import DataSettings, Settings
from cmsm.data.sources import load_dataset
from cmsm.data.splits import make_fold
from cmsm.model.phrases import Phrases
from cmsm.model.vocabulary import Vocabulary
from cmsm.text.tokens import tokenise
from cmsm.training.descent import gradient as gradient_module
from cmsm.training.descent.gradient import Gradient
from cmsm.training.descent.learner import Descent, StageRows, draw_matrices
from cmsm.training.fit import fit

TEXTS = ["good", "not good", "very very good", "good good good good", "not very bad not", "", "bad"]


def product(matrices, words):
    return reduce(np.matmul, matrices[words], np.eye(matrices.shape[1]))


def plain_scores(matrices, phrases):
    return np.array([product(matrices, words)[0, -1] if words else 0 for words in phrases])


def plain_gradient(matrices, phrases, coefficients):
    gradient = np.zeros_like(matrices)
    for words, coefficient in zip(phrases, coefficients, strict=True):
        for place, word in enumerate(words):
            before, after = product(matrices, words[:place]), product(matrices, words[place + 1 :])
            gradient[word] += coefficient * np.outer(before[0], after[:, -1])
    return gradient


def as_slots(vocabulary, tokens):
    slots = {word: slot for slot, word in enumerate(vocabulary.words)}
    return [[slots[word] for word in words if word in slots] for words in tokens.lists()]


def problem(texts, m):
    tokens, random = tokenise(texts), np.random.default_rng(m)
    vocabulary = Vocabulary.of(tokens)
    kernels = Gradient(Phrases.of(tokens, vocabulary), m, np.float64)
    return (
        kernels,
        as_slots(vocabulary, tokens),
        random.normal(size=(len(vocabulary), m, m)),
        random.normal(size=len(texts)),
    )


@pytest.mark.parametrize("m", [1, 3])
def test_scores_and_gradients_equal_plain_numpy(m):
    kernels, phrases, matrices, coefficients = problem(TEXTS, m)
    np.testing.assert_allclose(kernels.scores(matrices, gain=0.9), plain_scores(0.9 * matrices, phrases))
    kernels.add_to(gradient := np.zeros_like(matrices), coefficients)
    np.testing.assert_allclose(gradient, plain_gradient(0.9 * matrices, phrases, coefficients))


@pytest.mark.parametrize("m", [1, 3])
def test_gradients_equal_finite_differences(m):
    kernels, _, matrices, coefficients = problem([*TEXTS, "not good. very bad! good"], m)
    kernels.scores(matrices)
    kernels.add_to(gradient := np.zeros_like(matrices), coefficients)
    for nudge, slope in zip(np.eye(matrices.size).reshape(-1, *matrices.shape), gradient.flat, strict=True):
        change = kernels.scores(matrices + 1e-6 * nudge) - kernels.scores(matrices - 1e-6 * nudge)
        assert coefficients @ change / 2e-6 == pytest.approx(slope, abs=1e-6)


@pytest.mark.parametrize("threads", [1, 3])
def test_a_fused_step_equals_adding_and_then_scoring(threads, monkeypatch):
    monkeypatch.setattr(gradient_module, "_ENTRIES_IN_CACHE", 0)
    monkeypatch.setattr(gradient_module, "_PRODUCTS_WORTH_A_THREAD", 0)
    monkeypatch.setattr(jit, "_thread_limit", threads)
    random = np.random.default_rng(0)
    short = [" ".join(f"w{word}" for word in random.integers(12, size=random.integers(4))) for _ in range(200)]
    texts = [*short, "w0 w1 w2 w3", "w4. w5 w6 w7"]
    (fused, _, matrices, coefficients), (apart, _, expected, _) = problem(texts, 3), problem(texts, 3)
    assert sum(len(terms) for terms, *_ in fused._fused) > 10
    fused.scores(matrices, 0.9)
    apart.scores(expected, 0.9)
    for _ in range(3):
        apart.add_to(expected, coefficients / 100)
        np.testing.assert_array_equal(fused.step(matrices, coefficients / 100, 0.9), apart.scores(expected, 0.9))
        np.testing.assert_array_equal(matrices, expected)


@pytest.mark.parametrize("optimiser", ["batch", "online"])
def test_a_rows_weight_scales_its_step(optimiser):
    tokens = tokenise(["a b c", "d e f"])
    vocabulary = Vocabulary.of(tokens)
    phrases, none = Phrases.of(tokens, vocabulary), np.arange(0)
    settings = Settings.for_method(method="gradual", m=3, optimiser=optimiser, penalty=0)
    start = draw_matrices(6, 3, settings, np.random.default_rng(0))

    def change(weights):
        learner = Descent(start.copy(), settings, np.random.default_rng(0))
        learner.begin(StageRows(phrases, np.ones(2), np.array(weights), none, phrases.take(none), False))
        learner.step()
        return learner.matrices - start

    factors = np.where(np.isin(vocabulary.words, list("abc")), 3, 0)[:, None, None]
    assert np.abs(change([1.0, 1.0])).max(axis=(1, 2)).min() > 1e-4
    np.testing.assert_allclose(change([3.0, 0.0]), factors * change([1.0, 1.0]), atol=1e-6)


def plain_stage(matrices, phrases, labels, validation, changing, settings):
    history = []
    for _ in range(settings.max_iter + 1):
        errors = plain_scores(matrices, phrases) - labels
        validation_loss = np.abs(plain_scores(matrices, validation[0]) - validation[1]).mean()
        history.append((np.abs(errors).mean(), validation_loss, matrices))
        step = plain_gradient(matrices, phrases, errors) + settings.penalty * matrices
        matrices = matrices - settings.learning_rate * step * changing
    best = int(np.argmin([loss for _, loss, _ in history]))
    return [losses for *losses, _ in history], best, history[best][2]


@pytest.mark.parametrize(("method", "penalty"), [("gradual", 0.01), ("gradual-identity", 3), ("random-init", 0.01)])
def test_the_papers_methods_follow_a_plain_version(method, penalty):
    """A penalty of 3 makes the lazy decay be multiplied in several times."""
    starter = load_dataset(DataSettings()).take(np.arange(0, 1498, 4))
    fold = make_fold(starter, DataSettings())
    training, validation = starter.take(fold.train), starter.take(fold.validation)
    settings = Settings.for_method(method=method, m=3, max_iter=12, learning_rate=0.04, penalty=penalty)
    fitted = fit(settings, training, validation)

    vocabulary = fitted.model.matrices.vocabulary
    phrases, held = as_slots(vocabulary, training.tokens), (as_slots(vocabulary, validation.tokens), validation.scores)
    matrices = draw_matrices(len(vocabulary), 3, settings, np.random.default_rng(0).spawn(1)[0]).astype(float)
    edges = np.array([[1, 1, 1], [0, 0, 1], [0, 0, 1]])
    stages = [(np.inf, 1)]
    if method != "random-init":
        stages.insert(0, (2, edges))
        for words, label in zip(phrases, training.scores, strict=True):
            if len(words) == 1:
                matrices[words[0], 0, -1] = label
    for stage, (longest, changing) in zip(fitted.stages, stages, strict=True):
        rows = [row for row, words in enumerate(phrases) if len(words) <= longest]
        curve, best, matrices = plain_stage(
            matrices, [phrases[row] for row in rows], training.scores[rows], held, changing, settings
        )
        np.testing.assert_allclose(
            [(each.train_loss, each.validation_loss) for each in stage.iterations], curve, atol=1e-5
        )
        assert stage.best_iteration == best
    np.testing.assert_allclose(fitted.model.matrices.blocks[:, 0], matrices, atol=1e-5)
