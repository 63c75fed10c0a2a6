"""The figures printed in Christopher Potts' lecture "Sentiment and semantic composition"."""

from pathlib import Path

import numpy as np
import pytest

from cmsm import CmsmError, ratings

TOTALS = [25395214, 11755132, 13995838, 14963866, 20390515, 27420036, 40192077, 48723444, 40277743, 73948447]
VERY_BEST_A = np.array([22, 10, 11, 11, 19, 44, 87, 134, 167, 342])
VERY_BEST = np.array([97, 48, 65, 69, 112, 190, 414, 662, 822, 2008])
VERY_A = np.array([28379, 15310, 20293, 23060, 31801, 45374, 75510, 98178, 77862, 127933])
AMAZING = np.array([1158, 468, 734, 744, 1128, 1915, 3553, 6479, 7994, 23589])
PRINTED_PR = {
    "very/r best/a": "04451630 04371402 04038705 03777437 04788216 08245803 11123132 14132374 21305888 23765412",
    "very/r best": "03780675 04041692 04596888 04564096 05436749 06858593 10195519 13448364 20200222 26877204",
    "very/r a": "06905723 08048438 08960068 09523124 09637769 10225934 11609886 12452029 11946051 10690979",
    "amazing/a": "04336273 03785979 04987203 04728126 05260667 06641415 08406489 12645322 18873781 30334746",
}
# For each adjective after "about": BigramEC, B1 to B10, ArgumentEC, A1 to A10.
ABOUT = """
bad -0.08451206 .34973878 0 0 0 0 .10797082 .22098114 .06076261 .22051114 .04003551
-1.7473124 .23192727 .17646539 .14067880 .11415540 .09778160 .07773984 .05537165 .03957109 .03343531 .03287364
big -0.25807297 .24525559 .07569117 0 .05946055 .08727192 .12979702 .13282614 .07304572 .08836242 .10828946
-0.1378916 .09608838 .10263114 .10698114 .10981386 .10520268 .10940290 .10078790 .09548835 .08733057 .08627308
different 0.25645245 .11588358 .16093879 .09011521 .02809519 .05154512 .04599694 .09937082 .11648541 .14091083 .15065812
0.7925735 .06265967 .06635101 .07147188 .08086372 .08848067 .10295605 .12084785 .13491833 .14058823 .13086260
enough -1.14190434 .06129747 .19863609 .11122323 .15604213 .22902742 .02838549 .11619173 .07987235 .01932410 0
-0.4101139 .09909160 .10491410 .11348335 .12606232 .12717739 .12065487 .09754466 .07370361 .06967177 .06769633
good -0.22050796 .12391260 .13384737 .08647590 .09705802 .10684109 .09269264 .06624853 .07948881 .08413698 .12929807
-0.0333225 .08795664 .09388235 .09935886 .10677708 .11172191 .11513720 .11482930 .10185136 .08713044 .08135486
great 0.57533210 .05244627 0 .19032577 .26702009 0 0 .09941394 .02733559 .16533750 .19812082
1.1029807 .05216052 .05749075 .06556529 .07425254 .08586029 .09679526 .11185751 .13135473 .14841190 .17625122
"""
ROWS = np.reshape(ABOUT.split(), (6, 23))


