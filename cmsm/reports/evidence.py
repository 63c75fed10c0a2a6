"""Cross-validations as frames, and the rule for which of them may be compared."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

# Runs share a table, a chart or a test only if they agree on all of these.
SAME_FOLDS = ["data_digest", "split", "folds", "split_seed"]
METRICS = ["test_mae", "test_mae_rounded", "test_pearson", "validation_mae", "iterations"]


@dataclass(frozen=True)
class Evidence:
    """`runs` has a row for each cross-validation, indexed by its id.

    Its columns are those of SAME_FOLDS, data_name, method, m, repeats, outside_resources, label, and family: the
    label without m. `source` gives one run's table of folds, curves, predictions or probes.
    """

    runs: pd.DataFrame
    source: Callable[[str, str], pd.DataFrame]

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
        """`runs`, with each metric's mean, deviation (_sd) and count (_n) over the folds that finished."""
        rows = []
        for run_id in self.runs.index:
            folds, finished = self.source(run_id, "folds"), self.finished_folds(run_id)
            row: dict[str, float] = {
                "finished": len(finished),
                "failed": len(folds) - len(finished),
                "diverged": int(folds["diverged"].fillna("").astype(bool).sum()) if "diverged" in folds else 0,
            }
            for metric in dict.fromkeys([*METRICS, *(name for name in folds if name.startswith("iterations_"))]):
                values = finished[metric].to_numpy(float) if metric in finished else np.empty(0)
                values = values[np.isfinite(values)]
                row[metric] = values.mean() if len(values) else np.nan
                row[f"{metric}_sd"] = values.std(ddof=1) if len(values) > 1 else np.nan
                row[f"{metric}_n"] = len(values)
            rows.append(row)
        means = pd.DataFrame(rows, index=self.runs.index)
        return pd.concat([self.runs.drop(columns=means.columns, errors="ignore"), means], axis=1)

    def ranked(self) -> pd.DataFrame:
        """The summary, best first by validation rows. Runs that lost folds come last, since their means flatter."""
        summary = self.summary.assign(incomplete=self.summary["failed"] > 0)
        return summary.sort_values(["incomplete", "validation_mae"], kind="stable")

    def best_of_each_method(self, most: int) -> pd.DataFrame:
        ranked = self.ranked()
        return ranked[ranked["finished"] > 0].drop_duplicates("method").head(most)
