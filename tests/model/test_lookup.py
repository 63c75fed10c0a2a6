import numpy as np
import pytest

from cmsm.model.code_table import code_in
from cmsm.model.lookup import _PLACE_VALUES, slip_table
from cmsm.model.pieces import pieces_of
from cmsm.text.keys import hash_of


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
