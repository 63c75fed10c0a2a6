import numpy as np
import pytest
from scipy.special import softmax

from cmsm.model.classes import FEATURES, Classes


def drawn(count, favoured):
    random = np.random.default_rng(count)
    favours = np.linspace(0, 2.5, count) * favoured
    classes = Classes(np.arange(float(count)), random.normal(size=(FEATURES, count)), None, favours)
    evidence, intensity = random.normal(size=(2, 200)) * [[1], [2]]
    evidence[:2] = -900, 900
    logits = np.column_stack([np.ones(200), evidence, intensity, np.logaddexp(evidence, -evidence)]) @ classes.weights
    return classes, evidence, intensity, logits


@pytest.mark.parametrize("count", [1, 2, 5, 30])
def test_probabilities_are_a_softmax_both_compiled_and_plain(count, both_ways):
    classes, evidence, intensity, logits = drawn(count, favoured=False)
    compiled, plain = both_ways(lambda: classes.choose(evidence, intensity)[1])
    np.testing.assert_array_equal(compiled, plain)
    np.testing.assert_allclose(compiled, softmax(logits, axis=1), atol=1e-12)


@pytest.mark.parametrize("count", [2, 5, 30])
def test_a_favoured_class_is_chosen_and_is_then_the_likeliest(count):
    classes, evidence, intensity, logits = drawn(count, favoured=True)
    best, probabilities = classes.choose(evidence, intensity)
    assert best.tolist() == (logits + classes.favours).argmax(axis=1).tolist() == probabilities.argmax(axis=1).tolist()
    assert (best != logits.argmax(axis=1)).any()
