"""Where methods go wrong: by phrase length, by part-of-speech pattern, and phrase by phrase."""

import numpy as np
import pandas as pd

from cmsm.display import charts
from cmsm.display.document import Block, Chart, ReportTable
from cmsm.reports.evidence import Evidence

WORST_PHRASES = 20
MOST_PATTERNS = 15
_LENGTH_EDGES = [-1, 0, 1, 2, 3, 4, 5, 9, 19, 39, np.inf]
_LENGTH_NAMES = ["0", "1", "2", "3", "4", "5", "6-9", "10-19", "20-39", "40+"]


def errors_by(predictions: dict[str, pd.DataFrame], column: str, heading: str) -> pd.DataFrame:
    """For each value of the column: how many phrases have it, and each method's MAE on them."""
    by_value = {label: rows.groupby(column, observed=True) for label, rows in predictions.items()}
    counts = next(iter(by_value.values()))["row"].nunique()
    table = pd.DataFrame({label: grouped["error"].mean() for label, grouped in by_value.items()}).loc[counts.index]
    table.insert(0, "Phrases", counts)
    return table.rename_axis(heading).reset_index().astype({heading: str})


def worst_phrases(predictions: pd.DataFrame) -> pd.DataFrame:
    by_row = predictions.groupby("row").agg(
        Phrase=("text", "first"), Label=("label", "first"), Predicted=("predicted", "mean"), Error=("error", "mean")
    )
    words = predictions.filter(["label_class", "predicted_class"]).groupby(predictions["row"]).first()
    if len(words.columns) and pd.to_numeric(words["label_class"], errors="coerce").isna().any():
        by_row[["Label", "Predicted"]] = words  # the user's own, where the numbers are only their places
    worst = by_row.nlargest(WORST_PHRASES, "Error")
    return worst.assign(Phrase=[text if len(text) <= 300 else text[:299] + "…" for text in worst["Phrase"]])


def describe(group: Evidence, runs: pd.DataFrame, name: str) -> list[Block]:
    """Tables for these runs, best first. The first also has its worst phrases listed."""
    predictions = {run["label"]: group.source(run_id, "predictions").copy() for run_id, run in runs.iterrows()}
    if not predictions:
        return []
    for rows in predictions.values():
        rows["error"] = (rows["predicted"] - rows["label"]).abs()
        rows["words"] = pd.cut(rows["length"], _LENGTH_EDGES, labels=_LENGTH_NAMES)
    caption = "MAE over all test predictions."
    lengths = errors_by(predictions, "words", "Words")
    blocks: list[Block] = [ReportTable(f"{name}-lengths", "Error by phrase length", lengths, caption)]
    if len(lengths) > 2:
        figure = charts.errors_by_length(lengths.drop(columns="Phrases").iloc[:, : charts.MOST_LINES + 1])
        blocks.append(Chart(f"{name}-lengths", "Error by phrase length", figure, caption))
    tagged = {label: rows for label, rows in predictions.items() if "pos" in rows and rows["pos"].fillna("").any()}
    if tagged:
        patterns = errors_by(tagged, "pos", "Pattern").nlargest(MOST_PATTERNS, "Phrases")
        caption += " The commonest patterns, in the data's own tags."
        blocks.append(ReportTable(f"{name}-patterns", "Error by part-of-speech pattern", patterns, caption))
    best, rows = next(iter(predictions.items()))
    caption = f"The phrases that {best} predicted worst while they were test rows; means over repeats."
    return [*blocks, ReportTable(f"{name}-worst", "Worst-predicted phrases", worst_phrases(rows), caption)]
