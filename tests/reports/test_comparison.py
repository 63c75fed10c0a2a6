import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from cmsm.display.document import Notice
from cmsm.experiments.metrics import F1
from cmsm.experiments.significance import corrected_t_test
from cmsm.experiments.summaries import fold_means
from cmsm.reports import paper
from cmsm.reports.comparison import compare, comparison_table, failures
from cmsm.reports.differences import difference, finding
from cmsm.reports.evidence import Evidence
from cmsm.reports.gathering import COLUMNS
from cmsm.reports.mistakes import describe

USUAL = {
    **{"data_digest": "abc", "data_name": "scl-opp", "split": "rows", "folds": 4, "split_seed": 0},
    **{"method": "gradual", "m": 200, "outside_resources": "", "grid": "table5", "has_matrices": True},
    "own_rows": "",
}


def folds(errors, validation=0.3):
    places = np.arange(len(errors))
    return pd.DataFrame(
        {
            **{"repeat": places // 4, "fold": places % 4, "test_mae": errors, "validation_mae": validation},
            "test_digest": "same rows",
            "error": ["out of memory" if np.isnan(error) else None for error in errors],
        }
    )


def logged(tables):
    """What a cross-validation with these folds would log."""
    every = tables.get("folds", folds([]))
    finished = every[every["error"].isna()]
    counts = {"finished": len(finished), "failed": len(every) - len(finished), "diverged": 0}
    return fold_means(finished.filter(regex="_(mae|f1)$")) | counts


def evidence(**runs):
    """Each run is (its departures from USUAL, its tables)."""
    rows = [{**USUAL, "label": name, **logged(tables), **changes} for name, (changes, tables) in runs.items()]
    frame = pd.DataFrame(rows, list(runs))
    frame = frame.reindex(columns=frame.columns.union(COLUMNS, sort=False))
    return Evidence(frame, lambda run_id, table: runs[run_id][1].get(table, pd.DataFrame()))


def test_runs_on_other_data_or_folds_are_never_grouped():
    others = {"data_digest": "xyz", "split": "phrases", "folds": 5, "split_seed": 1}
    runs = evidence(a=({}, {}), b=({"m": 3}, {}), **{name: ({name: value}, {}) for name, value in others.items()})
    groups = list(runs.comparable())
    assert [list(group.runs.index) for group in groups] == [["a", "b"], *([name] for name in others)]
    assert len({group.slug for group in groups}) == len(groups)


def test_only_folds_that_both_runs_finished_are_paired():
    group = evidence(
        a=({}, {"folds": folds([0.4, 0.5, 0.6, 0.7, 9, 9, 9, 9])}), b=({}, {"folds": folds([0.3, np.nan, 0.4, 0.4])})
    )
    gap, expected = difference(group, "a", "b"), corrected_t_test(np.array([0.1, 0.2, 0.3]), 1 / 2)
    assert (gap.pairs, gap.mean, gap.p) == pytest.approx((3, 0.2, expected.p))


@pytest.mark.parametrize("sign", [{"excluded_rows": 1}, {"test_digest": "fewer rows"}])
def test_a_run_that_lacks_test_rows_is_compared_on_those_in_common(sign):
    rows = pd.DataFrame({"repeat": 0, "fold": np.arange(8) // 2, "row": range(8), "label": 0.0})
    whole = {"folds": folds([4.7] * 4), "predictions": rows.assign(predicted=[0.4, 9.0] * 4)}
    fewer = {"folds": folds([0.3] * 4).assign(**sign), "predictions": rows[::2].assign(predicted=0.3)}
    gap = difference(evidence(a=({}, whole), b=({}, fewer)), "a", "b")
    assert (gap.pairs, gap.mean) == pytest.approx((4, 0.1))


def test_data_with_only_two_periods_can_be_compared():
    group = evidence(a=({"folds": 2}, {"folds": folds([0.4, 0.6])}), b=({"folds": 2}, {"folds": folds([0.3, 0.3])}))
    assert difference(group, "a", "b").p == pytest.approx(corrected_t_test(np.array([0.1, 0.3]), 1).p)


def test_the_finding_names_the_best_and_tests_its_lead_over_the_next_run_and_the_next_method():
    group = evidence(
        rival=({"method": "constant"}, {"folds": folds([0.8, 0.81, 0.79, 0.82], 0.8)}),
        best=({"outside_resources": "lexicon"}, {"folds": folds([0.3, 0.3, 0.3, 0.3], 0.2)}),
        close=({}, {"folds": folds([0.2, 0.4, 0.2, 0.3], 0.3)}),
    )
    assert finding(group) == (
        "best (which uses lexicon) is the best of 3 by validation MAE, with a test MAE of 0.300. "
        "On test rows it trails close by 0.025 ± 0.264, which is not significant (p = 0.783). "
        "On test rows it leads rival by 0.505 ± 0.036, which is significant (p < 0.001)."
    )


def test_a_lead_too_small_to_show_is_not_written_as_zero():
    group = evidence(best=({}, {"folds": folds([0.3] * 4, 0.2)}), close=({}, {"folds": folds([0.3, 0.3, 0.3, 0.3004])}))
    assert "leads close by less than 0.001, which is not significant" in finding(group)


def test_classes_are_ranked_and_tested_by_macro_f1_which_the_majority_cannot_win():
    generator = np.random.default_rng(0)
    labels = (generator.random(400) < 0.1).astype(float)
    guesses = {"majority": np.zeros(400), "learner": np.where(generator.random(400) < 0.15, 1 - labels, labels)}

    def run(predicted):
        rows = pd.DataFrame({"repeat": 0, "fold": 0, "row": range(400), "text": "a", "length": 1, "label": labels})
        rows = rows.assign(predicted=predicted, label_class=labels.astype(str), predicted_class=predicted.astype(str))
        mae, f1 = np.abs(labels - predicted).mean(), f1_score(labels, predicted, average="macro")
        return {"folds": folds([mae], mae).assign(test_f1=f1, validation_f1=f1), "predictions": rows}

    group = evidence(
        **{name: ({"split": "own", "folds": 1, "family": name}, run(each)) for name, each in guesses.items()}
    )
    gap, scores = difference(group, "learner", "majority", F1), group.runs
    assert scores["test_mae"].idxmin() == "majority"
    assert gap.mean == pytest.approx(scores["test_f1"].diff().iloc[-1]) and 0.03 < gap.margin < 0.12
    section = compare(group)
    assert section.findings[0].startswith("learner is the best of 2 by validation macro-F1")
    assert {"Macro-F1", "Macro-F1 less reference"} <= set(section.blocks[0].frame)


def test_the_plot_against_m_is_of_the_measure_that_ranks():
    tables = {"folds": folds([0.3] * 4).assign(test_f1=0.6, validation_f1=0.6), "predictions": predictions(0.1)}
    blocks = compare(evidence(**{f"m={m}": ({"m": m, "family": "one"}, tables) for m in (2, 4, 8)})).blocks
    ((axes, _),) = (block.figure.axes for block in blocks if block.name.endswith("-dimensions"))
    assert "macro-F1" in axes.get_ylabel() and list(axes.lines[0].get_ydata()) == [0.6] * 3


def test_failed_folds_are_shown_and_their_run_is_no_reference():
    group = evidence(
        broken=({}, {"folds": folds([0.1, np.nan, 0.3, np.nan], validation=0.1)}),
        dead=({}, {"folds": folds([np.nan] * 4).drop(columns=["test_mae", "validation_mae"])}),
        whole=({}, {"folds": folds([0.4] * 4)}),
    )
    order = group.ranked().index
    table = comparison_table(group, "t", "T", order).frame
    assert table["Folds"].to_dict() == {"whole": "4", "broken": "2 of 4 (2 failed)", "dead": "0 of 4 (4 failed)"}
    assert table["MAE"].tolist() == ["0.400 ± 0.000", "0.200 ± 0.141", ""]
    notice, listed = failures(group, "t")
    assert "6 of the folds failed" in notice.text
    assert listed.frame.iloc[0].tolist() == ["broken", 2, "0/1, 0/3", "out of memory"]


def test_validation_rows_rank_the_runs_not_test_rows():
    group = evidence(lucky=({}, {"folds": folds([0.1] * 4, 0.5)}), sound=({}, {"folds": folds([0.4] * 4, 0.2)}))
    assert list(group.ranked().index) == ["sound", "lucky"]


def predictions(predicted):
    rows = {"row": range(4), "text": ["a", "b", "c d", "e f"], "length": [1, 1, 2, 2], "pos": ["A", "N", "A+N", "A+N"]}
    return pd.DataFrame({**rows, "repeat": 0, "fold": 0, "label": 0.0, "predicted": predicted})


def test_a_single_split_is_paired_by_row():
    group = evidence(
        a=({"split": "own", "folds": 1}, {"predictions": predictions([0.2, -0.3, 0.4, 0.7])}),
        b=({"split": "own", "folds": 1}, {"predictions": predictions([0.1, 0.1, 0.1, -0.1])}),
    )
    assert difference(group, "a", "b").p == pytest.approx(corrected_t_test(np.array([0.1, 0.2, 0.3, 0.6]), 0).p)


def test_errors_by_length_and_pattern_and_the_worst_phrases():
    group = evidence(a=({}, {"predictions": predictions([0.1, -0.3, 0.5, -1.0])}))
    lengths, patterns, worst = (table.frame for table in describe(group, group.runs, "t"))
    assert lengths.to_numpy().tolist() == [["1", 2, 0.2], ["2", 2, 0.75]]
    assert patterns.iloc[0].tolist() == ["A+N", 2, 0.75]
    assert worst["Phrase"].tolist() == ["e f", "c d", "b", "a"]


@pytest.mark.parametrize(("classes", "shown"), [(("no", "yes"), ["no", "yes"]), (("0", "1"), [0, 0.9])])
def test_the_worst_phrases_are_in_the_users_own_labels(classes, shown):
    rows = predictions([0.1, 0.2, 0.3, 0.9]).assign(label_class=classes[0], predicted_class=classes[1])
    group = evidence(a=({}, {"predictions": rows}))
    assert describe(group, group.runs, "t")[-1].frame.iloc[0].tolist() == ["e f", *shown, 0.9]


@pytest.mark.parametrize(("data", "marked"), [("scl-opp", ["0.249", ""]), ("mine", None)])
def test_the_papers_figures_stand_only_beside_its_own_data_and_sizes(data, marked):
    tables = {"folds": folds([0.4, 0.5, 0.4, 0.5])}
    (table,) = paper.table5(evidence(a=({"data_name": data}, tables), b=({"data_name": data, "m": 7}, tables)))
    assert table.frame["MAE"].tolist() == ["0.450 ± 0.058"] * 2
    assert table.frame.to_dict("list").get("Paper's MAE") == marked


def test_a_table_without_runs_names_the_command_that_makes_them():
    assert paper.table6(evidence(a=({}, {}))) == [Notice("There are no runs for Table 6.", "cmsm sweep paper")]
