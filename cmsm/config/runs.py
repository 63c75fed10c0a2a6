"""Settings of repeated work and of searches."""

from dataclasses import dataclass

from cmsm.config.rules import Group, setting


@dataclass(frozen=True)
class RunSettings(Group):
    """Where repeated work executes and what it keeps."""

    repeats: int = setting(int, 1, "Times to repeat all folds, each with the next seeds.", low=1, high=1000)
    jobs: int | None = setting(int, None, "Worker processes. Default: one for each core.", low=1, high=1024)
    scheduler: str | None = setting(str, None, "Address of a Dask scheduler to run on.")
    keep_models: bool = setting(bool, False, "Keep every fold's matrices, not only curves and predictions.")


@dataclass(frozen=True)
class SearchSettings(Group):
    """What a search tries, and for how long."""

    space: str = setting(str, "default", "A search space in conf/spaces, or a YAML file.")
    trials: int | None = setting(int, None, "Trials that the study should have. Default: 50 without a timeout.", low=1)
    timeout: float | None = setting(float, None, "Start no trial after this many seconds.", low=0)
    study: str | None = setting(str, None, "Name of the study; an existing one is resumed.")
    storage: str | None = setting(str, None, "Database URI for Optuna. Default: a journal file.")
