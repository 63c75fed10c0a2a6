import io

import pytest

from cmsm import ratings


def legend(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def test_a_bigram_beside_its_words(scaling):
    figure = ratings.plot_composition(scaling, "not good", "intersective", ec=True, arrows=True, top=0.6)
    axes, adjective, bigram = figure.axes[0], ratings.collapse(scaling, "good"), ratings.collapse(scaling, "not good")
    labels = [label.split("  ")[0] for label in legend(figure)]
    assert labels == ["* good", "not *", "not good", "not good, by intersective"]
    assert list(axes.lines[4].get_ydata()) == bigram["Pr"].tolist() and axes.get_ylim() == (0, 0.6)
    assert axes.lines[5].get_xdata()[0] == pytest.approx(ratings.expected_category(bigram))
    assert [(arrow.xyann[1], arrow.xy[1]) for arrow in axes.texts] == list(
        zip(adjective["Pr"], bigram["Pr"], strict=True)
    )


def test_a_model_draws_chains_and_unseen_pairs(scaling):
    labels = legend(ratings.plot_composition(scaling, "not rarely bad", "ratios"))
    assert labels == ["* bad", "rarely *", "rarely bad, by ratios", "not rarely bad, by ratios"]


def test_totals_frequencies_and_adjustments(scaling):
    assert [bar.get_height() for bar in ratings.plot_totals(scaling).axes[0].patches] == scaling.totals.tolist()
    (line,) = ratings.plot_profiles(scaling, "bad", freq=True).axes[0].lines
    assert list(line.get_ydata()) == ratings.collapse(scaling, "bad")["Freq"].tolist()
    assert sum(bar.get_height() for bar in ratings.plot_adjustments(scaling, "not").axes[0].patches) == 16


def test_no_two_lines_look_alike_and_no_legend_hides_a_bar():
    table = ratings.read_table("sample")
    lines = ratings.plot_profiles(table, ratings.ec_adjustments(table, "pretty")["Word2"]).axes[0].lines
    assert len({(line.get_color(), line.get_marker()) for line in lines}) == len(lines) > 8
    figure = ratings.plot_adjustments(table, "pretty")
    figure.draw_without_rendering()
    assert not figure.legends[0].get_window_extent().overlaps(figure.axes[0].get_window_extent())


def test_words_stay_text(bigram_frame):
    frame = bigram_frame({"_$\\x$/r $\\y$/a": [60, 9], "_$\\x$/r $$/a": [9, 60]}, [100, 100])
    for figure in (ratings.plot_composition(frame, "_$\\x$ $\\y$"), ratings.plot_adjustments(frame, "_$\\x$")):
        figure.savefig(io.BytesIO(), format="svg")
    assert len(legend(ratings.plot_composition(frame, "_$\\x$ $\\y$"))) == 3
