"""Methods side by side on the same folds: means, spreads, paired tests, and the folds that failed."""

import numpy as np
import pandas as pd

from cmsm.display import charts
from cmsm.display.document import Block, Chart, Notice, ReportTable, Section
from cmsm.display.tables import format_cell
from cmsm.experiments.significance import Difference, corrected_t_test
from cmsm.reports import mistakes
from cmsm.reports.evidence import Evidence

MOST_CURVES = 6
MOST_BARS = 40
MOST_LINES = 8
_SPREAD = "Mean ± standard deviation over test folds."
_ROUNDED = "Rounded MAE first moves each prediction to the nearest level of the labels."


def difference(group: Evidence, run_id: str, reference: str) -> Difference:
    """A run's test MAE less the reference's, on the folds that both finished."""
    run = group.runs.loc[run_id]
    if run["split"] == "own":
        # Every repeat meets the same test rows, so the rows are what is paired.
        ours, theirs = (mistakes.errors_by_row(group, each) for each in (run_id, reference))
        return corrected_t_test((ours - theirs).dropna().to_numpy(), 0)
    ours, theirs = (_errors_by_fold(group, each) for each in (run_id, reference))
    # One fold tests and one stops. Rows that always train would shrink this ratio, yet add no test rows.
    return corrected_t_test(
        np.array([ours[fold] - theirs[fold] for fold in ours if fold in theirs]), 1 / (run["folds"] - 2)
    )


def _errors_by_fold(group: Evidence, run_id: str) -> dict[tuple[int, int, str], float]:
    """The digest keeps apart folds that lost rows, as those of a continued model do."""
    folds = group.finished_folds(run_id).reindex(columns=["repeat", "fold", "test_digest", "test_mae"])
    return {(repeat, fold, digest): mae for repeat, fold, digest, mae in folds.itertuples(index=False)}


def spread_text(run: pd.Series, metric: str) -> str:
    text = format_cell(run[metric])
    if pd.notna(run[f"{metric}_sd"]):
        text += f" ± {format_cell(run[f'{metric}_sd'])}"
    # Pearson's r is undefined on a fold whose predictions are all equal.
    return f"{text} ({run[f'{metric}_n']} folds)" if 0 < run[f"{metric}_n"] < run["finished"] else text


def _folds_text(run: pd.Series) -> str:
    troubles = [f"{run[trouble]} {trouble}" for trouble in ("failed", "diverged") if run[trouble]]
    count = f"{run['finished']} of {run['finished'] + run['failed']}" if run["failed"] else str(run["finished"])
    return f"{count} ({', '.join(troubles)})" if troubles else count


def _stage_columns(summary: pd.DataFrame) -> list[str]:
    return [name for name in summary if name.startswith("iterations_") and f"{name}_n" in summary]


def _iterations_text(run: pd.Series, stages: list[str]) -> str:
    counts = [f"{run[stage]:.1f}" for stage in stages if pd.notna(run[stage])]
    total = format_cell(run["iterations"], 1)
    return f"{' + '.join(counts)} = {total}" if len(counts) > 1 else total


def _difference_text(gap: Difference) -> str:
    if not gap.pairs:
        return ""
    return ("+" if gap.mean > 0 else "") + format_cell(gap.mean) + (f" ± {format_cell(gap.margin)}" * (gap.pairs > 1))


def comparison_table(
    group: Evidence, name: str, title: str, reference: str, order: pd.Index, beside: pd.DataFrame | None = None
) -> ReportTable:
    """A row for each run of one comparable group. `beside` has further columns, such as a paper's figures."""
    summary, stages = group.summary.loc[order], _stage_columns(group.summary)
    gaps = {run_id: difference(group, run_id, reference) for run_id in order if run_id != reference}
    rows = {}
    for run_id, run in summary.iterrows():
        gap = gaps.get(run_id)
        rows[run_id] = {
            "Method": run["label"],
            "MAE": spread_text(run, "test_mae"),
            "Rounded MAE": spread_text(run, "test_mae_rounded"),
            "Pearson r": spread_text(run, "test_pearson"),
            "Iterations": _iterations_text(run, stages),
            "MAE less reference": _difference_text(gap) if gap else "reference" * bool(gaps),
            "p": "" if gap is None else "< 0.001" if gap.p < 0.001 else format_cell(gap.p),
            "Validation MAE": format_cell(run["validation_mae"]),
            "Folds": _folds_text(run),
            "Outside resources": run["outside_resources"],
        }
    shown = pd.DataFrame.from_dict(rows, orient="index")
    measures = ["test_mae", "test_mae_rounded", "test_pearson"]
    exact = summary[
        ["label", "method", "m", "data_name", "split", "finished", "failed", "diverged", "outside_resources"]
        + [column for metric in measures for column in (metric, f"{metric}_sd")]
        + ["validation_mae", "iterations", *stages]
    ].assign(
        **{
            column: pd.Series({run_id: getattr(gap, part) for run_id, gap in gaps.items()}, dtype=float)
            for column, part in {"difference": "mean", "margin": "margin", "p": "p", "pairs": "pairs"}.items()
        },
        run_id=order,
    )
    if beside is not None:
        shown = pd.concat([shown.iloc[:, :5], beside.loc[order], shown.iloc[:, 5:]], axis=1)
        exact = exact.join(beside)
    shown = shown.loc[:, [bool(shown[column].map(format_cell).any()) for column in shown]]
    caption = [_SPREAD, _ROUNDED * ("Rounded MAE" in shown), _test_caption(summary.iloc[0]["split"]) * bool(gaps)]
    return ReportTable(name, title, shown, " ".join(filter(None, caption)), exact)


