"""Settings of training."""

from dataclasses import dataclass, replace
from typing import Any

from cmsm.config.constraints import CONSTRAINTS
from cmsm.config.losses import LOSSES
from cmsm.config.optimisers import OPTIMISERS
from cmsm.config.presets import read_method
from cmsm.config.rules import Group, build, setting
from cmsm.errors import CmsmError


@dataclass(frozen=True)
class Settings(Group):
    """How to train. These defaults are the `adaptive` method; `for_method` lays a preset over them."""

    method: str = setting(
        str, "adaptive", "A method or rival in conf/methods, a YAML file, or module:name for your own estimator."
    )
    m: int = setting(int, 32, "Size of the word matrices.", low=1, high=10_000)
    seed: int = setting(int, 0, "Seed of the start and of the order of phrases.", low=0, high=2**32 - 1)
    block: int = setting(
        int, 8, "Train m // block small models and fold them into one; 0 trains one full matrix (batch, online).", low=0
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
        choices=OPTIMISERS,
    )
    loss: str = setting(str, "huber", "Loss on a phrase's error.", choices=LOSSES)
    constraint: str | None = setting(
        str, None, "What the matrices are held to after each pass (batch, online).", choices=CONSTRAINTS
    )
    learning_rate: float | None = setting(float, None, "Step size.", low=1e-12)
    penalty: float | None = setting(
        float, None, "Penalty on moving from the start (adagrad), else weight decay.", low=0
    )
    max_iter: int = setting(int, 50, "Most passes over the data in each stage.", low=1, high=1_000_000)
    early_stopping: bool = setting(bool, True, "Keep each stage's best iteration on rows that do not train.")
    patience: int | None = setting(int, None, "End a stage after this many passes with no gain; 0 never does.", low=0)
    rescale: bool = setting(
        bool, True, "Learn on a standard scale, and keep scores within the labels' range. adagrad always does."
    )
    sharing: bool = setting(bool, True, "Give all words shared matrices, weighted by each word's score (adagrad).")
    stems: bool = setting(bool, True, "Let words share part of their score through their pieces (adagrad).")
    function_words: bool = setting(bool, True, "Start the commonest negators and intensifiers as such (adagrad).")
    dropout: float | None = setting(
        float, None, "Chance that a pass leaves out a rare word (adagrad).", low=0, high=0.9
    )
    averaging: float | None = setting(
        float, None, "Weight of earlier passes in the running average (adagrad).", low=0, high=1
    )
    lexicon: str | None = setting(
        str, None, "Prior word scores: vader, or a file of words and scores. FILE@LOW..HIGH states its scale."
    )
    teacher: str | None = setting(
        str, None, "A sentence encoder or a fine-tuned transformer, by name or folder, to learn from."
    )
    trust: float | None = setting(
        float, None, "The teacher's share in taught labels. Default: the best on validation rows.", low=0, high=1
    )
    unlabelled: str | None = setting(str, None, "A file of texts for the teacher to label.")
    continue_from: str = setting(
        str,
        "auto",
        "A model to go on training: english, a file or a URI. auto takes english where it helps; none never does.",
    )

    def filled(self, **automatic: Any) -> Settings:
        """With these values for the settings that were left to the data."""
        return replace(self, **{name: value for name, value in automatic.items() if getattr(self, name) is None})

    @classmethod
    def for_method(cls, **chosen: Any) -> Settings:
        """The defaults, then the method's preset, then every choice that is not None."""
        chosen = {name: value for name, value in chosen.items() if value is not None}
        method = build(cls, chosen).method  # so that any later fault is the file's
        preset = read_method(method)
        try:
            return build(cls, {**preset, **chosen, "method": preset["method"]})
        except CmsmError as error:
            raise CmsmError(f"{method}: {error}") from None
