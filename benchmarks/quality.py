"""The tables of docs/quality.md. Runs are made unless the store has them.

`python -m benchmarks.quality [PART...]`, with the data in the folder `CMSM_DATA`. A part is few-labels, emobank, or an
experiment: quality or quality-teacher.
"""

import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import few_labels
from benchmarks.timing import print_table
from cmsm.config import DataSettings, Settings
from cmsm.data.dataset import Dataset
from cmsm.data.sources import load_dataset
from cmsm.data.splits import fold_count, make_fold
from cmsm.errors import CmsmError
from cmsm.experiments.fold import run_fold
from cmsm.experiments.metrics import mean_error, nearest_levels, pearson
from cmsm.experiments.results import cv_runs, read_results
from cmsm.experiments.significance import corrected_t_test
from cmsm.experiments.sweep import run_sweep
from cmsm.model.file import read_model
from cmsm.rivals.table import fit_rival
from cmsm.text.tokens import tokenise
from cmsm.tracking.queries import fetched
from cmsm.tracking.served import MODEL_FILE
from cmsm.tracking.store import Store, open_store
from cmsm.training.fit import fit
from cmsm.training.resources import Resources

SST_NEUTRAL = 2
ORDERED = ["very good", "good", "not good", "not bad", "bad", "very bad"]


def shown(values: Any, percent: bool = False) -> str:
    """The mean over seeds and the half-width of its 95% interval."""
    factor, digits = (100, 1) if percent else (1, 3)
    summary = corrected_t_test(factor * np.asarray(values, float), 0)
    return f"{summary.mean:.{digits}f}" + (f" ± {summary.margin:.{digits}f}" if summary.pairs > 1 else "")


def measures(store: Store, cell: pd.DataFrame, reviews: pd.DataFrame) -> Iterator[tuple[str, str]]:
    imdb = reviews[reviews.split == "test"]
    run, folds = cell.iloc[0], read_results(store, cell, "folds")
    repeats = [rows for _, rows in read_results(store, cell, "predictions").groupby("repeat")]
    if run.data_name == "mpqa":
        rounded = [nearest_levels(rows.predicted.to_numpy(), np.unique(rows.label)) - rows.label for rows in repeats]
        yield "MPQA, MAE rounded to a level", shown([errors.abs().mean() for errors in rounded])
    elif run.data_name == "sst":
        yield "SST-5, nearest level, %", shown(folds.test_accuracy, percent=True)
        if "test_accuracy_classified" in folds:
            yield "SST-5, likeliest class, %", shown(folds.test_accuracy_classified, percent=True)
        if not repeats[0].predicted.isin(repeats[0].label).all():  # a rival that predicts levels may name neither side
            polar = [rows[rows.label != SST_NEUTRAL] for rows in repeats]
            yield (
                "SST-2, %",
                shown([polarity_accuracy(rows.predicted, rows.label > SST_NEUTRAL) for rows in polar], True),
            )
        if run.method == "adaptive":
            yield "IMDB, trained on SST, %", shown([imdb_accuracy(store, fold, imdb) for fold in folds.run_id], True)
        elif run.method == "vader":
            yield "IMDB, trained on SST, %", shown([vader_accuracy(reviews)], True)
    else:
        name = f"{run.data_name.upper()} `{run.split}`, r"
        yield name, shown([pearson(rows.label, rows.predicted) for rows in repeats])


def polarity_accuracy(scores: Any, positive: Any, neutral: float = SST_NEUTRAL) -> float:
    """A score at neutral counts as a coin toss."""
    return float(np.where(scores == neutral, 0.5, (scores > neutral) == positive).mean())


def imdb_accuracy(store: Store, fold_run: str, imdb: pd.DataFrame) -> float:
    with fetched(store, fold_run, MODEL_FILE) as path:
        return polarity_accuracy(read_model(path).score(imdb.text), imdb.rating > 5)


