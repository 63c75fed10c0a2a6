import numpy as np
import pytest

from cmsm.model.code_table import code_table, codes_in
from cmsm.text.keys import HASHTAG, PUNCTUATION, SENTENCE_END


@pytest.mark.parametrize("count", [0, 1, 2, 63, 64, 1000, 131_071])
def test_a_table_agrees_with_a_dict(count):
    keys, others = np.random.default_rng(count).integers(1, 2**61, (2, count)) << 2
    codes = np.random.default_rng(0).integers(-(2**61), 2**61, count) << 2
    expected = dict(zip(keys.tolist(), codes.tolist(), strict=True))
    asked = np.r_[keys, others, keys ^ 4, 4]
    assert codes_in(code_table(keys, codes), asked)[0].tolist() == [expected.get(key, 0) for key in asked.tolist()]


def test_keys_that_differ_only_in_kind_keep_their_own_codes(both_ways):
    words = np.random.default_rng(0).integers(1, 2**61, 500) << 2
    keys = np.r_[words, words[:250] + 1]
    table = code_table(keys, np.arange(1, 751) << 2)
    for codes in both_ways(lambda: codes_in(table, words + 1)[0]):
        assert codes.tolist() == (np.r_[501:751, 251:501] << 2 | 1).tolist()  # an unknown hashtag counts as its word


def test_of_equal_keys_the_first_counts():
    keys = np.array([5, 9, 5, 9]) << 40
    assert codes_in(code_table(keys, np.array([4, 8, 12, 16])), keys)[0].tolist() == [4, 8, 4, 8]


def test_unknown_words_are_counted_and_unknown_marks_are_not(both_ways):
    known, other = 5 << 40, 9 << 40
    table = code_table(np.array([known]), np.array([-4]))
    asked = np.array([known, known + HASHTAG, other, other + HASHTAG, other + PUNCTUATION, other + SENTENCE_END])
    assert list(both_ways(lambda: codes_in(table, asked)[1])) == [2, 2]