def _test_caption(split: str) -> str:
    test = (
        "a t-test paired by test row"
        if split == "own"
        else "Nadeau and Bengio's corrected resampled t-test, on the folds that both runs finished"
    )
    return (
        f"The difference from the reference has its 95% interval and p from {test}; p is not adjusted for many tests."
    )


def failures(group: Evidence, name: str) -> list[Block]:
    rows = []
    for run_id, run in group.summary[group.summary["failed"] > 0].iterrows():
        folds = group.source(run_id, "folds").drop(index=group.finished_folds(run_id).index)
        for cause, same in folds.groupby(folds["error"].fillna("").replace("", "The test MAE is not finite.")):
            places = ", ".join(f"{repeat}/{fold}" for repeat, fold in zip(same["repeat"], same["fold"], strict=True))
            rows.append({"Method": run["label"], "Failed": len(same), "Repeat/fold": places, "Cause": cause})
    if not rows:
        return []
    lost = sum(row["Failed"] for row in rows)
    return [
        Notice(f"{group.title}: {lost} of the folds failed. The means of those runs cover only their other folds."),
        ReportTable(f"{name}-failed", "Failed folds", pd.DataFrame(rows)),
    ]


def probe_scores(group: Evidence, runs: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """For each run that scored given phrases, by label: their mean and deviation over its folds' models."""
    tables = {run["label"]: group.source(run_id, "probes") for run_id, run in runs.iterrows()}
    return {
        label: probes.groupby("text", sort=False)["score"].agg(["mean", "std"])
        for label, probes in tables.items()
        if len(probes)
    }


def learning_curves(group: Evidence, runs: pd.DataFrame, name: str, title: str = "Learning curves") -> list[Block]:
    curves = {run["label"]: group.source(run_id, "curves") for run_id, run in runs.iterrows()}
    curves = dict([(label, curve) for label, curve in curves.items() if len(curve)][:MOST_CURVES])
    caption = "Medians over folds, for as long as half of the folds went on. A dot marks each stage's lowest point."
    return [Chart(f"{name}-curves", title, charts.learning_curves(curves), caption)] if curves else []


def compare(group: Evidence) -> Section:
    """All that can be said of one comparable group, whatever its data."""
    name, ranked = group.slug, group.ranked()
    blocks = [comparison_table(group, name, "Comparison", ranked.index[0], ranked.index), *failures(group, name)]
    scored, leaders = ranked[ranked["finished"] > 0], group.best_of_each_method(len(ranked))
    if len(scored) > 1:
        caption = _SPREAD + f" The best {MOST_BARS} runs by validation MAE." * (len(scored) > MOST_BARS)
        blocks.append(Chart(name, "Test error", charts.error_bars(scored.head(MOST_BARS)), caption))
    families = [runs for _, runs in scored.groupby("family", sort=False) if runs["m"].nunique() > 2][:MOST_LINES]
    if families:
        figure = charts.dimensions({runs.iloc[0]["family"]: runs for runs in families})
        blocks.append(Chart(f"{name}-dimensions", "Size of the matrices", figure, _SPREAD))
    blocks += learning_curves(group, leaders, name)
    if probes := probe_scores(group, leaders[leaders["has_matrices"]].head(MOST_LINES)):
        table = pd.DataFrame({label: scores["mean"] for label, scores in probes.items()})
        table = table.rename_axis("Phrase").reset_index()
        blocks.append(
            ReportTable(f"{name}-phrases", "Scores of chosen phrases", table, "Means over the folds' models.")
        )
    blocks += mistakes.describe(group, leaders, name)
    text = (
        f"Cross-validations on the same folds of the same data (digest {ranked.iloc[0]['data_digest'][:12]}): "
        f"{len(ranked)}, with {ranked['finished'].sum() + ranked['failed'].sum():,} folds. They are ranked by "
        "validation MAE, which also picks the reference and each method's run for the curves and errors."
    )
    return Section(group.title, text, blocks)
