import tracemalloc
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cmsm import CmsmError, ratings
from cmsm.ratings import counting
from cmsm.ratings.tagging import reduce_tag
from cmsm.text.tokens import tokenise


def counts_of(table):
    rows = table.to_frame().itertuples(index=False)
    return {(f"{w1}/{t1} {w2}/{t2}", rating): count for w1, t1, w2, t2, rating, count, _ in rows if count}


def count(texts, stars, **chosen):
    return ratings.count_bigrams(pd.DataFrame({"text": texts, "rating": stars}), **chosen)


def phrases_in(text):
    return {phrase for phrase, _ in counts_of(count([text, "nice room"], [1, 2]))} - {"nice/a room/n"}


def slow_counts(texts, stars):
    from textblob.en.taggers import PatternTagger

    found = Counter()
    for text, rating in zip(texts, stars, strict=True):
        words = tokenise([counting.mark_breaks(text)]).lists()[0] or ["."]
        for (first, tag1), (second, tag2) in pairwise(PatternTagger().tag(" ".join(words), tokenize=False)):
            if (tag1 := reduce_tag(first, tag1)) and (tag2 := reduce_tag(second, tag2)):
                found[f"{first}/{tag1} {second}/{tag2}", rating] += 1
    return found


def test_the_sample_is_counted_as_pattern_tagger_would():
    reviews = pd.read_csv(counting.SAMPLE_REVIEWS)
    assert counts_of(ratings.count_bigrams("sample")) == slow_counts(reviews["text"], reviews["rating"])


PIECES = st.sampled_from(["very ", "isn't ", "Good", " bad ", "room", ". ", "\n", "é", "zorbly ", "3", "'s ", "/", " "])


@settings(max_examples=25)
@given(st.lists(st.tuples(st.lists(PIECES, max_size=9).map("".join), st.integers(-1, 2)), max_size=6))
def test_any_texts_are_counted_as_pattern_tagger_would(reviews):
    texts, stars = zip(*reviews, ("nice room", 1), strict=True)
    assert counts_of(count(texts, stars)) == slow_counts(texts, stars)


@pytest.mark.parametrize("text", ["It is not good", "It isn't good", "It ISN’T GOOD", "it is n't good", "it isnt good"])
def test_negation_is_an_adverb(text):
    assert phrases_in(text) == {"is/v not/r", "not/r good/a"}


@pytest.mark.parametrize(
    "gap", [". ", ".", "! ", "?", "... ", ", ", "\n", "\r\n", "\x85", "<br /><br />", " - ", " • ", " * ", " the "]
)
def test_no_bigram_spans_a_break(gap):
    assert phrases_in(f"really{gap}good") == set()


@pytest.mark.parametrize("address", ["https://example.com/a", "me@example.com", "@someone"])
def test_an_address_is_no_noun(address):
    assert phrases_in(f"really {address} good") == set()


@pytest.mark.parametrize("text", ['very "good"', "*very* good", "very <b>good</b>"])
def test_marks_of_emphasis_are_no_break(text):
    assert phrases_in(text) == {"very/r good/a"}


def test_no_bigram_spans_two_reviews():
    assert counts_of(count(["very", "", "good food", ""], [1, 1, 1, 1])) == {("good/a food/n", 1): 1}


def test_only_categories_with_bigrams_exist_and_the_scale_is_centred():
    table = count(["very bad", "very good", "very good food", "!"], [1, 7, 10, 5])
    frame = ratings.collapse(table, "very good")
    assert frame[["Category", "Count", "Total"]].to_numpy().tolist() == [[-4.5, 0, 1], [1.5, 1, 1], [4.5, 1, 2]]
    assert frame["Pr"].tolist() == pytest.approx([0, 2 / 3, 1 / 3])


def test_rare_bigrams_can_be_left_out_but_stay_in_the_totals():
    table = count(["very good food", "very good"], [1, 2], min_count=2)
    assert len(table) == 1 and table.totals.tolist() == [2, 1]


def test_a_fine_scale_needs_a_step():
    texts, stars = ["very good"] * 200, [number / 200 for number in range(200)]
    with pytest.raises(CmsmError, match="--step"):
        count(texts, stars)
    table = count(texts, stars, step=0.1)
    assert table.categories.tolist() == [tenth / 10 for tenth in range(11)]
    assert table.totals.tolist() == [10, *[20] * 9, 10]


def test_threads_and_merges_change_nothing(monkeypatch):
    reviews = pd.read_csv(counting.SAMPLE_REVIEWS).iloc[::-1]
    expected = ratings.count_bigrams(reviews, jobs=1).to_frame()
    monkeypatch.setattr(counting, "_ROWS_PER_CHUNK", 40)
    monkeypatch.setattr(counting, "_LEAST_MERGE", 1)
    pd.testing.assert_frame_equal(ratings.count_bigrams(reviews, jobs=3).to_frame(), expected)


@pytest.mark.ci
def test_memory_does_not_follow_the_number_of_reviews(monkeypatch):
    monkeypatch.setattr(counting, "_LEAST_MERGE", 10_000)
    header, _, body = counting.SAMPLE_REVIEWS.read_text().partition("\n")
    peaks = []
    for copies in (10, 400, 2400):  # the first compiles, and the second fills the reader's blocks
        Path("reviews.csv").write_text(f"{header}\n{body * copies}")
        tracemalloc.start()
        ratings.count_bigrams("reviews.csv", jobs=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.3 * peaks[1]


def test_a_spreadsheets_file_with_other_columns():
    Path("mine.csv").write_text("Label;Review;Stars\n0;très bad food;1,5\n\n1;very good;4\n", encoding="cp1252")
    found = counts_of(ratings.count_bigrams("mine.csv", encoding="cp1252"))
    assert found["bad/a food/n", 1.5] == found["very/r good/a", 4] == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,rating\nvery good,5\nnice room,4\nvery bad,\n", "line 4: column 'rating' is empty"),
        ("text,rating\nvery good,5\nnice room,4\nvery bad,five\n", "line 4.*'five'"),
        ("text,rating\nvery good,pos\nnice room,pos\nvery bad,neg\n", "line 2.*'pos'.*Choose a column of numbers"),
        ("text,rating\nthe,5\n", "no review with two"),
        ("text\nvery good\n", "--rating-column"),
    ],
)
def test_bad_reviews(content, message):
    Path("mine.csv").write_text(content)
    with pytest.raises(CmsmError, match=message):
        ratings.count_bigrams("mine.csv")


def test_an_odd_rating_does_not_move_the_scale():
    rows = "".join(f"very good,{stars}\n" for stars in [1, 2, 3, 4, 5] * 4)
    Path("mine.csv").write_text(f"text,rating\n{rows}very good,999\n")
    with pytest.raises(CmsmError, match=r"line 22: column 'rating' holds 999.*--odd-labels drop"):
        ratings.count_bigrams("mine.csv")
    table = ratings.count_bigrams("mine.csv", odd_labels="drop")
    assert ratings.collapse(table, "very good")["Category"].tolist() == [-2, -1, 0, 1, 2]
    assert len(ratings.collapse(ratings.count_bigrams("mine.csv", odd_labels="keep"), "very good")) == 6
