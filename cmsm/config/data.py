"""Settings of reading and splitting."""

from dataclasses import dataclass

from cmsm.config.rules import Group, setting


@dataclass(frozen=True)
class DataSettings(Group):
    """Which rows to read and how to divide them."""

    data: str = setting(str, "starter", "A data set's name (starter, scl-opp, scl-nma, sst, mpqa) or a path.")
    text_column: str | None = setting(str, None, "Name or number (from 1) of the column of texts.")
    score_column: str | None = setting(str, None, "Name or number (from 1) of the column of scores or labels.")
    encoding: str = setting(str, "utf-8", "Text encoding of the file, such as cp1252 or utf-16.")
    split: str | None = setting(
        str,
        None,
        "Which rows are folded. Default: own if the data has a split, phrases for SCL and starter, else rows.",
        choices=("rows", "phrases", "longest", "own"),
    )
    folds: int = setting(
        int, 10, "Number of folds: one tests, the next stops training, the rest train.", low=3, high=1000
    )
    fold: int = setting(int, 0, "The fold to test on, from 0.", low=0)
    split_seed: int = setting(int, 0, "Seed of the split, apart from the model's.", low=0, high=2**32 - 1)
    also: tuple[str, ...] = setting(
        tuple, (), "Another data set to train on. FILE@1..5 states its scale. Can be repeated."
    )
    labels: tuple[str, ...] = setting(tuple, (), "The labels from lowest to highest, such as low,mid,high.")
    odd_labels: str = setting(
        str,
        "refuse",
        "What to do with a label that looks like a slip or a code, such as 999 or 0 among 1-5 stars.",
        choices=("refuse", "keep", "drop"),
    )
    weight_column: str | None = setting(str, None, "Column that says how much each row counts in training.")
    group_column: str | None = setting(str, None, "Column, such as a hotel or author, whose rows share a fold.")
    time_column: str | None = setting(str, None, "Column of dates or numbers: tests on later rows than it trains on.")

    def __post_init__(self) -> None:
        given = self.labels if isinstance(self.labels, list | tuple) else [self.labels]
        labels = [str(label) for label in given if label is not None]
        if len(labels) == 1:
            labels = labels[0].split(",")
        object.__setattr__(self, "labels", [label.strip() for label in labels if label.strip()])
        super().__post_init__()
