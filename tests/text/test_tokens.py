import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cmsm.errors import CmsmError
from cmsm.text.folding import MAX_TEXT_LENGTH, TEXTS_PER_BATCH
from cmsm.text.tokens import tokenise

PIECES = [
    "n't",
    " n't",
    "ca",
    "wont",
    "'",
    "’",
    ":",
    "-",
    ")",
    "<",
    "br",
    "/",
    ">",
    "3",
    ".",
    "#",
    "a",
    "T",
    " ",
    "é",
    "好",
    "😀",
]
TEXTS = st.text() | st.lists(st.sampled_from(PIECES)).map("".join)


def spelt(text):
    return " ".join(tokenise([text]).lists()[0])


@pytest.mark.parametrize(
    ("expected", "texts"),
    [
        (
            "does not work",
            ["doesn't work", "does n't work", "Does NOT work", "doesn’t work", "doesnt work", "DOESN´T WORK"],
        ),
        ("can not", ["can't", "can&#39;t", "can&nbsp;not", "ca n't", "cannot", "can not"]),
        ("will not", ["won't", "wo n't"]),
        ("it s good", ["it's good", "it 's good", "`` it’s good ''", '"it\'s" “good”']),
        ("good !", ["good!", "GOOOOOD!!!", "good !"]),
        ("well ... no", ["well... no", "well..no", "well… no"]),
        ("well made", ["well-made", "well\u00a0made", "well<br />made", "well\r\nmade", "well\0made"]),
        ("#love na null true", ["#Love NA null TRUE"]),
        (":) :( :d <3", [":-))) :'( ;D <3"]),
        ("👍 ❤ ok", ["👍🏽❤️ok"]),
        ("très déçu", ["TRÈS DÉÇU", unicodedata.normalize("NFD", "très déçu")]),
        ("не очень хорошо", ["Не «очень» ХОРОШО"]),
        ("不 好 吃 .", ["不好吃。"]),
        ("अच्छा नहीं", ["अच्छा नहीं"]),
        ("mr x paid 3.5 .", ["Mr. X. paid 3.5."]),
        ("www.link", ["http://host"]),
        ("", ["", " \t", "\ud800"]),
    ],
)
def test_spellings_of_one_text_give_the_same_tokens(expected, texts):
    assert [spelt(text) for text in texts] == [expected] * len(texts)


@given(st.lists(TEXTS, max_size=5))
def test_a_text_is_read_alike_whatever_its_neighbours(texts):
    together = tokenise(texts)
    assert together.lists() == [tokenise([text]).lists()[0] for text in texts]
    assert together.keys().tolist() == [tokenise([text]).keys()[0] for text in texts]
    assert len(set(together.keys().tolist())) == len(set(map(tuple, together.lists())))


@given(st.text(st.characters(max_codepoint=127)))
def test_case_does_not_matter(text):
    assert spelt(text.upper()) == spelt(text.lower())


def test_ids_hold_across_batches():
    texts = [f"w{row} w{row // 2} good" for row in range(2 * TEXTS_PER_BATCH + 5)]
    read = tokenise(texts)
    assert [" ".join(words) for words in read.lists()] == texts
    assert len(read.words) == len(texts) + 1
    assert read.take([4000, 1]).lists() == [["w4000", "w2000", "good"], ["w1", "w0", "good"]]


@pytest.mark.parametrize("collect", [tuple, iter, np.array, pd.Series, lambda texts: pd.DataFrame({"text": texts})])
def test_any_collection_of_texts_will_do(collect):
    assert tokenise(collect(["a b", "c"])).lists() == [["a", "b"], ["c"]]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ("one text", "Put a single text in a list"),
        (["a", None], "Item 1 must be text, got None"),
        (["a"] * TEXTS_PER_BATCH + [5], f"Item {TEXTS_PER_BATCH} must be text"),
        (np.array([["a", "b"]]), "one column"),
        (["a", "b" * (MAX_TEXT_LENGTH + 1)], "Item 1 has 10,000,001 characters"),
    ],
    ids=range(5),
)
def test_what_is_not_text_is_named(texts, message):
    with pytest.raises(CmsmError, match=message):
        tokenise(texts)
