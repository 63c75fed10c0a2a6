"""Settings of counting and of assessing. Light, since the command line builds its flags from them."""

from dataclasses import dataclass

from cmsm.config import DataSettings, Group, setting

SAMPLE = "sample"
SAMPLE_NOTICE = "This is a demo: the sample is small and model-written, so its figures rank no models."
MIN_COUNT = 50
SAMPLE_MIN_COUNT = 5


@dataclass(frozen=True)
class CountSettings(Group):
    """How to read reviews, and which bigrams to keep."""

    text_column: str | None = setting(str, None, "Name or number (from 1) of the column of reviews.")
    rating_column: str | None = setting(str, None, "Name or number (from 1) of the column of ratings.")
    encoding: str = DataSettings.shared("encoding")
    step: float | None = setting(float, None, "Round ratings to multiples of this, for a fine scale.", low=1e-6)
    odd_labels: str = DataSettings.shared("odd_labels")
    min_count: int = setting(int, 1, "Leave out bigrams seen fewer times. Totals still include them.", low=1)
    jobs: int | None = setting(int, None, "Threads. Default: one for each core.", low=1, high=1024)


@dataclass(frozen=True)
class ModelSettings(Group):
    """How composition models are fitted."""

    min_count: int | None = setting(
        int,
        None,
        f"Times a pair must be seen to be judged. Default: {MIN_COUNT}, or {SAMPLE_MIN_COUNT} for sample.",
        low=1,
    )
    train_count: int = setting(int, 3, "Times a pair must be seen to train matrix and Socher's models.", low=1)
    inner_folds: int = setting(int, 3, "Folds of the training pairs on which penalties are chosen.", low=2, high=100)
    width: int = setting(int, 6, "Length of the word vectors in Socher's models.", low=1, high=50)
    seed: int = setting(int, 0, "Seed of the folds, the starts and the bootstrap.", low=0, high=2**32 - 1)


@dataclass(frozen=True)
class AssessSettings(ModelSettings):
    """Which models are compared, and how."""

    models: tuple[str, ...] = setting(tuple, (), "Models to assess: repeat, or join with commas. Default: all.")
    in_sample: bool = setting(bool, False, "Judge models on the pairs they were fitted to, as the lecture does.")
    folds: int = setting(int, 5, "Folds in which pairs are held out.", low=2, high=1000)
    resamples: int = setting(int, 2000, "Bootstrap resamples of the adverbs.", low=100, high=100_000)
