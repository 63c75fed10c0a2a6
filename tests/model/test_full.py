import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import reduce

import numpy as np
import pytest

from cmsm.errors import CmsmError
from cmsm.model.blocks import block_shape, unfold
from cmsm.model.full import FullMatrices
from cmsm.model.model import Model
from cmsm.model.scale import Scale
from cmsm.model.vocabulary import Vocabulary
from cmsm.text.tokens import tokenise

PHRASES = ["good", "not good", "not very good", "very not good", "very very very bad , not good"]


def random_model(m=8, block=0, spread=0.3, scale=None):
    vocabulary = Vocabulary.of(tokenise([*PHRASES, ". #fun"]))
    blocks, size = block_shape(m, block)
    noise = np.random.default_rng(0).normal(0, spread, (len(vocabulary), blocks, size, size))
    slots = np.arange(len(vocabulary), dtype=np.int32)
    return Model(FullMatrices(m, vocabulary, scale or Scale(), slots, (np.eye(size) + noise).astype(np.float32)))


@pytest.mark.parametrize(("m", "block"), [(1, 0), (3, 0), (8, 0), (16, 8), (26, 8), (11, 3)])
def test_a_score_is_the_corner_of_the_product_of_word_matrices(m, block):
    model = random_model(m, block)
    expected = [reduce(np.matmul, map(model.matrix, phrase.split()))[0, -1] for phrase in PHRASES]
    assert model.matrix("good").shape == (m, m)
    np.testing.assert_allclose(model.score(PHRASES), expected, rtol=1e-4, atol=1e-6)


def test_folding_keeps_the_identity():
    np.testing.assert_allclose(unfold(np.array([np.eye(3)] * 3), 11), np.eye(11), atol=1e-15)


def test_an_unknown_word_has_no_matrix():
    with pytest.raises(CmsmError, match="does not know 'unheard'"):
        random_model().matrix("not unheard")


def test_a_texts_state_is_the_first_row_of_its_product():
    model = random_model()
    expected = [model.matrix(phrase)[0] for phrase in PHRASES]
    np.testing.assert_allclose(model.states(PHRASES), expected, atol=1e-5)


def test_compiled_and_plain_scores_are_equal_to_the_last_bit(both_ways):
    model = random_model(32, 8, scale=Scale(3.0, 1.7, 1.0, 5.0))
    np.testing.assert_array_equal(*both_ways(lambda: model.score([*PHRASES, "", "good. not bad"])))


def test_unknown_words_change_nothing():
    model = random_model()
    scores, known, words = model.score_and_count(["not good.", "xx not yy good zz. qq, qq."])
    assert scores[0] == scores[1]
    assert (known.tolist(), words.tolist()) == ([2, 2], [2, 7])


@pytest.mark.parametrize("m", [1, 8])
def test_text_with_no_known_word_is_neutral(m):
    model = random_model(m, scale=Scale.of(np.array([1.0, 5.0, 4.0])))
    assert model.score(["", "  ", "xx yy", "xx, yy.", "..."]).tolist() == [3.0] * 5
    assert model.score([]).shape == (0,)


def test_an_unknown_hashtag_counts_as_its_word():
    model = random_model()
    assert model.score(["#good"]) == model.score(["good"])
    assert model.score_and_count(["#fun", "fun"])[1].tolist() == [1, 0]


def test_a_document_scores_the_mean_of_its_sentences():
    model = random_model()
    assert model.score(["not good! very bad."])[0] == pytest.approx(model.score(["not good", "very bad."]).mean())


@pytest.mark.parametrize("scale", [Scale(), Scale(3.0, 2.0, 1.0, 5.0)])
def test_no_text_overflows(scale):
    scores = random_model(spread=30, scale=scale).score(["very bad " * 50_000, "good " * 64])
    assert np.isfinite(scores).all()
    assert ((scale.low <= scores) & (scores <= scale.high)).all()


def test_all_routes_and_threads_agree():
    model, texts = random_model(), PHRASES * 1000
    expected = np.tile(model.score(PHRASES), 1000)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(model.score, [texts] * 8))
    for scores in [*results, model.score(tokenise(texts)), pickle.loads(pickle.dumps(model)).score(texts)]:
        np.testing.assert_array_equal(scores, expected)
