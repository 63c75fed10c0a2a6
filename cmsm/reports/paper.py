"""The tables and figure of Asaadi & Rudolph (2017), from the grids of the experiments in SWEEPS."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd

from cmsm.display import charts
from cmsm.display.document import Block, Chart, Notice, ReportTable, Section
from cmsm.display.tables import format_cell
from cmsm.experiments.metrics import MAE
from cmsm.reports.comparison import comparison_table, failures, learning_curves, probe_scores
from cmsm.reports.differences import finding
from cmsm.reports.evidence import Evidence, metric_title
from cmsm.reports.published import CITATION, OLOGREG_AS_PRINTED, PHRASE_SCORES, RESULTS, SVR_PEARSON, Published

COMMAND = "cmsm sweep paper"
RIVALS_COMMAND = "cmsm sweep rivals"
SWEEPS = ("paper", "rivals", "readings")
_WITHOUT_ITERATIONS = ("table2", "rivals")


def _published(runs: pd.DataFrame) -> pd.DataFrame:
    found = [RESULTS.get(key, Published()) for key in zip(runs["data_name"], runs["method"], runs["m"], strict=True)]
    return pd.DataFrame(
        {
            "Paper's MAE": pd.array([figures.mae for figures in found], float),
            "Paper's r": pd.array([figures.pearson for figures in found], float),
            "Paper's iterations": [figures.iterations for figures in found],
        },
        index=runs.index,
    )


def _beside_paper(group: Evidence, name: str, title: str, remark: str = "", **columns: pd.Series) -> list[Block]:
    """The grid's first run is the reference."""
    stem, order = f"{name}-{group.slug}", group.runs.index
    beside = pd.DataFrame(columns, index=order).join(_published(group.runs))
    table = comparison_table(group, stem, f"{title} ({group.title})", order, beside=beside)
    unwanted = ["Validation MAE", *(["Iterations", "Paper's iterations"] if name in _WITHOUT_ITERATIONS else [])]
    frame = table.frame.drop(columns=unwanted, errors="ignore")
    frame = frame.rename(columns={metric_title("test_mae_rounded"): "Rounded MAE"})
    if "Paper's MAE" in frame:
        frame["Paper's MAE"] = [format_cell(mae, 4).removesuffix("0") for mae in frame["Paper's MAE"]]
    return [replace(table, frame=frame, caption=f"{table.caption} {remark}".strip()), *failures(group, stem)]


def _missing_rivals(group: Evidence, title: str) -> list[Block]:
    if (group.runs["method"] == "svr").any():
        return []
    return [Notice(f"{title} ({group.title}) lacks the rivals that need an extra.", RIVALS_COMMAND)]


def _table2(group: Evidence) -> list[Block]:
    remark = (
        f"Every method is scored on -1..1. The paper prints {OLOGREG_AS_PRINTED} for Yessenalina and Cardie's model, "
        "which is worse than a constant on that scale, so we take it to be on their labels 0..4 and halve it. "
        "ologreg is our reconstruction of that model."
    )
    on_their_scale = {"Rounded MAE on 0..4": 2 * group.runs["test_mae_rounded"]}
    blocks = _beside_paper(group, "table2", "Table 2: methods compared", remark, **on_their_scale)
    return blocks + _missing_rivals(group, "Table 2")


def _table3(group: Evidence) -> list[Block]:
    runs = group.runs[group.runs["has_matrices"] | (group.runs["method"] == "ologreg")]
    if not (scores := probe_scores(group, runs)):
        return [Notice("No run has scored the phrases of Table 3.", COMMAND)]
    runs, columns = runs.set_index("label"), {}
    for label, found in scores.items():
        columns[label] = found["mean"]
        if (method := runs.loc[label, "method"]) in PHRASE_SCORES:
            columns[f"Paper's {method}"] = pd.Series(PHRASE_SCORES[method])
    frame = pd.DataFrame(columns).reindex(next(iter(scores.values())).index).rename_axis("Phrase").reset_index()
    caption = "Means over the folds' models. ologreg's numbers are strengths on its own scale, not levels."
    drawn = {label: found for label, found in scores.items() if runs.loc[label, "has_matrices"]}
    figure = charts.phrase_scores(drawn, PHRASE_SCORES["gradual"])
    spread = "Mean ± standard deviation over the folds' models."
    return [
        ReportTable(f"table3-{group.slug}", f"Table 3: scores of frequent phrases ({group.title})", frame, caption),
        Chart(f"figure1-{group.slug}", "Figure 1: the order of phrases' scores", figure, spread),
    ]