@pytest.fixture
def bigrams(bigram_frame):
    """Rows that add up to the lecture's collapsed frames, in a file of its first format."""
    counts = {"very/r best/a": VERY_BEST_A, "very/r best/r": VERY_BEST - VERY_BEST_A}
    counts |= {"very/r good/a": VERY_A - VERY_BEST_A - AMAZING // 9, "very/r amazing/a": AMAZING // 9}
    counts |= {"is/v amazing/a": AMAZING - AMAZING // 9, "amazing/a film/n": VERY_BEST}
    bigram_frame(counts, TOTALS).to_csv("imdb-bigrams.csv", index=False)
    return ratings.read_table("imdb-bigrams.csv")


@pytest.fixture
def profiles():
    """A file of its second format, with the quotes and row names that R writes."""
    names = ["", "Word1", "Tag1", "Word2", "Tag2", "BigramEC", *(f"B{rating}" for rating in range(1, 11))]
    names += ["ArgumentEC", *(f"A{rating}" for rating in range(1, 11))]
    lines = [f'"{at}","about","r","{word}","a",{",".join(numbers)}' for at, (word, *numbers) in enumerate(ROWS, 1)]
    Path("advadj-ecs-probs.csv").write_text("\n".join([",".join(f'"{name}"' for name in names), *lines]))
    return ratings.read_table("advadj-ecs-probs.csv")


@pytest.mark.parametrize(
    ("label", "query"),
    [
        ("very/r best/a", {"word1": "very", "tag1": "r", "word2": "best", "tag2": "a"}),
        ("very/r best", {"word1": "very", "tag1": "r", "word2": "best"}),
        ("very/r a", {"word1": "very", "tag1": "r", "tag2": "a"}),
        ("amazing/a", {"word2": "amazing", "tag2": "a"}),
    ],
)
def test_collapsed_frames(bigrams, label, query):
    frame = ratings.collapse(bigrams, **query)
    assert list(frame) == ["Phrase", "Category", "Count", "Total", "Freq", "Pr"]
    assert set(frame["Phrase"]) == {label}
    assert frame["Category"].tolist() == [-4.5, -3.5, -2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 3.5, 4.5]
    assert frame["Pr"].tolist() == pytest.approx([int(digits) / 1e8 for digits in PRINTED_PR[label].split()], abs=6e-9)


def test_relative_frequency(bigrams):
    assert ratings.collapse(bigrams, "very/r best/a")["Freq"][0] == pytest.approx(8.663050e-07, rel=1e-6)


def test_expected_categories_come_from_the_a_and_b_columns(profiles):
    found = ratings.ec_adjustments(profiles, "about")
    bigram, argument = ROWS[:, 1].astype(float), ROWS[:, 12].astype(float)
    assert found["BigramEC"].to_numpy() == pytest.approx(bigram, abs=2e-7)
    assert found["ArgumentEC"].to_numpy() == pytest.approx(argument, abs=2e-7)
    assert found["Adjustment"].to_numpy() == pytest.approx(argument - bigram, abs=4e-7)


def test_differences_adds_the_mean_difference(profiles):
    bigram, argument = ROWS[:, 2:12].astype(float), ROWS[:, 13:].astype(float)
    expected = 0.99 * (argument[4] + (bigram - argument).mean(axis=0)) + 0.001
    predicted = ratings.fit_model(profiles, "differences").predict("about good")
    assert predicted["Pr"].to_numpy() == pytest.approx(expected, abs=1e-7)


def test_the_second_format_serves_differences_and_ratios(profiles):
    result = ratings.assess(profiles)
    assert set(result.kl) == {"differences", "ratios"} and result.floor is None
    assert "not of their adjectives' profiles" in result.protocol
    assert result.summary["kl_low"].isna().all()  # one adverb gives the bootstrap nothing to vary
    assert len(ratings.plot_composition(profiles, "about bad", "ratios").axes[0].lines) == 3


@pytest.mark.parametrize(
    "ask",
    [
        lambda table: ratings.collapse(table, "about bad"),
        lambda table: ratings.fit_model(table, "intersective"),
        lambda table: ratings.assess(table, models="ratios,matrix"),
        lambda table: ratings.assess(table, min_count=50),
        lambda table: ratings.plot_profiles(table, "bad"),
        lambda table: ratings.plot_composition(table, "about bad"),
        lambda table: ratings.plot_totals(table),
        lambda table: ratings.tag_table(table),
    ],
)
def test_the_second_format_refuses_the_rest(profiles, ask):
    with pytest.raises(CmsmError, match="no counts or adverb profiles"):
        ask(profiles)
