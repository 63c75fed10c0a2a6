"""Running trials. This process asks Optuna and tells it; workers fit one fold at a time and touch no store."""

import math
import statistics
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from optuna import Study, Trial
from optuna.pruners import SuccessiveHalvingPruner
from optuna.storages import BaseStorage
from optuna.trial import FrozenTrial, TrialState

from cmsm.config import Settings
from cmsm.errors import CmsmError
from cmsm.experiments.fold import FoldResult
from cmsm.search.space import Space, holds, size_of, tried_points
from cmsm.search.trial_folds import FoldTask, SearchData, fit_folds
from cmsm.tracking.runs import describe_error
from cmsm.workers import Parcel, Workers

DEFAULTS_TRIAL = 0
RECORD = "cmsm.record"  # a finished trial's user attribute


def new_pruner() -> SuccessiveHalvingPruner:
    """Only the best third goes on after 1, 3, 9, ... folds, judged by the mean of the same folds."""
    return SuccessiveHalvingPruner(min_resource=1, reduction_factor=3)


def trial_settings(base: Settings, trial: Trial | FrozenTrial) -> Settings:
    return base if trial.number == DEFAULTS_TRIAL else replace(base, **trial.params)


def finished_trials(study: Study) -> list[FrozenTrial]:
    return [trial for trial in study.get_trials(deepcopy=False) if trial.state.is_finished()]


def best_trial(study: Study) -> FrozenTrial | None:
    """A tie goes to the earlier trial, and so to the defaults."""
    complete = study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
    return min(complete, key=lambda trial: (trial.values, trial.number), default=None)


def requeue_running(study: Study, storage: BaseStorage) -> None:
    """Unfinished trials wait, with their numbers and settings, to be the first that the study runs next."""
    for trial in study.get_trials(deepcopy=False, states=[TrialState.RUNNING]):
        study_id = storage.get_study_id_from_name(study.study_name)
        trial_id = storage.get_trial_id_from_study_id_trial_number(study_id, trial.number)
        storage.set_trial_state_values(trial_id, TrialState.WAITING)


@dataclass
class _Progress:
    trial: Trial
    settings: Settings
    folds_reported: int  # by an earlier process
    rejected: bool = False  # by the pruner
    started: float = field(default_factory=time.time)
    results: list[FoldResult] = field(default_factory=list)


