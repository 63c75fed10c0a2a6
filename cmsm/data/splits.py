"""Which rows train, which stop the training and which test. Rows with the same tokens always stay together."""

from dataclasses import dataclass

import numpy as np

from cmsm.config import DataSettings
from cmsm.data.dataset import Dataset, Parts
from cmsm.errors import CmsmError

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
    return 1 if split_name(dataset, settings) == "own" else settings.folds


def make_fold(dataset: Dataset, settings: DataSettings) -> Fold:
    """Fold `settings.fold` tests, the next one stops the training, and all other rows train."""
    split, folds = split_name(dataset, settings), fold_count(dataset, settings)
    if settings.fold >= folds:
        reason = f"{dataset.name}'s own split is a single fold" if split == "own" else f"there are {folds} folds"
        raise CmsmError(f"fold must be at most {folds - 1}, as {reason}; got {settings.fold}.")
    if split == "own":
        train, validation, test = _own_parts(dataset)
        # A search sets the test part aside, and then judges its trials on the validation part.
        return Fold(split, train, validation, test if len(test) else validation)
    places = _shuffled_places(dataset, split, settings.split_seed, at_least=folds, purpose=f"{folds} folds")
    fold_of_row = np.where(places < 0, -1, places % folds)
    test, validation = fold_of_row == settings.fold, fold_of_row == (settings.fold + 1) % folds
    return Fold(split, np.flatnonzero(~(test | validation)), np.flatnonzero(validation), np.flatnonzero(test))


def set_aside(
    dataset: Dataset, seed: int, share: float = 0.1, split: str | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Rows kept, and a share of the rows that the split folds. The data's own split gives up its test part."""
    split = split or dataset.default_split
    if split == "own":
        train, validation, test = _own_parts(dataset)
        return (np.union1d(train, validation), test) if len(test) else (train, validation)
    places = _shuffled_places(dataset, split, seed, at_least=2, purpose="setting some aside")
    count = int(places.max()) + 1
    aside = (places >= 0) & (places < min(max(round(share * count), 1), count - 1))
    return np.flatnonzero(~aside), np.flatnonzero(aside)


def _own_parts(dataset: Dataset) -> Parts:
    if dataset.parts is None:
        raise CmsmError(
            f"{dataset.name} has no split of its own. Choose split rows, phrases or longest, "
            "or add a column named split that holds train, dev or test."
        )
    if not len(dataset.parts.train):
        raise CmsmError(f"Every training text of {dataset.name} is also among its validation or test rows.")
    return dataset.parts


def _shuffled_places(dataset: Dataset, split: str, seed: int, at_least: int, purpose: str) -> np.ndarray:
    """Each row's place in a shuffle of the distinct folded texts, or -1 for rows that always train."""
    folded = np.ones(dataset.groups.max(initial=-1) + 1, dtype=bool)
    if split != "rows":
        fewest_words = 2 if split == "phrases" else dataset.word_counts.max(initial=0)
        folded[dataset.groups[dataset.word_counts < fewest_words]] = False
    count = int(folded.sum())
    if count < at_least:
        remedy = "Add rows or ask for fewer folds (at least 3)" if split == "rows" else "Try split rows"
        raise CmsmError(f"{dataset.name} has {count} different {_FOLDED[split]}, too few for {purpose}. {remedy}.")
    places = np.full(len(folded), -1)
    places[folded] = np.random.default_rng(seed).permutation(count)
    return places[dataset.groups]
