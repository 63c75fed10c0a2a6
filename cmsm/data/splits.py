"""Which rows train, which stop the training and which test. No text, hotel or author is on two sides of a fold."""

from dataclasses import dataclass

import numpy as np

from cmsm.config import DataSettings
from cmsm.data.dataset import Dataset, Parts
from cmsm.errors import CmsmError

PART_NAMES = {
    **dict.fromkeys(["train", "training", "trn"], 0),
    **dict.fromkeys(["dev", "development", "val", "valid", "validation", "eval"], 1),
    **dict.fromkeys(["test", "testing", "tst", "holdout"], 2),
}
_FOLDED = {"rows": "texts", "phrases": "texts of several words", "longest": "texts of the greatest length"}


@dataclass(frozen=True, eq=False)
class Fold:
    """Sorted row indices, and the name of the split that gave them."""

    split: str
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray


def split_name(dataset: Dataset, settings: DataSettings) -> str:
    return settings.split or dataset.default_split


def fold_count(dataset: Dataset, settings: DataSettings) -> int:
    if split_name(dataset, settings) == "own":
        return 1
    return settings.folds if dataset.times is None else min(settings.folds, max(len(np.unique(dataset.times)) - 2, 1))


def make_fold(dataset: Dataset, settings: DataSettings) -> Fold:
    """Fold `settings.fold` tests, the next one stops the training, and all other rows train.

    With times, fold 0 is the latest period, and only rows earlier than both train.
    """
    split, folds = split_name(dataset, settings), fold_count(dataset, settings)
    if settings.fold >= folds:
        reason = f"{dataset.name}'s own split is a single fold" if split == "own" else f"there are {folds} folds"
        raise CmsmError(f"fold must be at most {folds - 1}, as {reason}; got {settings.fold}.")
    if split == "own":
        train, validation, test = _own_parts(dataset)
        # A search sets the test part aside, and then judges its trials on the validation part.
        return Fold(split, train, validation, test if len(test) else validation)
    if dataset.times is None:
        places = _shuffled_places(dataset, split, settings.split_seed, at_least=folds, purpose=f"{folds} folds")
        fold_of_row = np.where(places < 0, -1, places % folds)
        test, validation = fold_of_row == settings.fold, fold_of_row == (settings.fold + 1) % folds
        train = ~(test | validation)
    else:
        age = _periods_ago(dataset.name, dataset.times, np.linspace(0, 1, folds + 3)[1:-1]) - settings.fold
        train, validation, test = age > 1, age == 1, age == 0
    parts = dataset.kept_apart(Parts(*map(np.flatnonzero, (train, validation, test))))
    if not (len(parts.train) and len(parts.validation)):
        raise CmsmError(
            f"Fold {settings.fold} of {dataset.name} leaves no rows to train or stop on, as their texts or groups are "
            "also among its held-out rows. Where groups span all times, give --group-column or --time-column, not both."
        )
    return Fold(split, *parts)


def set_aside(
    dataset: Dataset, seed: int, share: float = 0.1, split: str | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Rows kept, and a share of those that the split folds, or the latest. An own split gives up its test part."""
    split = split or dataset.default_split
    if split == "own":
        train, validation, test = _own_parts(dataset)
        return (np.union1d(train, validation), test) if len(test) else (train, validation)
    if dataset.times is None:
        places = _shuffled_places(dataset, split, seed, at_least=2, purpose="setting some aside")
        count = int(places.max()) + 1
        aside = (places >= 0) & (places < min(max(round(share * count), 1), count - 1))
    else:
        aside = _periods_ago(dataset.name, dataset.times, np.array([1 - share])) == 0
    kept, _, held = dataset.kept_apart(Parts(np.flatnonzero(~aside), np.empty(0, np.int64), np.flatnonzero(aside)))
    return kept, held


def with_own_split(dataset: Dataset, marks: np.ndarray, kept: np.ndarray, role: str = "data") -> Dataset:
    """The `kept` rows, split as their marks say: 0 trains, 1 stops the training and 2 tests."""
    train, validation, test = (np.flatnonzero((marks == part)[kept]) for part in range(3))
    dataset = dataset if kept.all() else dataset.take(kept)
    if not len(test):  # the rows that stop the training would flatter the model
        validation, test = test, validation
    parts = dataset.kept_apart(Parts(train, validation, test))
    if role == "also":
        return dataset.take(parts.train)
    if not len(parts.validation) and len(np.unique(dataset.groups[parts.train])) > 1:
        training = dataset.take(parts.train)
        if training.times is not None and not np.ptp(training.times):
            training.times = None
        trains, stops = set_aside(training, seed=0)
        parts = Parts(parts.train[trains], parts.train[stops], test)
    return dataset.with_parts(parts)


def _own_parts(dataset: Dataset) -> Parts:
    if dataset.parts is None:
        raise CmsmError(
            f"{dataset.name} has no split of its own. Choose split rows, phrases or longest, "
            "or add a column named split that holds train, dev or test."
        )
    if not len(dataset.parts.train) or not len(dataset.parts.validation):
        raise CmsmError(
            f"{dataset.name} has too few rows marked train, not counting those whose text or group is also among its "
            "dev or test rows. To fold all rows whatever their marks, choose split rows."
        )
    return dataset.parts


def _periods_ago(name: str, times: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """For each row, 0 if it is in the latest period. These are cut near the given shares of rows, but between times."""
    moments, moment_of_row, counts = np.unique(times, return_inverse=True, return_counts=True)
    if len(moments) <= len(shares):
        raise CmsmError(
            f"{name} has {len(moments)} different time(s), too few to train, stop and test one after another."
        )
    steps = np.arange(len(shares))
    cuts = np.searchsorted(np.cumsum(counts) - counts / 2, shares * len(times))
    cuts = np.maximum.accumulate(np.clip(cuts - steps, 1, len(moments) - len(shares))) + steps  # no period is empty
    return len(cuts) - np.searchsorted(cuts, moment_of_row, side="right")


def _shuffled_places(dataset: Dataset, split: str, seed: int, at_least: int, purpose: str) -> np.ndarray:
    """Each row's place in a shuffle of the distinct folded texts or owners, or -1 for rows that always train."""
    units = dataset.groups if dataset.owners is None else np.unique(dataset.owners, return_inverse=True)[1]
    folded = np.ones(units.max(initial=-1) + 1, dtype=bool)
    if split != "rows":
        fewest_words = 2 if split == "phrases" else dataset.word_counts.max(initial=0)
        folded[units[dataset.word_counts < fewest_words]] = False
    count = int(folded.sum())
    if count < at_least:
        kind = _FOLDED[split] if dataset.owners is None else "groups"
        remedy = "Add rows or ask for fewer folds (at least 3)" if split == "rows" else "Try split rows"
        raise CmsmError(f"{dataset.name} has {count} different {kind}, too few for {purpose}. {remedy}.")
    places = np.full(len(folded), -1)
    places[folded] = np.random.default_rng(seed).permutation(count)
    return places[units]
