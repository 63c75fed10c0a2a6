import matplotlib
import numpy as np
import pytest

from cmsm.display.figures import loss_curves, new_figure, plain, save_figure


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
