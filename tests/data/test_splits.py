import pickle

import numpy as np
import pytest

from cmsm.config import DataSettings
from cmsm.data.dataset import Dataset, Parts
from cmsm.data.splits import fold_count, make_fold, set_aside
from cmsm.errors import CmsmError

WORDS = [f"w{letter}" for letter in "abcdefghijklmnopqrst"]
PAIRS = [f"not {word}" for word in WORDS]
TRIPLES = [f"not very {word}" for word in WORDS]


def dataset_of(texts, **options):
    return Dataset("made-up", texts, np.linspace(-1, 1, len(texts)), **options)


def texts_at(dataset, rows):
    return sorted(dataset.take(rows).texts)


@pytest.mark.parametrize(
    ("split", "folded"), [("rows", WORDS + PAIRS + TRIPLES), ("phrases", PAIRS + TRIPLES), ("longest", TRIPLES)]
)
def test_each_folded_row_tests_once_and_stops_once(split, folded):
    dataset = dataset_of(WORDS + PAIRS + TRIPLES)
    folds = [make_fold(dataset, DataSettings(split=split, fold=fold)) for fold in range(10)]
    assert texts_at(dataset, np.concatenate([fold.test for fold in folds])) == sorted(folded)
    for fold, following in zip(folds, folds[1:] + folds[:1], strict=True):
        assert len(fold.test) == len(folded) // 10
        assert fold.validation.tolist() == following.test.tolist()
        assert sorted([*fold.train, *fold.validation, *fold.test]) == list(range(len(dataset)))


def test_rows_with_the_same_tokens_stay_together():
    dataset = dataset_of(PAIRS + [f" {pair.upper()}" for pair in PAIRS])
    fold = make_fold(dataset, DataSettings())
    for rows in (fold.train, fold.validation, fold.test, *set_aside(dataset, seed=0)):
        assert (np.bincount(rows % len(PAIRS))[rows % len(PAIRS)] == 2).all()


def test_words_are_counted_as_a_reader_would():
    dataset = dataset_of(["doesn't", "does not", "well-made", "不太好", "好", *PAIRS])
    assert dataset.word_counts[:5].tolist() == [1, 2, 1, 3, 1]
    tested = np.concatenate([make_fold(dataset, DataSettings(split="phrases", fold=fold)).test for fold in range(10)])
    assert texts_at(dataset, tested) == sorted(["不太好", *PAIRS])


def test_folds_follow_the_seed_and_not_the_order_of_rows():
    def tested(texts, seed):
        return texts_at(dataset_of(texts), make_fold(dataset_of(texts), DataSettings(split_seed=seed)).test)

    texts = PAIRS + TRIPLES
    assert tested(texts, 0) == tested(texts[::-1], 0) != tested(texts, 1)


def test_setting_aside_follows_the_split():
    dataset = dataset_of(WORDS + PAIRS + TRIPLES, default_split="phrases")
    kept, aside = set_aside(dataset, seed=3, share=0.25)
    assert len(aside) == 10 and aside.min() >= len(WORDS) and len(kept) == 50
    assert set_aside(dataset, seed=3, split="longest")[1].min() >= len(WORDS + PAIRS)
    assert list(map(len, set_aside(dataset_of(WORDS[:2]), seed=0))) == [1, 1]


def test_an_own_split_never_trains_on_a_held_out_text():
    parts = Parts(np.array([0, 1, 2]), np.array([3, 5]), np.array([4]))
    dataset = dataset_of(["good", "bad", "fine", "Bad", "FINE", "Fine"], default_split="own").with_parts(parts)
    fold = make_fold(dataset, DataSettings())
    assert (fold.train.tolist(), fold.validation.tolist(), fold.test.tolist()) == ([0], [3], [4])
    assert fold_count(dataset, DataSettings()) == 1

    kept, aside = set_aside(dataset, seed=0)
    searched = dataset.take(kept)
    assert aside.tolist() == [4]
    assert texts_at(searched, make_fold(searched, DataSettings()).test) == ["Bad"]
    assert dataset.take(fold.train).default_split == "rows"


@pytest.mark.parametrize(
    ("texts", "settings", "message"),
    [
        (WORDS[:5] * 9, {}, "5 different texts, too few for 10 folds"),
        (WORDS, {"split": "phrases"}, "0 different texts of several words.*Try split rows"),
        (WORDS, {"fold": 10}, "fold must be at most 9"),
        (WORDS, {"split": "own"}, "no split of its own"),
        ([], {}, "0 different texts"),
    ],
)
def test_impossible_splits_say_why(texts, settings, message):
    with pytest.raises(CmsmError, match=message):
        make_fold(dataset_of(texts), DataSettings(**settings))


@pytest.mark.parametrize(
    ("scores", "graded"),
    [([0, 1], True), ([1, 2, 4, 7, 10], True), ([-1, -0.5, 0, 1], True), ([0.1, 0.35, 0.5], False), ([3], False)],
)
def test_levels_are_repeated_labels_on_an_even_scale(scores, graded):
    levels = Dataset("made-up", ["a"] * 3 * len(scores), scores * 3).levels
    assert levels.tolist() == scores if graded else levels is None


def test_the_digest_follows_content_alone():
    digest = Dataset("a", ["café", "b"], [0.0, 1]).digest
    assert digest == Dataset("b", ["cafe\u0301", "b"], [-0.0, 1]).digest
    assert digest != Dataset("a", ["café", "b"], [0, 2]).digest
    assert digest != Dataset("a", ["caf", "éb"], [0, 1]).digest


def test_tokens_survive_taking_and_pickling():
    dataset = dataset_of(PAIRS, pos=WORDS)
    assert len(dataset.tokens) == len(PAIRS)
    taken = pickle.loads(pickle.dumps(dataset.take([2, 0])))
    assert vars(taken)["tokens"].lists() == [["not", "wc"], ["not", "wa"]]
    assert taken.pos == ["wc", "wa"]
