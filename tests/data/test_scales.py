import pytest

from cmsm.data.dataset import Dataset
from cmsm.data.scales import on_scale, split_scale
from cmsm.errors import CmsmError

STARS, SIGNED, TEN = (1, 3, 5), (-1, 0, 1), (1, 5.5, 10)


def moved(scores, target, names=None, **fields):
    other = Dataset("other.csv", ["a"] * len(scores), scores, **fields)
    return on_scale(other, *target, names).scores.tolist()


@pytest.mark.parametrize(
    ("scores", "target", "expected"),
    [
        ([4, 5], STARS, [4, 5]),
        ([2, 3, 4], STARS, [2, 3, 4]),
        ([1], STARS, [1]),
        ([1, 2, 5], (4, 4.5, 5), [1, 2, 5]),
        ([-0.2, 0.4], SIGNED, [-0.2, 0.4]),
        ([0.5, 0.9], SIGNED, [0.5, 0.9]),
        ([0, 1], STARS, [1, 5]),
        ([0, 1], SIGNED, [-1, 1]),
        ([0, 1, 4], STARS, [1, 2, 5]),
        ([0, 25, 100], STARS, [1, 2, 5]),
        ([1, 3, 5], TEN, [1, 5.5, 10]),
        ([1, 4, 5], SIGNED, [-1, 0.5, 1]),
        ([-2, 0, 4], STARS, [2, 3, 5]),
        ([-4, -2], STARS, [1, 2]),
    ],
)
def test_labels_keep_their_meaning(scores, target, expected):
    assert moved(scores, target) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("scores", "target"), [([1, 2, 3], STARS), ([4, 5], SIGNED), ([4, 5], TEN), ([0, 0.3, 1], SIGNED), ([7, 10], STARS)]
)
def test_an_unclear_scale_is_asked_for(scores, target):
    with pytest.raises(CmsmError, match=r"State its scale.*other\.csv@"):
        moved(scores, target)


def test_a_stated_scale_is_obeyed():
    assert moved([4, 5], SIGNED, scale=split_scale("a@b.csv@1..5")[1]) == [0.5, 1]
    assert moved([1, 2], STARS, scale=split_scale("a.csv@0..0..4")[1]) == [3.5, 4]
    assert split_scale("me@home.csv") == ("me@home.csv", None)
    with pytest.raises(CmsmError, match="outside its stated scale"):
        moved([4, 9], SIGNED, scale=STARS)
    with pytest.raises(CmsmError, match="in order"):
        split_scale("a.csv@5..1")


@pytest.mark.parametrize(
    ("own", "target", "names", "expected"),
    [
        (("neutral", "positive"), STARS, None, [3, 5]),
        (("NEG", "pos"), (0, 2, 4), ("very negative", "negative", "neutral", "positive", "very positive"), [1, 3]),
        (("Mid", "High"), (0, 1, 2), ("low", "mid", "high"), [1, 2]),
    ],
)
def test_words_align_by_name(own, target, names, expected):
    other = Dataset("other.csv", ["a", "b"], [0, 1], names=own)
    assert on_scale(other, *target, names).scores.tolist() == expected
