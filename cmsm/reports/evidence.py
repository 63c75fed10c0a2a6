"""Cross-validations as frames, and the rule for which of them may be compared."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from cmsm.experiments.metrics import MAE, TITLES, Criterion, criterion_of_runs
from cmsm.experiments.results import SAME_FOLDS

SHOWN = ("test_mae", "test_mae_rounded", "test_pearson", "test_f1", "test_accuracy_classified", "test_auc")
_DEALT = {"group_column": "grouped by", "time_column": "in order of"}


def metric_title(metric: str) -> str:
    """A measure is of test rows unless its title says otherwise."""
    rows, _, measure = metric.partition("_")
    return TITLES[measure] if rows == "test" else f"Validation {TITLES[measure]}"


@dataclass(frozen=True)
class Evidence:
    """`runs` has a row for each cross-validation, indexed by its id.

    Its columns are those of SAME_FOLDS, data_name, method, m, repeats, outside_resources, own_rows, label, and
    family: the label without m. Its metrics are the means that the run logged, and its counts of folds are `finished`,
    `failed` and `diverged`. `source` gives one run's table of folds, curves, predictions or probes.
    """

    runs: pd.DataFrame
    source: Callable[[str, str], pd.DataFrame]
    chosen_by: Criterion | None = None  # in place of the one that the runs logged
    has_namesake: bool = False  # as when a file was edited between runs

    def comparable(self) -> Iterator[Evidence]:
        """The runs, in groups that saw the same folds of the same data."""
        grouped = self.runs.groupby(SAME_FOLDS, sort=False, dropna=False)
        groups = [replace(self, runs=runs[~runs.index.duplicated()]) for _, runs in grouped]
        names = Counter(group._name for group in groups)
        return (replace(group, has_namesake=names[group._name] > 1) for group in groups)

    @property
    def title(self) -> str:
        return self._name + f", data digest {self.runs.iloc[0]['data_digest'][:6]}" * self.has_namesake

    @property
    def _name(self) -> str:
        first = self.runs.iloc[0]
        seed = f", split seed {first['split_seed']}" if first["split_seed"] else ""
        folds = "" if first["split"] == "own" else f", {first['folds']} folds"
        dealt = "".join(f" {how} {first[column]}" for column, how in _DEALT.items() if pd.notna(first.get(column)))
        return f"{first['data_name']}, split {first['split']}{dealt}{folds}{seed}"

    @property
    def slug(self) -> str:
        """A part of a file's name that no other group has."""
        words = re.sub("[^a-z0-9]+", "-", self._name.lower()).strip("-")
        return f"{words[-80:]}-{self.runs.iloc[0]['data_digest'][:6]}"

    @cached_property
    def criterion(self) -> Criterion:
        """What chooses among these runs."""
        scored = self.runs[self.runs["validation_mae"].notna()]
        return self.chosen_by or (criterion_of_runs(scored.to_dict("records")) if len(scored) else MAE)

    def ranked(self) -> pd.DataFrame:
        """The runs, best first by validation rows. Those that lost rows or folds come last: their means are unlike."""
        runs, loss = self.runs, self.criterion.sign * self.runs[self.criterion.key]
        lost = runs["excluded_rows"].where(runs["own_rows"] != "", 0)
        keyed = runs.assign(incomplete=runs["failed"] > 0, lost=lost, loss=loss)
        return keyed.sort_values(["incomplete", "lost", "own_rows", "loss"], kind="stable")
