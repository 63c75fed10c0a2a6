"""What MLflow calls to load and query a logged model.

A logged model carries this file with the scoring code, in a package named by a digest of that code. So models of
different releases can share a process, with or without an installed cmsm.
"""

from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
lazy from mlflow.exceptions import MlflowException

from cmsm.errors import CmsmError
from cmsm.model.file import read_model
from cmsm.model.model import Details, Model

COLUMN = "text"
MODEL_FILE = "model.cmsm"
_UNNAMED = ([0], ["0"])  # the columns of a frame that pandas or `spark_udf` made from bare values


class ServedModel:
    """Takes whatever MLflow hands over: no signature admits both a plain list and a named column."""

    def __init__(self, model: Model) -> None:
        model.warm_up()
        self.model = model

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> Any:
        try:
            texts = texts_of(model_input)
            if params and params.get("details"):
                return detailed(self.model, self.model.details(texts))
            return self.model.score(texts)
        except CmsmError as error:
            # The scoring server hides the message of any other exception.
            raise MlflowException.invalid_parameter_value(str(error)) from None

    def get_raw_model(self) -> Model:
        return self.model


def texts_of(data: Any) -> list[Any]:
    """One item for each row of a list, an array, records or a frame. The model refuses any that is not text."""
    if isinstance(data, dict) or hasattr(data, "columns"):
        names = list(data if isinstance(data, dict) else data.columns)
        data = data[names[0 if names in _UNNAMED else text_place(names)]]
    items = _unwrapped(data)
    if not isinstance(items, list | tuple):
        return [items]
    if items and isinstance(items[0], dict):
        return [_unwrapped(item.get(COLUMN)) if isinstance(item, dict) else item for item in items]
    return list(items)


def text_place(columns: list[Any]) -> int:
    if columns.count(COLUMN) != 1:
        raise CmsmError(f"The input needs one column named {COLUMN!r}. It has: {columns!r:.200}")
    return columns.index(COLUMN)


def detailed(model: Model, details: Details, rows: slice = slice(None)) -> list[dict[str, Any]]:
    """An object for each text, in JSON's types."""
    scores = details.scores[rows].tolist()
    classes: list[Any] = [None] * len(scores)
    probabilities = classes
    if model.classes is not None and details.classes is not None and details.probabilities is not None:
        labels, classes = plain_labels(model.classes), plain_labels(details.classes[rows])
        probabilities = [dict(zip(labels, row, strict=True)) for row in details.probabilities[rows].tolist()]
    columns = scores, classes, probabilities, details.known_words[rows].tolist(), details.words[rows].tolist()
    names = "score", "class", "probabilities", "known_words", "words"
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def plain_labels(labels: np.ndarray) -> list[Any]:
    """Five stars are 5, not 5.0."""
    return [int(label) if isinstance(label, float) and label.is_integer() else label for label in labels.tolist()]


def _unwrapped(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


@cache
def _package_to_run() -> str:
    """The installed package if it has this very code, since its kernels are already compiled."""
    own, installed = Path(__file__).parents[1], find_spec("cmsm")
    for folder in (installed and installed.submodule_search_locations) or ():
        twins = {path: Path(folder, path.relative_to(own)) for path in own.rglob("*.py") if path.stat().st_size}
        if all(
            twin.is_file() and twin.read_bytes() == path.read_bytes().replace(own.name.encode(), b"cmsm")
            for path, twin in twins.items()
        ):
            return "cmsm"
    return own.name


def load_served(path: str) -> ServedModel:
    return ServedModel(read_model(path))


def _load_pyfunc(path: str) -> ServedModel:
    return import_module(f"{_package_to_run()}.tracking.served").load_served(path)
