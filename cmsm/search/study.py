"""A search's stored state. Trials that other code ran stay in it, but are stale: they steer nothing and cannot win."""

import uuid
from dataclasses import asdict
from typing import Any

import optuna
from optuna.samplers import RandomSampler
from optuna.storages import BaseStorage
from optuna.trial import FrozenTrial, TrialState

from cmsm.errors import CmsmError
from cmsm.search.plan import FORMAT_VERSION, StudyPlan

_HEADER = "cmsm.plan"  # a study's user attribute


class Study:
    def __init__(self, storage: BaseStorage, name: str) -> None:
        self.name, self._storage = name, storage
        self.header: dict[str, Any] = {}  # the plan, with `id`, `defaults` and `first_trial`; empty for a new study
        self.stored: optuna.Study
        if name in optuna.get_all_study_names(storage):
            self._open()
            self.header = self.stored.user_attrs.get(_HEADER, {})
            if not self.header and self.stored.get_trials(deepcopy=False):
                raise CmsmError(f"The study {name!r} was not made by cmsm. Choose another --study.")

    def _open(self) -> None:
        # Points come from `propose` and are enqueued, so this sampler never draws.
        self.stored = optuna.create_study(
            study_name=self.name, storage=self._storage, sampler=RandomSampler(), load_if_exists=True
        )

    def begin(self, plan: StudyPlan, defaults: dict[str, Any]) -> None:
        """Store the plan. Any trials so far are stale from now on."""
        self._open()
        trials = self.stored.get_trials(deepcopy=False)
        self._move([trial for trial in trials if not trial.state.is_finished()], TrialState.FAIL)
        identity = {"format": FORMAT_VERSION, "id": self.header.get("id", uuid.uuid4().hex)}
        self.header = {**identity, **asdict(plan), "defaults": defaults, "first_trial": len(trials)}
        self.stored.set_user_attr(_HEADER, self.header)

    @property
    def first_trial(self) -> int:
        """The number of the trial of the defaults, and the count of stale ones."""
        return self.header["first_trial"]

    def trials(self, *states: TrialState) -> list[FrozenTrial]:
        """Those that are not stale."""
        found = self.stored.get_trials(deepcopy=False)[self.first_trial :]
        return [trial for trial in found if not states or trial.state in states]

    def finished(self) -> list[FrozenTrial]:
        return [trial for trial in self.trials() if trial.state.is_finished()]

    def best(self) -> FrozenTrial | None:
        """A tie goes to the earlier trial, and so to the defaults."""
        return min(self.trials(TrialState.COMPLETE), key=lambda trial: (trial.values, trial.number), default=None)

    def stale_points(self) -> list[dict[str, Any]]:
        """The settings of stale trials that ran all their folds, best first."""
        stale = self.stored.get_trials(deepcopy=False)[: self.first_trial]
        complete = [trial for trial in stale if trial.state == TrialState.COMPLETE]
        return [trial.params for trial in sorted(complete, key=lambda trial: trial.values)]

    def requeue_running(self) -> None:
        """Unfinished trials wait, with their numbers and settings, to be the first that the study runs next."""
        self._move(self.trials(TrialState.RUNNING), TrialState.WAITING)

    def _move(self, trials: list[FrozenTrial], state: TrialState) -> None:
        study_id = self._storage.get_study_id_from_name(self.name)
        for trial in trials:
            trial_id = self._storage.get_trial_id_from_study_id_trial_number(study_id, trial.number)
            self._storage.set_trial_state_values(trial_id, state)
