"""`cmsm.load`: a model from a file, a run or the registry."""

import os
from pathlib import Path

from cmsm.model.file import read_model
from cmsm.model.model import Model
from cmsm.tracking.served import MODEL_FILE


def is_uri(source: str | os.PathLike[str]) -> bool:
    return os.fspath(source).startswith(("runs:/", "models:/"))


def load(source: str | os.PathLike[str]) -> Model:
    """Read a model file, an MLflow model's folder, `runs:/ID` or `models:/NAME@ALIAS`.

    Only the matrices are read: no code that is stored with a model runs. MLflow is imported for URIs alone.
    """
    if is_uri(source):
        from cmsm.tracking.model_uris import fetch_model

        return fetch_model(os.fspath(source))
    in_folder = Path(source) / MODEL_FILE
    return read_model(in_folder if os.path.isfile(in_folder) else source)
