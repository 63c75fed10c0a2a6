import matplotlib
import numpy as np
import pandas as pd
import pytest

from cmsm.display.charts import error_bars, sweep_plot
from cmsm.display.figures import loss_curves, new_figure, plain, save_figure
from cmsm.display.heatmaps import confusion_plot


def history(train, validation, stages=("full",)):
    steps = len(train) // len(stages)
    return {
        "stage": np.repeat(stages, steps),
        "iteration": np.tile(np.arange(steps), len(stages)),
        "train_loss": train,
        "validation_loss": validation,
    }


@pytest.mark.parametrize("text", [r"$5 or \$6 $\bad{$", "_private", "100% <b>", "好 😀"])
def test_a_label_is_drawn_as_it_was_typed(text, tmp_path, recwarn):
    figure, (axes,) = new_figure(size=(2, 2))
    axes.plot([0, 1], label=plain(text))
    axes.legend()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        save_figure(figure, tmp_path / "plot.svg")
    assert text.replace("<", "&lt;").replace(">", "&gt;") + "</text>" in (tmp_path / "plot.svg").read_text("utf-8")
    assert not [warning for warning in recwarn if "Glyph" in str(warning.message)]


def test_stages_follow_each_other_and_their_best_iterations_are_marked():
    (axes,) = loss_curves(history([0.1] * 6, [0.5, 0.4, 0.45, 0.4, 0.35, 0.3], ("short", "full"))).axes
    assert [line.get_xydata().tolist() for line in axes.lines if line.get_marker() == "o"] == [[[1, 0.4]], [[4, 0.3]]]
    assert axes.get_ylim()[1] > 0.5


def test_divergence_does_not_flatten_the_curves_and_validation_may_be_absent():
    (axes,) = loss_curves(history([0.5, 0.4, 900, np.inf], [np.nan] * 4)).axes
    assert [line.get_label() for line in axes.lines] == ["training"]
    assert axes.get_ylim()[1] < 2


def cells(labels, errors, m=None):
    return pd.DataFrame(
        {"label": labels, "test_mae": errors, "test_mae_sd": 0.01, "m": m, "data": "d", "split": "rows"}
    )


def test_a_method_that_is_far_off_is_marked_and_squeezes_no_other():
    (axes,) = error_bars(cells(["a", "b", "wild"], [0.2, 0.3, 9.5])).axes
    assert [(text.get_text(), text.xy[1]) for text in axes.texts] == [("9.5 →", 2)] and axes.get_xlim()[1] < 0.4


def test_a_sweep_is_drawn_against_m_only_where_m_varies():
    (axes,) = sweep_plot(cells(["gradual m=8", "gradual m=2", "constant"], [0.2, 0.3, 0.5], [8, 2, None])).axes
    assert {line.get_label(): list(line.get_ydata()) for line in axes.lines} == {
        "gradual": [0.3, 0.2],
        "constant": [0.5, 0.5],
    }
    (axes,) = sweep_plot(cells(["worse", "better", "failed"], [0.3, 0.2, None], 8)).axes
    assert [label.get_text() for label in axes.get_yticklabels()] == ["better", "worse"]
    assert sweep_plot(cells(["failed"], [None])) is None


def test_a_confusion_plot_has_true_classes_in_its_rows():
    (axes,) = confusion_plot(np.array([[3, 1], [0, 6]]), ["no", "yes"]).axes
    assert axes.get_title() == "9 of 10 right" and axes.images[0].get_array().tolist() == [[0.75, 0.25], [0, 1]]
    assert [text.get_position() for text in axes.texts if text.get_text() == "1"] == [(1, 0)]
