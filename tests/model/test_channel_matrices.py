import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cmsm.model.channel_matrices import ChannelMatrices
from cmsm.model.channels import LANES, OWN, SHARED, Link, group_count
from cmsm.model.codes import ACTIVE, COMMON, EVIDENCE, KNOWN, MILD, READINGS, SHIFTER, STEPS, in_steps
from cmsm.model.model import Model
from cmsm.model.reading import read_packed
from cmsm.model.scale import Scale
from cmsm.model.vocabulary import Vocabulary
from cmsm.text.batches import pack
from cmsm.text.tokens import tokenise

WORDS = list("0123456789") + list("αβγδεζ")
VOCABULARY = Vocabulary.of(tokenise([*WORDS, "!"]))
LINK = Link(0.2, -0.5, 3.0, 40.0, 0.2, -0.5)


def random_model(m, seed=0, spread=0.2, flags=0):
    random, count, groups = np.random.default_rng(seed), len(VOCABULARY), group_count(m)
    used = (np.arange(groups * LANES) < m - 2).reshape(groups, 1, LANES)
    shared = (used * random.normal(0, spread, (groups, SHARED, LANES))).astype(np.float32)
    own = (used * random.normal(0, spread, (count, groups, OWN, LANES))).astype(np.float16)
    own[0] = 0
    scores, nothing = in_steps(random.normal(0, 0.5, (count, 2))), np.empty(0, np.int64)
    words = np.arange(count, dtype=np.int32), np.full(count, KNOWN | ACTIVE | flags, np.uint8), scores, nothing
    return Model(ChannelMatrices(m, VOCABULARY, Scale(3, 1, 1, 5), LINK, shared, own, *words, nothing, scores[:0]))


@pytest.mark.parametrize("m", [2, 3, 18, 19, 50])
@pytest.mark.parametrize("text", ["1", "1 2 3 4 5", "5 4 3 ! 2 1", "6 7 , . 8 9 ."])
def test_a_score_follows_from_the_product_of_the_word_matrices(m, text):
    model = random_model(m, flags=SHIFTER)
    active = [word for word in text.split() if word in [*WORDS, "!"]]
    share = (4 / (3 + len(active))) ** 0.4 / (1 + len(active) / 40) ** 0.6
    intensities = sum(model.matrices.scores[model.words.index(word), 1] / STEPS for word in active)
    evidence, intensity = 0.2 + share * model.matrix(text)[0, -1], -0.5 + share * intensities
    expected = 3 + 2 * np.sinh(evidence) / (np.cosh(evidence) + np.exp(-intensity))
    assert model.score([text])[0] == pytest.approx(expected, abs=1e-5)
    assert model.states([text]).shape == (1, m)
    assert model.states([text])[0, [0, -1]] == pytest.approx([intensity, evidence], abs=1e-5)


@given(st.integers(0, 50), st.sampled_from([1, -1]), st.integers(1, 1000))
def test_words_of_one_side_stay_there_whatever_their_matrices(seed, side, length):
    model = random_model(20, seed, spread=3.0)
    own = [word for word in WORDS if side * model.matrices.scores[model.words.index(word), 0] > 0]
    run = " ".join(np.random.default_rng(length).choice(own, length))
    assert side * (model.read([run])[EVIDENCE, 0] - LINK.evidence) > 0
    assert 1 <= model.score([run])[0] <= 5


def test_a_low_intensity_does_not_wear_praise_down():
    matrices = random_model(2).matrices
    model = Model(replace(matrices, scores=in_steps(np.tile([0.5, -1.0], (len(VOCABULARY), 1)))))
    assert (np.diff(model.score(["1 " * times for times in (5, 20, 200)])) > 0).all()


@given(st.lists(st.sampled_from(WORDS), min_size=1, max_size=80))
def test_a_final_full_stop_changes_nothing(words):
    plain, stopped = random_model(20).score([" ".join(words) + ending for ending in ("", " .")])
    assert plain == stopped


def test_a_run_of_filler_counts_as_eight_words():
    common, rare = random_model(8, flags=MILD | COMMON), random_model(8, flags=MILD)
    assert len(set(common.score(["1 2 3 4 " * times for times in (2, 3, 250)]))) == 1
    assert len(set(rare.score(["1 " * times for times in (3, 64, 1000)]))) == 1
    assert len(set(rare.score(["1 2 3 4 " * times for times in (2, 3, 250)]))) == 3


@pytest.mark.parametrize("place", [0, 2, 4])
def test_unknown_words_do_not_count_as_filler(place):
    words = ["1", "2", "3", "4"]
    among = [*words[:place], *["qzx"] * 12, *words[place:]]
    assert len(set(random_model(8, flags=MILD | COMMON).score([" ".join(words), " ".join(among)]))) == 1


@given(st.lists(st.lists(st.sampled_from([*"!?. 😀", "not ", "terible", "wonderfulest"])).map("".join), max_size=4))
def test_one_call_stays_in_bounds_and_reads_as_the_single_steps_do(graded_model, texts):
    readings = np.empty((READINGS, len(texts)))
    read_packed.plain(pack(texts), readings, *graded_model.matrices._everything)
    np.testing.assert_array_equal(readings, graded_model.read(tokenise(texts)))


def test_compiled_and_plain_scores_are_equal_to_the_last_bit(graded_model, both_ways):
    texts = ["not very good. terible, wonderfull and qzx!", "", "#good disappointedly"]
    np.testing.assert_array_equal(*both_ways(lambda: replace(graded_model).read(texts)))


def test_all_routes_agree(graded_model):
    texts = ["not very good", "terible", "", "very bad. not bad"] * 9000
    expected = np.tile([graded_model.probabilities([text])[0] for text in texts[:4]], (9000, 1))
    for model, given_texts in [(graded_model, tokenise(texts)), (pickle.loads(pickle.dumps(graded_model)), texts)]:
        np.testing.assert_array_equal(model.probabilities(given_texts), expected)
    np.testing.assert_allclose(expected.sum(axis=1), 1)
