"""What MLflow calls to load and query a logged model.

Each logged model carries this file as a top-level module. It may run where cmsm is not installed, so it
imports the package only inside functions.
"""

import sys
from functools import cache, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from cmsm.model.model import Model

COLUMN = "text"
MODEL_FILE = "model.cmsm"
PACKAGE_FOLDER = "scoring-code"


class ServedModel:
    """Scores the `text` input. The signature lets any value through, so that a refusal can name the item."""

    def __init__(self, model: "Model") -> None:
        model.warm_up()
        _admit_lists()
        self.model = model

    def predict(self, model_input: dict[str, Any], params: dict[str, Any] | None = None) -> np.ndarray:
        from cmsm.errors import CmsmError

        try:
            return self.model.score(model_input[COLUMN].tolist())
        except CmsmError as error:
            from mlflow.exceptions import MlflowException

            # The scoring server hides the message of any other exception.
            raise MlflowException.invalid_parameter_value(str(error)) from None

    def get_raw_model(self) -> "Model":
        return self.model


@cache
def _admit_lists() -> None:
    """Reshape the input of our models, and of no others, before MLflow checks it against the signature.

    No one signature admits both a plain list and a named column, and MLflow has no hook before the check.
    """
    from mlflow.pyfunc import PyFuncModel

    predict = PyFuncModel.predict

    @wraps(predict)
    def reshape_and_predict(self: PyFuncModel, data: Any, params: dict[str, Any] | None = None) -> Any:
        return predict(self, _as_column(data) if isinstance(self._model_impl, ServedModel) else data, params)

    PyFuncModel.predict = reshape_and_predict  # type: ignore[method-assign]


def _as_column(data: Any) -> Any:
    """A list, an array, records or a frame as the signature's one input, with each value as it was sent."""
    if isinstance(data, dict) or hasattr(data, "columns"):
        if COLUMN not in data:
            return data  # MLflow names the missing column
        data = data[COLUMN]
    items = _unwrapped(data)
    if not isinstance(items, list | tuple):
        items = [items]
    elif items and type(items[0]) is not str:
        items = [_unwrapped(item.get(COLUMN) if isinstance(item, dict) else item) for item in items]
    return {COLUMN: np.fromiter(items, object, len(items))}


def _unwrapped(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def _load_pyfunc(path: str) -> ServedModel:
    # Last on the path: MLflow puts a model's code first, where this part of cmsm would hide an installed whole.
    carried = str(Path(__file__).parent / PACKAGE_FOLDER)
    if carried not in sys.path:
        sys.path.append(carried)
    from cmsm.model.file import read_model

    return ServedModel(read_model(path))
