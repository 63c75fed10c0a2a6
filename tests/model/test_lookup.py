from itertools import chain

import numpy as np
import pytest

import cmsm
from cmsm.jit import Kernel
from cmsm.model import channel_matrices
from cmsm.model.code_table import code_in
from cmsm.model.emoji import _SIDES
from cmsm.model.lookup import _PLACE_VALUES, slip_table
from cmsm.model.pieces import pieces_of
from cmsm.text.keys import WORD, hash_of, key_of
from cmsm.text.tokens import tokenise


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *[(typed, "terrible") for typed in ("terible", "terrbile", "terrable", "terriblle", "terriblex", "#terible")],
        *[(typed, "awful") for typed in ("awfull", "aaawfuuul", "AWFULLLL", "awfuls")],
        ("baaad", "bad"),
    ],
)
def test_an_unknown_word_counts_as_the_one_it_resembles(graded_model, typed, meant):
    scores, known, _ = graded_model.score_and_count([f"not {typed}", f"not {meant}"])
    assert scores[0] == scores[1] and known.tolist() == [2, 2]


def test_a_few_typos_among_many_known_words_wait_for_no_compiling(graded_model, monkeypatch):
    fresh = Kernel(channel_matrices.fall_back.plain)
    monkeypatch.setattr(channel_matrices, "fall_back", fresh)
    *_, meant, typed = graded_model.score(["not terrible"] * 5000 + ["not terible"])
    assert typed == meant and fresh.sized(0) is fresh.plain


def test_a_word_that_resembles_none_takes_its_pieces_scores(graded_model):
    low, prior, high = graded_model.score(["disappointful", "", "wonderfulest"])
    assert low != prior != high


@pytest.mark.parametrize("nonsense", ["qzx", "zzzzqq", "asdfgh", "blorf", "xkcdvw", "12345", "ŋʘʘŋ", "q" + "zx" * 500])
def test_nonsense_changes_nothing_and_is_unknown(graded_model, nonsense):
    scores, known, words = graded_model.score_and_count([f"not {nonsense} good", "not good"])
    assert scores[0] == scores[1] and (known.tolist(), words.tolist()) == ([2, 2], [3, 2])


@pytest.mark.parametrize("extra", ["https://www.example.com/bad.html?id=7", "@awful_mess", "awful@example.com"])
def test_links_and_handles_change_nothing(graded_model, extra):
    assert (
        len(set(graded_model.score(["not good.", f"not good. {extra}", f"{extra} not good", f"not {extra} good"]))) == 1
    )


@pytest.mark.parametrize("word", ["a", "ab", "awful", "très", "جميل", "好", "x" * 61])
def test_pieces_follow_a_plain_version(word):
    edged = f"\1{word}\1" if len(word) > 1 and len(word.encode()) <= 60 else ""
    expected = [edged[at : at + size] for at in range(len(edged)) for size in (3, 4, 5) if at + size <= len(edged)]
    assert sorted(pieces_of([word])[0].tolist()) == sorted(hash_of(piece.encode()) << 2 for piece in expected)


def test_slips_follow_a_plain_version():
    words = ["good", "goods", "terrible", "terribly", "awful", "lawful", "disappointingly"]
    expected = {}
    for code, word in enumerate(words, 1):
        for at in range(1, len(word)):
            head, tail = word[:at], word[at + 1 :]
            slips = [head + tail[:1] + word[at] + tail[1:]]
            if len(word) > 4:
                slips += [head + tail, f"{head}?{tail}", f"{head}?{word[at:]}", f"{word}?"]
            expected = dict.fromkeys(slips, code) | expected
    expected |= dict.fromkeys(["god", "g?od", "errible", "?errible", "terrble?"], 0)
    table = slip_table(words, np.arange(1, len(words) + 1))
    keys = {slip: int(np.array(list(slip.encode())) @ _PLACE_VALUES[: len(slip)]) for slip in expected}
    assert {slip: code_in(table, key) for slip, key in keys.items()} == expected


def test_nonsense_has_no_matrix(graded_model):
    with pytest.raises(ValueError, match="does not know 'qzxqzx'"):
        graded_model.matrix("qzxqzx")


@pytest.mark.parametrize(("praise", "blame"), [("👍", "👎"), ("😍", "😡"), ("❤️", "💔"), (":-)", ":-("), ("👍🏽", "🤮")])
def test_an_unmet_emoji_takes_the_side_of_the_words_that_it_stands_for(graded_model, praise, blame):
    high, plain, low = graded_model.score([f"the {praise}", "the", f"the {blame}"])
    assert praise not in graded_model.words and high > plain + 0.3 and low < plain - 0.3


def test_emoji_follow_the_labels_and_are_unknown_where_nothing_speaks_for_them():
    def train(texts):
        return cmsm.CMSMRegressor(continue_from="none").fit(texts * 30, [1, 5] * 30).model_

    assert np.diff(train(["good", "bad"]).score(["👍", "👎"])) > 2
    assert train(["cats", "dogs"]).score_and_count(["👍 👎"])[1] == [0]
    assert np.diff(train(["good 👎", "bad 👍"]).score(["👍", "👎"])) < 0  # what it met keeps its own score


def test_each_listed_emoji_and_word_is_spelt_as_one_token():
    listed = " ".join(chain(*_SIDES.items())).split()
    assert tokenise(listed).word_keys.tolist() == [key_of(each, WORD) for each in listed]