def vader_accuracy(reviews: pd.DataFrame) -> float:
    """The `vader` rival, which takes the mean over sentences, with its threshold fitted on 2,000 training reviews."""
    halves = reviews[reviews.split == "train"].sample(2000, random_state=0), reviews[reviews.split == "test"]
    training, test = (Dataset("imdb", half.text.tolist(), half.rating > 5) for half in halves)
    scores = fit_rival(Settings(method="vader"), training).predict(test)
    return polarity_accuracy(scores, test.scores > 0, neutral=0.5)


def accuracy_table(store: Store, experiments: Sequence[str], folder: Path) -> None:
    reviews = pd.read_json(folder / "reviews" / "imdb.jsonl.gz", lines=True)
    table: dict[str, dict[str, str]] = {}
    for experiment in experiments:
        if run_sweep(store, experiment).failed:
            raise CmsmError(f"Folds of {experiment} failed; `cmsm sweep {experiment}` shows why.")
        cells = cv_runs(store, experiment)
        for row, label in cells.label.items():
            for measure, figure in measures(store, cells.loc[[row]], reviews):
                table.setdefault(measure, {})[label] = figure
    labels = sorted({label for row in table.values() for label in row})
    print_table(
        ["Data, measure", *labels], ([name, *(row.get(label, "") for label in labels)] for name, row in table.items())
    )


def emobank_rows(folder: Path) -> Iterator[list[str]]:
    data = DataSettings(data=str(folder / "emobank.csv"), score_column="V")
    rows = load_dataset(data)
    for split in ("own", "rows"):
        divided = replace(data, split=split)
        folds = [make_fold(rows, replace(divided, fold=number)) for number in range(fold_count(rows, divided))]
        labels = np.concatenate([rows.scores[fold.test] for fold in folds])
        for method in ("adaptive", "tfidf-ridge"):
            scores = np.concatenate(
                [run_fold(Settings(method=method, continue_from="none"), rows, fold).predicted for fold in folds]
            )
            yield [
                f"`{split}`, {len(labels):,} test rows",
                method,
                f"{pearson(labels, scores):.3f}",
                f"{mean_error(labels, scores):.3f}",
            ]


def held_out_order() -> list[str]:
    held_out = tokenise([phrase for phrase in ORDERED if " " in phrase]).keys()

    def without_them(rows: Dataset) -> Dataset:
        return rows.take(~np.isin(rows.tokens.keys(), held_out))

    nma, sst = (load_dataset(DataSettings(data=name)) for name in ("scl-nma", "sst"))
    fold, sst_training = make_fold(nma, DataSettings()), sst.take(make_fold(sst, DataSettings()).train)
    training, validation = (without_them(nma.take(rows)) for rows in (fold.train, fold.validation))
    model = fit(Settings(), training, validation, Resources([without_them(sst_training)])).model
    return [f"{score:.2f}" for score in model.score(ORDERED)]


if __name__ == "__main__":
    try:
        data_folder = Path(os.environ.get("CMSM_DATA", ""))
        if not (data_folder / "emobank.csv").exists() or not (data_folder / "reviews" / "imdb.jsonl.gz").exists():
            raise CmsmError("Set CMSM_DATA to a folder with emobank.csv and reviews/imdb.jsonl.gz (docs/quality.md).")
        parts = sys.argv[1:] or ["few-labels", "quality", "quality-teacher", "emobank"]
        if "few-labels" in parts:
            few_labels.print_tables(data_folder)
        if experiments := [part for part in parts if part not in ("few-labels", "emobank")]:
            accuracy_table(open_store(), experiments, data_folder)
        if "emobank" in parts:
            print_table(["EmoBank", "Method", "r", "MAE"], emobank_rows(data_folder))
            print_table(["Trained on SCL-NMA and SST", *ORDERED], [["the four phrases held out", *held_out_order()]])
    except CmsmError as error:
        sys.exit(str(error))
