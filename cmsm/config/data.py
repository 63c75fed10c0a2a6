"""Settings of reading and splitting."""

from dataclasses import dataclass

from cmsm.config.rules import Group, setting


@dataclass(frozen=True)
class DataSettings(Group):
    """Which rows to read and how to divide them."""

    data: str = setting(str, "starter", "A data set's name (starter, scl-opp, scl-nma, sst, mpqa) or a path.")
    text_column: str | None = setting(str, None, "Name or number (from 1) of the column of texts.")
    score_column: str | None = setting(str, None, "Name or number (from 1) of the column of scores.")
    encoding: str = setting(str, "utf-8", "Text encoding of the file, such as cp1252 or utf-16.")
    split: str | None = setting(
        str,
        None,
        "Which rows are folded. Default: phrases for the SCL lexicons and starter, own for SST, else rows.",
        choices=("rows", "phrases", "longest", "own"),
    )
    folds: int = setting(
        int, 10, "Number of folds: one tests, the next stops training, the rest train.", low=3, high=1000
    )
    fold: int = setting(int, 0, "The fold to test on, from 0.", low=0)
    split_seed: int = setting(int, 0, "Seed of the split, apart from the model's.", low=0, high=2**32 - 1)
    also: tuple[str, ...] = setting(tuple, (), "Another data set to train on, on any scale. Can be repeated.")
