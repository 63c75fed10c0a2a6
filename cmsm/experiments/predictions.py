"""What folds predicted for their test rows, as tables and a confusion matrix in the user's own labels."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from cmsm.data.dataset import Dataset
from cmsm.display.tables import to_csv, write_text
from cmsm.experiments.fold import FoldResult
from cmsm.experiments.metrics import class_titles, confusion_matrix
lazy from cmsm.display.figures import save_figure
lazy from cmsm.display.heatmaps import confusion_plot


def _joined(results: Sequence[FoldResult], name: str, kind: type = float) -> np.ndarray:
    return np.fromiter(chain.from_iterable(getattr(result, name) for result in results), kind)


def prediction_table(results: Sequence[FoldResult], dataset: Dataset) -> pd.DataFrame:
    """`label` and `predicted` are numbers. Graded labels also have `label_class` and `predicted_class`."""
    rows = _joined(results, "test_rows", np.int64)
    texts = [dataset.texts[row] for row in rows]
    table = pd.DataFrame(
        {"row": rows, "text": texts, "label": dataset.scores[rows], "predicted": _joined(results, "predicted")}
    )
    if (levels := dataset.levels) is not None:
        titles = np.array(class_titles(levels, dataset.names), object)
        table["label_class"] = titles[np.searchsorted(levels, dataset.scores[rows])]
        table["predicted_class"] = titles[np.searchsorted(levels, _joined(results, "predicted_levels"))]
    return table


def write_predictions(folder: Path, result: FoldResult, dataset: Dataset) -> None:
    """Where the labels are words, so are `label` and `predicted`, and the number is `score`."""
    table = prediction_table([result], dataset)
    if dataset.names:
        table = table.assign(score=table["predicted"], label=table["label_class"])
        table["predicted"] = table.pop("predicted_class")
    write_text(to_csv(table.drop(columns="label_class", errors="ignore")), folder / "predictions.csv")


def write_confusion(folder: Path, results: Sequence[FoldResult], dataset: Dataset) -> None:
    """For graded labels, over all these folds' test rows."""
    labels = dataset.scores[_joined(results, "test_rows", np.int64)]
    if dataset.levels is None or not len(labels):
        return
    counts = confusion_matrix(labels, _joined(results, "predicted_levels"), dataset.levels)
    titles = class_titles(dataset.levels, dataset.names)
    table = pd.DataFrame(counts, pd.Index(titles, name="label"), [f"predicted {title}" for title in titles])
    write_text(to_csv(table.reset_index()), folder / "confusion.csv")
    save_figure(confusion_plot(counts, titles), folder / "confusion.png")