def _starts(group: Evidence, number: int) -> list[Block]:
    remark = "Iterations are those up to each stage's lowest validation MAE."
    blocks = _beside_paper(group, f"table{number}", f"Table {number}: gradual and random start", remark)
    title = f"Learning curves of Table {number} ({group.title})"
    return blocks + learning_curves(group, group.runs, f"table{number}-{group.slug}", title)


def _table6(group: Evidence) -> list[Block]:
    known = group.runs[["m"]].join(_published(group.runs)).dropna().drop_duplicates("m").sort_values("m")
    known = known.rename(columns={"Paper's MAE": "test_mae", "Paper's r": "test_pearson"})
    lines = {str(family): runs for family, runs in group.runs.groupby("family", sort=False)}
    figure = charts.dimensions(lines, "test_mae", known if len(known) else None)
    caption = "Bands are one standard deviation over test folds. The paper does not say which rows it tests on."
    chart = Chart(f"table6-{group.slug}", f"Table 6 as a plot ({group.title})", figure, caption)
    return [*_beside_paper(group, "table6", "Table 6: size of the matrices"), chart]


def _by_length(group: Evidence) -> list[Block]:
    """Section 4.2 quotes the RBF-SVR's correlations on bigrams and trigrams apart."""
    names = {2: "Bigrams", 3: "Trigrams"}
    rows = []
    for run_id, run in group.runs[group.runs["test_pearson"].notna()].iterrows():
        by_repeat = group.source(run_id, "predictions").groupby(["length", "repeat"])[["label", "predicted"]].corr()
        means = by_repeat["label"].xs("predicted", level=2).groupby("length").mean()
        rows.append([run["label"], *(format_cell(means.get(length)) for length in names), run["outside_resources"]])
    if group.runs.iloc[0]["data_name"] == "scl-opp":
        rows.append(["Paper's RBF-SVR", *(format_cell(SVR_PEARSON[length]) for length in names), "embeddings"])
    frame = pd.DataFrame(rows, columns=["Method", *names.values(), "Outside resources"])
    caption = "Pearson r over all test predictions of a repeat; means over repeats."
    return [
        *_beside_paper(group, "rivals", "Section 4.2: the rivals"),
        ReportTable(f"rivals-by-length-{group.slug}", f"Section 4.2: by length ({group.title})", frame, caption),
        *_missing_rivals(group, "Section 4.2"),
    ]


def _readings(group: Evidence) -> list[Block]:
    return _beside_paper(group, "readings", "Readings", "gradual-identity departs from the paper's start.")


@dataclass(frozen=True)
class Part:
    """A table of the paper, made from the cells of one grid. Call it with those of all the SWEEPS."""

    grid: str
    title: str
    describe: Callable[[Evidence], list[Block]]
    command: str = COMMAND

    def groups(self, evidence: Evidence) -> list[Evidence]:
        return list(replace(evidence, runs=evidence.runs[evidence.runs["grid"] == self.grid]).comparable())

    def __call__(self, evidence: Evidence) -> list[Block]:
        blocks = [block for group in self.groups(evidence) for block in self.describe(group)]
        return blocks or [Notice(f"There are no runs for {self.title}.", self.command)]


table2 = Part("table2", "Table 2", _table2)
table3 = Part("table2", "Table 3 and Figure 1", _table3)
table4 = Part("table4", "Table 4", partial(_starts, number=4))
larger_matrices = Part("mpqa-m50", "Larger matrices", partial(_beside_paper, name="m50", title="m=50 against m=3"))
table5 = Part("table5", "Table 5", partial(_starts, number=5))
table6 = Part("table6", "Table 6", _table6)
by_length = Part("section42", "Section 4.2", _by_length)
readings = Part("readings", "Readings", _readings, "cmsm sweep readings")
_SECTIONS = {
    "The paper's experiments on MPQA": (table2, table3, table4, larger_matrices),
    "The paper's experiments on SCL-OPP": (table5, table6, by_length),
    "Other readings of the paper": (readings,),
}


def reproduction(evidence: Evidence) -> Iterator[Section]:
    """`evidence.runs` has a column `grid`, and the order of the experiments' files."""
    text = f"Our runs beside {CITATION}. Only what is marked as the paper's comes from it. Its ranking loss is our MAE."
    for title, parts in _SECTIONS.items():
        findings = [
            f"{part.title} ({group.title}): {finding(replace(group, chosen_by=MAE))}"
            for part in parts
            for group in part.groups(evidence)
            if part is not table3  # it has the runs of Table 2
        ]
        yield Section(title, text, [block for part in parts for block in part(evidence)], findings)
