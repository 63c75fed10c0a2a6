"""`--method module:name`: the user's own scikit-learn estimator, which is given raw texts."""

import hashlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module, invalidate_caches
from pathlib import Path
from traceback import extract_tb
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.base import clone, is_classifier

from cmsm.config import Settings
from cmsm.data.dataset import Dataset
from cmsm.errors import CmsmError, suggestion
from cmsm.rivals.table import FittedRival

_EXAMPLE = "as in my_models:pipeline for `pipeline` in my_models.py"


def make_estimator(method: str) -> Any:
    """A new, unfitted estimator from an instance, a class or a function of no arguments."""
    module_name, _, name = method.partition(":")
    if module_name.endswith(".py") or not all(part.isidentifier() for part in (*module_name.split("."), name)):
        raise CmsmError(f"The method {method!r} must be a module and a name in it, {_EXAMPLE}.")
    if os.getcwd() not in sys.path:  # last, so that a file of the user's hides no library
        sys.path.append(os.getcwd())
    invalidate_caches()
    with _blaming(method, "importing it"):
        try:
            module = import_module(module_name)
        except ModuleNotFoundError as error:
            if not f"{module_name}.".startswith(f"{error.name}."):
                raise
            raise CmsmError(f"{method}: there is no module {module_name!r} in {os.getcwd()}, or installed.") from None
    if not hasattr(module, name):
        public = [known for known in vars(module) if not known.startswith("_")]
        where = getattr(module, "__file__", None) or module_name
        raise CmsmError(f"{method}: {where} has no {name!r}. {suggestion(name, public) if public else ''}".strip())
    found = getattr(module, name)
    with _blaming(method, "making the estimator"):
        is_maker = isinstance(found, type) or (callable(found) and not hasattr(found, "fit"))
        estimator = found() if is_maker else found
        for needed in ("fit", "predict"):
            if not callable(getattr(estimator, needed, None)):
                raise CmsmError(
                    f"{method} gives a {type(estimator).__name__}, which has no `{needed}`. Name a scikit-learn "
                    "estimator that takes texts, its class, or a function that returns one."
                )
        return clone(estimator, safe=False)


def source_digest(method: str) -> str:
    make_estimator(method)
    source = getattr(sys.modules[method.partition(":")[0]], "__file__", None)
    return hashlib.sha256(Path(source).read_bytes() if source else b"").hexdigest()[:16]


def fit_own(settings: Settings, training: Dataset, validation: Dataset) -> FittedRival:
    """A classifier is given each label's place among the labels, from 0, and its score is the expected label."""
    method = settings.method
    estimator = make_estimator(method)
    _seed(estimator, settings.seed)
    levels, places = np.unique(training.scores, return_inverse=True)
    classifies = _is_classifier(estimator)
    if classifies and training.levels is None and len(levels) > 2:
        raise CmsmError(f"{method} is a classifier, but {training.name} has {len(levels):,} distinct scores.")
    with _blaming(method, "fit"):
        estimator.fit(training.texts, places if classifies else training.scores, **_weights(estimator, training))

    def call(function: str, rows: Dataset, *columns: int) -> np.ndarray:
        with _blaming(method, function):
            answers = np.asarray(getattr(estimator, function)(rows.texts), float)
        if answers.size != len(rows) * np.prod(columns) or not np.isfinite(answers).all():
            raise CmsmError(f"{method}: `{function}` must give finite numbers for each of the {len(rows):,} texts.")
        return answers.reshape(len(rows), *columns)

    if not classifies:
        return FittedRival(lambda rows: call("predict", rows), {})
    if hasattr(estimator, "predict_proba"):
        return FittedRival.of_classes(lambda rows: call("predict_proba", rows, len(levels)), levels, {})
    if len(levels) == 2 and hasattr(estimator, "decision_function"):  # bare classes would understate its AUC
        return FittedRival(lambda rows: np.interp(expit(call("decision_function", rows)), [0, 1], levels), {})
    return FittedRival(lambda rows: levels[call("predict", rows).astype(int)], {})


def _is_classifier(estimator: Any) -> bool:
    return is_classifier(estimator) if hasattr(estimator, "__sklearn_tags__") else hasattr(estimator, "predict_proba")


def _seed(estimator: Any, seed: int) -> None:
    """Runs can be repeated: each `random_state` that the user left unset takes the run's seed."""
    if hasattr(estimator, "get_params") and hasattr(estimator, "set_params"):
        unset = [key for key, value in estimator.get_params().items() if key.endswith("random_state") and value is None]
        estimator.set_params(**dict.fromkeys(unset, seed))


def _weights(estimator: Any, training: Dataset) -> dict[str, np.ndarray]:
    """A pipeline takes the weights under its last step's name."""
    if training.weights is None:
        return {}
    steps = getattr(estimator, "steps", None)
    return {f"{steps[-1][0]}__sample_weight" if steps else "sample_weight": training.weights}


@contextmanager
def _blaming(method: str, step: str) -> Iterator[None]:
    """Turn a failure of the user's code into an error that names the last line of theirs that ran."""
    try:
        yield
    except CmsmError:
        raise
    except Exception as error:
        stem = method.partition(":")[0].rpartition(".")[2]
        theirs = [frame for frame in extract_tb(error.__traceback__) if Path(frame.filename).stem == stem]
        where = f" ({theirs[-1].filename}, line {theirs[-1].lineno})" if theirs else ""
        raise CmsmError(f"{method} failed in {step}{where}: {type(error).__name__}: {str(error)[:500]}") from error
