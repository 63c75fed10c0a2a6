"""Cross-validations as frames, and the rule for which of them may be compared."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from cmsm.experiments.metrics import CRITERIA, MAE, TITLES, Criterion, criterion_of_runs
from cmsm.experiments.results import SAME_FOLDS
from cmsm.experiments.summaries import fold_means

DEMO_DATA = "starter"
SHOWN = ("test_mae", "test_mae_rounded", "test_pearson", "test_f1", "test_accuracy_classified", "test_auc")
_AVERAGED = [*SHOWN, "test_rmse", *(criterion.key for criterion in CRITERIA), "iterations", "excluded_rows"]


def metric_title(metric: str) -> str:
    """A measure is of test rows unless its title says otherwise."""
    rows, _, measure = metric.partition("_")
    return TITLES[measure] if rows == "test" else f"Validation {TITLES[measure]}"


@dataclass(frozen=True)
class Evidence:
    """`runs` has a row for each cross-validation, indexed by its id.

    Its columns are those of SAME_FOLDS, data_name, method, m, repeats, outside_resources, label, and family: the
    label without m. `source` gives one run's table of folds, curves, predictions or probes.
    """

    runs: pd.DataFrame
    source: Callable[[str, str], pd.DataFrame]
    chosen_by: Criterion | None = None  # in place of the one that the runs logged

    def __len__(self) -> int:
        return len(self.runs)

    def where(self, chosen: pd.Series) -> "Evidence":
        return replace(self, runs=self.runs[chosen])

    def comparable(self) -> Iterator["Evidence"]:
        """The runs, in groups that saw the same folds of the same data."""
        for _, runs in self.runs.groupby(SAME_FOLDS, sort=False, dropna=False):
            yield replace(self, runs=runs[~runs.index.duplicated()])

    @property
    def title(self) -> str:
        first = self.runs.iloc[0]
        seed = f", split seed {first['split_seed']}" if first["split_seed"] else ""
        folds = "" if first["split"] == "own" else f", {first['folds']} folds"
        return f"{first['data_name']}, split {first['split']}{folds}{seed}"

    @property
    def slug(self) -> str:
        """A part of a file's name that no other group has."""
        return (
            f"{re.sub('[^a-z0-9]+', '-', self.title.lower()).strip('-')[-80:]}-{self.runs.iloc[0]['data_digest'][:6]}"
        )

    def finished_folds(self, run_id: str) -> pd.DataFrame:
        folds = self.source(run_id, "folds")
        return folds[np.isfinite(folds["test_mae"])] if "test_mae" in folds else folds.iloc[:0].assign(test_mae=0.0)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """`runs`, with the `fold_means` of the folds that finished."""
        rows = []
        for run_id in self.runs.index:
            folds, finished = self.source(run_id, "folds"), self.finished_folds(run_id)
            if "test_accuracy" in finished and "test_accuracy_classified" not in finished:
                # Where a method only gives scores, its classes are the nearest levels.
                finished = finished.rename(columns={"test_accuracy": "test_accuracy_classified"})
            averaged = [name for name in finished if name in _AVERAGED or name.startswith("iterations_")]
            diverged = int(folds["diverged"].fillna("").astype(bool).sum()) if "diverged" in folds else 0
            counts = {"finished": len(finished), "failed": len(folds) - len(finished), "diverged": diverged}
            rows.append(counts | fold_means(finished[averaged]))
        means = pd.DataFrame(rows, index=self.runs.index)
        means = means.reindex(columns=list(dict.fromkeys([*means, *_AVERAGED, *(f"{name}_sd" for name in _AVERAGED)])))
        return pd.concat([self.runs.drop(columns=means.columns, errors="ignore"), means], axis=1)

    @cached_property
    def criterion(self) -> Criterion:
        """What chooses among these runs."""
        scored = self.summary[self.summary["validation_mae"].notna()]
        return self.chosen_by or (criterion_of_runs(scored.to_dict("records")) if len(scored) else MAE)

    def ranked(self) -> pd.DataFrame:
        """The summary, best first by validation rows. Runs that lost folds come last, since their means flatter."""
        loss = self.criterion.sign * self.summary[self.criterion.key]
        summary = self.summary.assign(incomplete=self.summary["failed"] > 0, loss=loss)
        return summary.sort_values(["incomplete", "loss"], kind="stable")

    def best_of_each_method(self, most: int) -> pd.DataFrame:
        ranked = self.ranked()
        return ranked[ranked["finished"] > 0].drop_duplicates("method").head(most)
