"""A trained model as an MLflow model: the folder, and logging it with a run.

The folder is written here in MLflow's documented layout. `mlflow.pyfunc.log_model` would reload the model and
compile its kernels on every run, and copy in any `uv.lock` that it finds in the current folder.
"""

import json
import platform
import shutil
import tempfile
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import mlflow.models
import numpy as np
import yaml
from mlflow import MlflowClient
from mlflow.entities import LoggedModelOutput
from mlflow.types import Schema, TensorSpec

from cmsm.model.file import save_model
from cmsm.model.model import Model
from cmsm.tracking import served

MODEL_NAME = "model"
LOADER = "cmsm_served_model"
REQUIREMENTS = ("mlflow", "numba", "numpy")
SCORING_CODE = ("*.py", "text/**/*.py", "model/**/*.py")
EXAMPLE = ["not bad", "not very good"]


def log_model(client: MlflowClient, run_id: str, model: Model, settings: Mapping[str, Any] | None = None) -> str:
    """Log the model as the run's output, with the run's parameters and any `settings`. Returns its MLflow id."""
    run = client.get_run(run_id)
    params = run.data.params | {name: str(value) for name, value in (settings or {}).items() if value is not None}
    model_id = client.create_logged_model(run.info.experiment_id, MODEL_NAME, run_id, params=params).model_id
    try:
        with tempfile.TemporaryDirectory() as folder:
            write_model_folder(model, Path(folder), run_id, model_id)
            client.log_model_artifacts(model_id, folder)
    except BaseException:
        client.finalize_logged_model(model_id, "FAILED")
        raise
    client.finalize_logged_model(model_id, "READY")
    client.log_outputs(run_id, [LoggedModelOutput(model_id, step=0)])
    return model_id


def describe_model(run_id: str | None = None, model_id: str | None = None) -> mlflow.models.Model:
    """The content of the MLmodel file."""
    # A tensor of objects hands every value over unchanged.
    # A string column would turn 5 and NaN into text, and any column costs each request two data frames.
    signature = mlflow.models.ModelSignature(
        inputs=Schema([TensorSpec(np.dtype(object), (-1,), served.COLUMN)]),
        outputs=Schema([TensorSpec(np.dtype(np.float64), (-1,))]),
    )
    example = {
        "artifact_path": "input_example.json",
        "serving_input_path": "serving_input_example.json",
        "type": "dataframe",
        "pandas_orient": "split",
    }
    description = mlflow.models.Model(
        run_id=run_id, model_id=model_id, signature=signature, saved_input_example_info=example
    )
    return description.add_flavor(
        "python_function",
        loader_module=LOADER,
        code="code",
        data=served.MODEL_FILE,
        env={"conda": "conda.yaml", "virtualenv": "python_env.yaml"},
        python_version=platform.python_version(),
    )


def write_model_folder(model: Model, folder: Path, run_id: str | None = None, model_id: str | None = None) -> None:
    save_model(model, folder / served.MODEL_FILE)
    description = describe_model(run_id, model_id)
    description.model_size_bytes = (folder / served.MODEL_FILE).stat().st_size
    description.save(folder / "MLmodel")
    for name, content in _small_files().items():
        (folder / name).write_text(content, encoding="utf-8")
    _copy_scoring_code(folder / "code")


def _small_files() -> dict[str, str]:
    python = platform.python_version()
    # A local label such as +cpu names a build that no index offers.
    pins = [f"{name}=={version(name).partition('+')[0]}" for name in REQUIREMENTS]
    conda = {
        "name": "cmsm-model",
        "channels": ["conda-forge"],
        "dependencies": [f"python={python}", "pip", {"pip": pins}],
    }
    virtualenv = {"python": python, "build_dependencies": ["pip"], "dependencies": ["-r requirements.txt"]}
    return {
        "requirements.txt": "\n".join(pins) + "\n",
        "conda.yaml": yaml.safe_dump(conda),
        "python_env.yaml": yaml.safe_dump(virtualenv),
        "input_example.json": json.dumps({"columns": [served.COLUMN], "data": [[text] for text in EXAMPLE]}),
        "serving_input_example.json": json.dumps({"inputs": EXAMPLE}),
    }


def _copy_scoring_code(code: Path) -> None:
    package = Path(__file__).parents[1]
    for pattern in SCORING_CODE:
        for source in package.glob(pattern):
            target = code / served.PACKAGE_FOLDER / source.relative_to(package.parent)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
    shutil.copyfile(served.__file__, code / f"{LOADER}.py")
