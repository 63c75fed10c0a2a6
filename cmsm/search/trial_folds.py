"""The folds of a search, and a worker's part in it. Workers import neither Optuna nor MLflow."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from cmsm.config import DataSettings, Settings
from cmsm.data.splits import Fold, fold_count, make_fold, set_aside, split_name
from cmsm.errors import CmsmError
from cmsm.experiments.fold import FoldResult, run_fold
from cmsm.experiments.inputs import Files, Inputs, check_same_code, code_digest, unpacked
from cmsm.workers import Parcel, Workers, completed


@dataclass(frozen=True)
class SearchData:
    """All that trials share. Row indices refer to the whole data set."""

    inputs: Inputs
    files: Files
    folds: list[Fold]  # of the kept rows: a trial is judged on the `test` part of each
    set_aside: np.ndarray

    @property
    def final_fold(self) -> Fold:
        """For the refit: every kept row trains or stops the training, and the rows set aside test."""
        first = self.folds[0]
        training = np.setdiff1d(np.union1d(first.train, first.test), first.validation)
        return Fold(first.split, training, first.validation, self.set_aside)


@dataclass(frozen=True)
class FoldTask:
    data: Parcel[SearchData]
    settings: Settings
    fold: int | None  # None is the final fold
    trial: int = 0


def divide(inputs: Inputs, files: Files, data: DataSettings) -> SearchData:
    data = replace(data, split=split_name(inputs.dataset, data))
    kept, aside = set_aside(inputs.dataset, data.split_seed, split=data.split)
    remaining = inputs.dataset.take(kept)
    if data.split == "own" and remaining.parts is None:
        raise CmsmError(f"A search on {remaining.name}'s own split needs train, dev and test rows. Try --split rows.")
    folds = [make_fold(remaining, replace(data, fold=number)) for number in range(fold_count(remaining, data))]
    folds = [Fold(fold.split, kept[fold.train], kept[fold.validation], kept[fold.test]) for fold in folds]
    return SearchData(inputs, files, folds, aside)


def fit_folds(workers: Workers, tasks: Iterable[FoldTask]) -> Iterator[tuple[FoldTask, FoldResult | BaseException]]:
    for task, outcome in completed(workers, _fit_fold, tasks):
        if isinstance(outcome, FoldResult):  # checked here, as an error from the worker would pass for a bad trial
            check_same_code(outcome.tags["code"])
        yield task, outcome


def _fit_fold(task: FoldTask) -> FoldResult:
    data = task.data.open()
    fold = data.final_fold if task.fold is None else data.folds[task.fold]
    with unpacked(task.settings, data.files) as settings:
        result = run_fold(settings, data.inputs.dataset, fold, data.inputs.also, withheld=data.set_aside)
    result.params |= {name: getattr(task.settings, name) for name in data.files}  # not the copies' paths
    result.tags["code"] = code_digest()
    return result if task.fold is None else replace(result, fit=None, curves=[])
