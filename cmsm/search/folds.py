"""How a search divides the rows: some are set aside for the end, and folds of the others judge its trials."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cmsm.config import DataSettings, Settings
from cmsm.data.splits import Fold, fold_count, make_fold, set_aside, split_name
from cmsm.errors import CmsmError
from cmsm.experiments.fold import is_judged_apart, unseen_rows
from cmsm.experiments.inputs import Inputs, code_digest, digest_of, load_files, load_inputs, resources_of
from cmsm.experiments.jobs import Job
from cmsm.experiments.metrics import Criterion, criterion_for
from cmsm.training.continuing import verdict_on
from cmsm.training.resources import Resources
from cmsm.workers import Parcel

JUDGING_ROWS = 1000  # more would cost more trials than the precision gained is worth


@dataclass(frozen=True)
class SearchData:
    """All that trials share. Row indices refer to the whole data set."""

    inputs: Inputs
    files: Resources
    folds: list[Fold]  # a trial is judged on the `test` part of each
    final_fold: Fold  # the kept rows train or stop the training, and those set aside test
    set_aside: np.ndarray
    folds_digest: str

    @cached_property
    def criterion(self) -> Criterion:
        return criterion_for(self.inputs.dataset)

    @cached_property
    def _parcels(self) -> tuple[Parcel[Inputs], Parcel[Resources]]:
        return Parcel(self.inputs), Parcel(self.files)

    def job(self, settings: Settings, fold: int | None, trial: int = 0) -> Job:
        """A fold of None is the final one, whose model comes back."""
        rows = self.final_fold if fold is None else self.folds[fold]
        return Job(*self._parcels, code_digest(), settings, rows, keep_model=fold is None, origin=trial)


def divide(data: DataSettings, settings: Settings, all_folds: bool) -> SearchData:
    """Without `all_folds`, only the first few judge: as many as hold JUDGING_ROWS."""
    inputs = load_inputs(data)
    dataset, files = inputs.dataset, load_files(settings, inputs.dataset)
    data = replace(data, split=split_name(dataset, data))
    kept, aside = set_aside(dataset, data.split_seed, split=data.split)
    remaining = dataset.take(kept)
    if data.split == "own" and remaining.parts is None:
        raise CmsmError(f"A search on {remaining.name}'s own split needs train, dev and test rows. Try --split rows.")
    earlier = resources_of(replace(settings, teacher=None), inputs, files).earlier

    def judged(fold: Fold) -> Fold:
        """Trials may differ in whether they start from an earlier model, and must still be judged on the same rows."""
        if earlier and settings.continue_from == "auto" and verdict_on(earlier, dataset.take(fold.train))[0] is False:
            return fold
        return replace(fold, test=unseen_rows(earlier, dataset, fold.test))

    planned: list[Fold] = []
    folds: list[Fold] = []
    for number in range(fold_count(remaining, data)):
        if all_folds or sum(len(fold.test) for fold in folds) < JUDGING_ROWS:
            fold = make_fold(remaining, replace(data, fold=number))
            planned.append(Fold(fold.split, kept[fold.train], kept[fold.validation], kept[fold.test]))
            folds.append(judged(planned[-1]))
    if not (folds := [fold for fold in folds if len(fold.test)]):
        raise CmsmError(
            f"The model to continue from has seen all rows of {dataset.name} that could judge a trial. "
            "Add --continue-from none."
        )
    first = planned[0]
    training = np.setdiff1d(np.union1d(first.train, first.test), first.validation)
    final = judged(Fold(first.split, training, first.validation, aside))
    whole, judging = (sum(len(fold.test) for fold in each) for each in (planned, folds))
    is_apart = is_judged_apart(settings.continue_from, whole - judging, judging)
    digest = digest_of([fold.test.tolist() for fold in (folds if is_apart else planned)])
    return SearchData(inputs, files, folds, final, aside, digest)
