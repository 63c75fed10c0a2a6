"""Every setting, once: type, default, range and help. Flags, YAML files and search spaces derive from here."""

import math
import numbers
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, TypeVar

from cmsm.errors import CmsmError, suggestion

MAX_M = 10_000
MAX_YAML_BYTES = 1_000_000
RIVAL_METHODS = (
    "constant",
    "bow-ridge",
    "bow-ologit",
    "tfidf-ridge",
    "ologreg",
    "vader",
    "fasttext",
    "svr",
    "embeddings",
)
_TRUTH = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
_KIND_NAMES = {int: "a whole number", float: "a number", bool: "true or false", str: "text", tuple: "a list of names"}


@dataclass(frozen=True)
class Rule:
    """What one setting may hold. A kind of `tuple` is a list of strings, and a flag that can be repeated."""

    kind: type
    help: str
    low: float | None = None
    high: float | None = None
    choices: tuple[str, ...] = ()

    def check(self, name: str, typed: Any) -> Any:
        """The value as its kind, from a value or from how people type one."""
        try:
            value = self._convert(typed)
        except (ValueError, TypeError, KeyError, OverflowError):
            raise CmsmError(f"{name} must be {_KIND_NAMES[self.kind]}, got {typed!r}.") from None
        if self.low is not None and value < self.low:
            raise CmsmError(f"{name} must be at least {self.low}, got {typed}.")
        if self.high is not None and value > self.high:
            raise CmsmError(f"{name} must be at most {self.high}, got {typed}.")
        if self.choices and value not in self.choices:
            raise CmsmError(f"{name} cannot be {value!r}. {suggestion(value, self.choices)}")
        return value

    def _convert(self, typed: Any) -> Any:
        if self.kind is bool:
            return _TRUTH[str(typed).lower()]
        if self.kind is tuple:
            return tuple(map(os.fspath, typed if isinstance(typed, list | tuple) else [typed]))
        if isinstance(typed, bool):
            raise TypeError
        if self.kind is str:
            return str(typed) if isinstance(typed, int) else os.fspath(typed)
        if self.kind is int and isinstance(typed, numbers.Integral):
            return int(typed)
        number = float(typed)
        if not math.isfinite(number) or number != self.kind(number):
            raise ValueError
        return self.kind(number)


def setting(kind: type, default: Any, help: str, **limits: Any) -> Any:
    """A field of a settings group. A default of None means that the data decides."""
    return field(default=default, metadata={"rule": Rule(kind, help, **limits)})


@dataclass(frozen=True)
class Group:
    """Base of the settings groups: checks and converts every field on construction."""

    def __post_init__(self) -> None:
        for entry in fields(self):
            value = getattr(self, entry.name)
            if value is not None or entry.default is not None:
                object.__setattr__(self, entry.name, entry.metadata["rule"].check(entry.name, value))

    @classmethod
    def rules(cls) -> dict[str, Rule]:
        return {entry.name: entry.metadata["rule"] for entry in fields(cls)}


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


AnyGroup = TypeVar("AnyGroup", bound=Group)


def check_names(values: Mapping[str, Any], *groups: type[Group]) -> None:
    known = [name for group in groups for name in group.rules()]
    for name in values:
        if name not in known:
            raise CmsmError(f"Unknown setting {name!r}. {suggestion(str(name), known)}")


def build(group: type[AnyGroup], values: Mapping[str, Any]) -> AnyGroup:
    """A group from named values, where None means the default."""
    check_names(values, group)
    return group(**{name: value for name, value in values.items() if value is not None})


def pick(group: type[Group], values: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the values that belong to the group."""
    return {name: values[name] for name in group.rules() if name in values}


def conf_folder(kind: str) -> Path:
    """A wheel carries conf/ inside the package; a clone has it beside the package."""
    package = Path(__file__).parent
    return (package if (package / "conf").is_dir() else package.parent) / "conf" / kind


def conf_file(kind: str, name_or_path: str) -> Path:
    """A YAML file of `methods`, `experiments` or `spaces`, by name or path."""
    if name_or_path.lower().endswith((".yaml", ".yml")):
        return Path(name_or_path)
    named = {path.stem: path for path in conf_folder(kind).glob("*.yaml")}
    if name_or_path not in named:
        raise CmsmError(f"{name_or_path!r} is not one of the {kind}. {suggestion(name_or_path, named)}")
    return named[name_or_path]


def read_yaml(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The mapping in a YAML file, with `learning-rate` and `Learning_Rate` read as `learning_rate`."""
    import yaml

    def mapping_without_repeats(loader: Any, node: Any) -> dict[str, Any]:
        mapping = {}
        for key, value in node.value:
            name = str(loader.construct_object(key)).strip().lower().replace("-", "_")
            if name in mapping:
                raise CmsmError(f"{path}, line {key.start_mark.line + 1}: {name!r} is given twice.")
            mapping[name] = loader.construct_object(value, deep=True)
        return mapping

    class Loader(yaml.SafeLoader):
        pass

    Loader.add_constructor("tag:yaml.org,2002:map", mapping_without_repeats)
    try:
        if os.path.getsize(path) > MAX_YAML_BYTES:
            raise CmsmError(f"{path} is over {MAX_YAML_BYTES:,} bytes, too large for a settings file.")
        with open(path, "rb") as stream:
            content = yaml.load(stream, Loader)
    except OSError as error:
        raise CmsmError(f"Cannot read {path}: {error.strerror}.") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise CmsmError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(content, dict | None):
        raise CmsmError(f"{path} must hold lines of the form `name: value`.")
    return content or {}
