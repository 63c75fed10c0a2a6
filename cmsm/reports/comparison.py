"""Methods side by side on the same folds: means, spreads, paired tests, and the folds that failed."""

import pandas as pd

from cmsm.display import charts
from cmsm.display.document import Block, Chart, Notice, ReportTable, Section
from cmsm.display.tables import format_cell
from cmsm.experiments.findings import DEMO, DEMO_DATA
from cmsm.experiments.metrics import MAE, Criterion
from cmsm.reports import mistakes
from cmsm.reports.differences import difference, finding, margin_text, p_text
from cmsm.reports.evidence import SHOWN, Evidence, metric_title

_SPREAD = "Mean ± standard deviation over test folds."
_IN_THE_PAPER = ("test_mae", "test_mae_rounded", "test_pearson")
_ROUNDED = "Rounding moves each prediction to the nearest level of the labels."
_FEWER_ROWS = "A run that started from an earlier model is not judged on rows which that model had seen."
_APART = " Runs that lost rows to their starting model are ranked apart, after the others."


def spread_text(run: pd.Series, metric: str) -> str:
    text = format_cell(run[metric])
    if pd.notna(run[f"{metric}_sd"]):
        text += f" ± {format_cell(run[f'{metric}_sd'])}"
    # Pearson's r is undefined on a fold whose predictions are all equal.
    return f"{text} ({folds:.0f} folds)" if pd.notna(folds := run.get(f"{metric}_folds")) else text


def _folds_text(run: pd.Series) -> str:
    troubles = [f"{run[trouble]} {trouble}" for trouble in ("failed", "diverged") if run[trouble]]
    count = f"{run['finished']} of {run['finished'] + run['failed']}" if run["failed"] else str(run["finished"])
    return f"{count} ({', '.join(troubles)})" if troubles else count


def _stage_columns(summary: pd.DataFrame) -> list[str]:
    return list(summary.filter(regex="^iterations_(?!(.*_)?(sd|folds)$)").dropna(axis=1, how="all"))


def _iterations_text(run: pd.Series, stages: list[str]) -> str:
    counts = [f"{run[stage]:.1f}" for stage in stages if pd.notna(run[stage])]
    total = format_cell(run["iterations"], 1)
    return f"{' + '.join(counts)} = {total}" if len(counts) > 1 else total


def comparison_table(
    group: Evidence,
    name: str,
    title: str,
    order: pd.Index,
    measure: Criterion = MAE,
    beside: pd.DataFrame | None = None,
) -> ReportTable:
    """A row for each run of one comparable group, of which the first is the reference.

    `beside` has the paper's figures, and the table then keeps to the measures that the paper has.
    """
    summary, stages = group.runs.loc[order], _stage_columns(group.runs)
    gaps = {run_id: difference(group, run_id, order[0], measure) for run_id in order[1:]}
    measures = list(dict.fromkeys([f"test_{measure.name}", *(SHOWN if beside is None else _IN_THE_PAPER)]))
    scores = {metric: metric_title(metric) for metric in measures}
    rows = {}
    for run_id, run in summary.iterrows():
        gap = gaps.get(run_id)
        less = "+" * (gap.mean > 0) + format_cell(gap.mean) + margin_text(gap) if gap else "reference" * bool(gaps)
        rows[run_id] = {
            "Method": run["label"],
            **{heading: spread_text(run, metric) for metric, heading in scores.items()},
            "Iterations": _iterations_text(run, stages),
            f"{scores[measures[0]]} less reference": less,
            "p": p_text(gap.p) if gap else "",
            metric_title(measure.key): format_cell(run[measure.key]),
            "Folds": _folds_text(run),
            "Outside resources": run["outside_resources"],
        }
    shown = pd.DataFrame.from_dict(rows, orient="index")
    exact = summary[
        ["label", "method", "m", "data_name", "split", "finished", "failed", "diverged", "outside_resources"]
        + [column for metric in measures for column in (metric, f"{metric}_sd")]
        + [*dict.fromkeys([MAE.key, measure.key]), "iterations", *stages]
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
    else:
        exact["difference_in"] = measures[0]
    shown = shown.loc[:, [bool(shown[column].map(format_cell).any()) for column in shown]]
    caption = [_SPREAD, _ROUNDED * bool(summary["test_mae_rounded"].notna().any())]
    caption += [_FEWER_ROWS * bool(summary["excluded_rows"].gt(0).any())]
    caption += [_test_caption(summary.iloc[0]["folds"], measure) * bool(gaps)]
    return ReportTable(name, title, shown, " ".join(filter(None, caption)), exact)


def _test_caption(folds: int, measure: Criterion) -> str:
    by_row = "a t-test paired by test row" if measure is MAE else "a jackknife over the test rows"
    test = by_row if folds == 1 else "Nadeau and Bengio's corrected resampled t-test"
    return (
        f"The difference from the reference is on the test rows that both runs scored. Its 95% interval and p are from "
        f"{test}; p is not adjusted for many tests."
    )


def failures(group: Evidence, name: str) -> list[Block]:
    rows = []
    for run_id, run in group.runs[group.runs["failed"] > 0].iterrows():
        for cause, same in group.source(run_id, "folds").groupby("error"):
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
    curves = dict([(label, curve) for label, curve in curves.items() if len(curve)][: charts.MOST_PANELS])
    caption = "Medians over folds, for as long as half of the folds went on. A dot marks each stage's lowest point."
    return [Chart(f"{name}-curves", title, charts.learning_curves(curves), caption)] if curves else []


def compare(group: Evidence) -> Section:
    """All that can be said of one comparable group, whatever its data."""
    name, ranked, measure = group.slug, group.ranked(), group.criterion
    blocks = [comparison_table(group, name, "Comparison", ranked.index, measure), *failures(group, name)]
    scored = ranked.dropna(subset="test_mae")
    leaders = scored.drop_duplicates("method")
    if len(scored) > 1:
        caption = _SPREAD + f" The best {charts.MOST_BARS} runs on validation rows." * (len(scored) > charts.MOST_BARS)
        figure = charts.error_bars(scored.head(charts.MOST_BARS), f"test_{measure.name}")
        blocks.append(Chart(name, f"Test {measure.title}", figure, caption))
    if families := [
        (str(each), runs) for each, runs in scored.groupby("family", sort=False) if runs["m"].nunique() > 2
    ]:
        figure = charts.dimensions(dict(families[: charts.MOST_LINES]), f"test_{measure.name}")
        blocks.append(Chart(f"{name}-dimensions", "Size of the matrices", figure, _SPREAD))
    blocks += learning_curves(group, leaders, name)
    if probes := probe_scores(group, leaders[leaders["has_matrices"]].head(charts.MOST_LINES)):
        table = pd.DataFrame({label: scores["mean"] for label, scores in probes.items()})
        table = table.rename_axis("Phrase").reset_index()
        blocks.append(
            ReportTable(f"{name}-phrases", "Scores of chosen phrases", table, "Means over the folds' models.")
        )
    blocks += mistakes.describe(group, leaders, name)
    text = (
        f"Cross-validations on the same folds of the same data (digest {ranked.iloc[0]['data_digest'][:12]}): "
        f"{len(ranked)}, with {ranked['finished'].sum() + ranked['failed'].sum():,} folds. They are ranked by "
        f"validation {measure.title}, which also picks the reference and each method's run for the curves and errors."
    ) + _APART * (ranked["own_rows"].nunique() > 1)
    is_demo = ranked.iloc[0]["data_name"] == DEMO_DATA
    return Section(group.title + " (demo data)" * is_demo, text, blocks, [finding(group)], DEMO * is_demo)
