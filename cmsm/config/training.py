"""Settings of training."""

from dataclasses import dataclass
from typing import Any

from cmsm.config.presets import conf_file, read_yaml
from cmsm.config.rules import Group, build, setting

MAX_M = 10_000


@dataclass(frozen=True)
class Settings(Group):
    """How to train. These defaults are the `adaptive` method; `for_method` lays a preset over them."""

    method: str = setting(str, "adaptive", "A preset in conf/methods, such as adaptive, gradual or random-init.")
    m: int = setting(int, 32, "Size of the word matrices.", low=1, high=MAX_M)
    seed: int = setting(int, 0, "Seed of the start and of the order of phrases.", low=0, high=2**32 - 1)
    block: int = setting(
        int, 8, "Train m // block small models and fold them into one of size m. 0 trains one full matrix.", low=0
    )
    start: str = setting(str, "identity", "What the noise is added to.", choices=("identity", "gaussian"))
    noise: float | None = setting(float, None, "Standard deviation of the start's noise.", low=0)
    word_scores: bool = setting(bool, True, "Start each word's corner entry at its score as a one-word phrase.")
    stages: str = setting(
        str, "single", "gradual first fits one- and two-word phrases alone.", choices=("single", "gradual")
    )
    optimiser: str = setting(
        str,
        "adagrad",
        "adagrad updates after each phrase; batch and online are plain gradient descent on all phrases or on each.",
        choices=("adagrad", "batch", "online"),
    )
    loss: str = setting(str, "huber", "Loss on a phrase's error.", choices=("huber", "squared", "mean-squared"))
    learning_rate: float | None = setting(float, None, "Step size.", low=1e-12)
    penalty: float | None = setting(float, None, "Pull toward the identity (adagrad), else weight decay.", low=0)
    max_iter: int = setting(int, 50, "Most passes over the data in each stage.", low=1, high=1_000_000)
    early_stopping: bool = setting(bool, True, "Keep each stage's best iteration on validation rows.")
    patience: int | None = setting(int, None, "End a stage after this many passes with no gain; 0 never does.", low=0)
    rescale: bool = setting(bool, True, "Learn on a standard scale, and keep scores within the labels' range.")
    sharing: bool = setting(bool, True, "Give all words shared matrices, weighted by each word's score (adagrad).")
    stems: bool = setting(bool, True, "Let words that begin alike share part of their score (adagrad).")
    dropout: float | None = setting(
        float, None, "Chance that a pass leaves out a rare word (adagrad).", low=0, high=0.9
    )
    averaging: float = setting(float, 0.8, "Weight of earlier passes in the running average (adagrad).", low=0, high=1)
    lexicon: str | None = setting(str, None, "Prior word scores: vader, or a file of words and scores.")
    teacher: str | None = setting(str, None, "A sentence-transformers model, by name or folder, to learn from.")
    trust: float | None = setting(
        float, None, "The teacher's share in taught labels. Default: the best on validation rows.", low=0, high=1
    )
    unlabelled: str | None = setting(str, None, "A file of texts for the teacher to label.")
    continue_from: str | None = setting(str, None, "A model file to go on training.")

    @classmethod
    def for_method(cls, **chosen: Any) -> "Settings":
        """The defaults, then the method's preset, then every choice that is not None."""
        chosen = {name: value for name, value in chosen.items() if value is not None}
        method = cls.rules()["method"].check("method", chosen.get("method", cls.method))
        preset = read_yaml(conf_file("methods", method))
        return build(cls, {**preset, **chosen, "method": method})