@dataclass
class TrialRunner:
    """An iterator of folds to fit, which refills as results come back."""

    study: Study
    space: Space
    base: Settings
    defaults: dict[str, Any]  # what the base settings come to on this data
    data: Parcel[SearchData]
    fold_count: int
    workers: Workers
    target: float  # finished trials
    deadline: float  # by time.monotonic
    _ready: deque[FoldTask] = field(default_factory=deque)
    _active: dict[int, _Progress] = field(default_factory=dict)

    def run(self) -> Iterator[FrozenTrial]:
        """Yield each trial as it ends."""
        while self._ready or self._may_start():
            for task, outcome in fit_folds(self.workers, self):
                if ended := self._take(self._active[task.trial], outcome):
                    del self._active[task.trial]
                    yield ended

    def __iter__(self) -> Iterator[FoldTask]:
        return self

    def __next__(self) -> FoldTask:
        # One spare trial keeps the workers busy while this process logs. More would be sampled from older results.
        while len(self._active) < self.workers.size + (self.workers.size > 1) and self._may_start():
            self._start()
        if not self._ready:
            raise StopIteration
        return self._ready.popleft()

    def is_exhausted(self) -> bool:
        points = size_of(self.space)
        return points < math.inf and len(tried_points(self.study, self.space)) >= points

    def _may_start(self) -> bool:
        trials = self.study.get_trials(deepcopy=False)
        waiting = sum(trial.state == TrialState.WAITING for trial in trials)
        begun = len(trials) - waiting
        if not trials or trials[DEFAULTS_TRIAL].state == TrialState.WAITING:
            return True
        return begun < self.target and time.monotonic() < self.deadline and bool(waiting or not self.is_exhausted())

    def _start(self) -> None:
        within = {name: self.defaults[name] for name in self.space if holds(self.space[name], self.defaults[name])}
        if not self.study.get_trials(deepcopy=False):
            self.study.enqueue_trial(within)
        first = self.study.get_trials(deepcopy=False)[DEFAULTS_TRIAL].state == TrialState.WAITING
        trial = self.study.ask({name: self.space[name] for name in within} if first else self.space)
        reported = len(self.study.get_trials(deepcopy=False)[trial.number].intermediate_values)
        self._active[trial.number] = progress = _Progress(trial, trial_settings(self.base, trial), reported)
        self._ready.append(FoldTask(self.data, progress.settings, 0, trial.number))

    def _take(self, progress: _Progress, outcome: FoldResult | BaseException) -> FrozenTrial | None:
        """Note one fold's outcome, and queue the next fold or end the trial."""
        trial = progress.trial
        if isinstance(outcome, BaseException):
            # If the defaults fail, or the cluster does, every later trial would too. The study stays resumable.
            if trial.number == DEFAULTS_TRIAL or not _is_fault_of_settings(outcome):
                raise outcome
            return self._end(progress, "failed", describe_error(outcome))
        progress.results.append(outcome)
        if "diverged" in outcome.tags:
            return self._end(progress, "diverged", outcome.tags["diverged"])
        done, mean = len(progress.results), _mean(progress.results, "test_mae")
        if not math.isfinite(mean):
            return self._end(progress, "failed", f"Fold {done - 1} has no rows that can judge this trial.")
        if done > progress.folds_reported:
            trial.report(mean, done)
            if done < self.fold_count - 1 and self._should_prune(progress, mean):
                return self._end(progress, "pruned")
        if done == self.fold_count:
            return self._end(progress, "complete")
        self._ready.append(FoldTask(self.data, progress.settings, done, trial.number))
        return None

    def _should_prune(self, progress: _Progress, mean: float) -> bool:
        """A trial that the pruner rejects still goes on while it leads the best trial on the same folds."""
        progress.rejected |= progress.trial.should_prune()
        if not progress.rejected or progress.trial.number == DEFAULTS_TRIAL:  # the yardstick runs every fold
            return False
        best = best_trial(self.study)
        return best is None or mean >= best.intermediate_values[len(progress.results)]

    def _end(self, progress: _Progress, outcome: str, message: str | None = None) -> FrozenTrial:
        """The record holds all that MLflow is told, so that a resumed study can log what a kill cut short."""
        results, trial = progress.results, progress.trial
        maes = [result.metrics["test_mae"] for result in results if "diverged" not in result.tags]
        record = {
            "outcome": outcome,
            "message": message,
            "started": progress.started,
            "settings": _agreed(results) if results else vars(progress.settings),
            "fold_maes": [mae for mae in maes if math.isfinite(mae)],
            "fit_seconds": sum(result.metrics["fit_seconds"] for result in results),
        }
        trial.set_user_attr(RECORD, record)
        if outcome == "complete":
            return self.study.tell(trial, _mean(results, "test_mae"))
        # The sampler ignores failed trials, but learns to avoid the neighbourhood of a pruned one.
        return self.study.tell(trial, state=TrialState.FAIL if outcome == "failed" else TrialState.PRUNED)


def _is_fault_of_settings(error: BaseException) -> bool:
    """Dask's KilledWorker means that several workers in turn died of this task."""
    return isinstance(error, CmsmError | MemoryError | ArithmeticError) or type(error).__name__ == "KilledWorker"


def _mean(results: list[FoldResult], metric: str) -> float:
    return statistics.fmean(result.metrics[metric] for result in results)


def _agreed(results: list[FoldResult]) -> dict[str, Any]:
    """The settings that every fold used. An automatic value can differ between folds."""
    return {name: value for name, value in results[0].params.items() if all(r.params[name] == value for r in results)}
