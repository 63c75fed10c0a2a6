"""`cmsm.load`: the ready model, or a model from a file, a run or the registry."""

import os
from pathlib import Path

from cmsm.model.file import read_model
from cmsm.model.model import Model
from cmsm.tracking.served import MODEL_FILE
lazy from cmsm.tracking.model_uris import fetch_model

READY_MODELS = {"english": Path(__file__).parent / "model" / "english.cmsm"}


def is_uri(source: str | os.PathLike[str]) -> bool:
    return os.fspath(source).startswith(("runs:/", "models:/"))


def load(source: str | os.PathLike[str]) -> Model:
    """Read `english`, a model file, an MLflow model's folder, `runs:/ID` or `models:/NAME@ALIAS`.

    The name `english` always means the ready model: a file of that name is "./english", or a `Path`.
    Only the matrices are read: no code that is stored with a model runs. MLflow is imported for URIs alone.
    """
    if isinstance(source, str) and source in READY_MODELS:
        return read_model(READY_MODELS[source])
    if is_uri(source):
        return fetch_model(os.fspath(source))
    in_folder = Path(source) / MODEL_FILE
    return read_model(in_folder if os.path.isfile(in_folder) else source)
