"""A trained model as an MLflow model: the folder, and logging it with a run.

The folder is written here in MLflow's documented layout. `mlflow.pyfunc.log_model` would reload the model and
compile its kernels on every run, and copy in any `uv.lock` that it finds in the current folder.
"""

import json
import platform
import tempfile
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import mlflow.models
import yaml
from mlflow import MlflowClient
from mlflow.entities import LoggedModelOutput, Metric
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

from cmsm.model.file import save_model
from cmsm.model.model import Model
from cmsm.tracking import served
from cmsm.tracking.carried_code import write_carried_code

MODEL_NAME = "model"  # by this name plain MLflow finds runs:/ID/model
REQUIREMENTS = ("mlflow", "numba", "numpy")
SCORE_PREFIXES = ("test_", "validation_")
EXAMPLE = ["not bad", "not very good"]


def log_model(
    client: MlflowClient,
    run_id: str,
    model: Model,
    settings: Mapping[str, Any] | None = None,
    name: str = MODEL_NAME,
) -> str:
    """Log the model as the run's output, with the run's parameters and scores so far. Returns its MLflow id."""
    run = client.get_run(run_id)
    params = run.data.params | {key: str(value) for key, value in (settings or {}).items() if value is not None}
    model_id = client.create_logged_model(run.info.experiment_id, name, run_id, params=params).model_id
    try:
        with tempfile.TemporaryDirectory() as folder:
            write_model_folder(model, Path(folder), run_id, model_id)
            client.log_model_artifacts(model_id, folder)
    except BaseException:
        client.finalize_logged_model(model_id, "FAILED")
        raise
    client.finalize_logged_model(model_id, "READY")
    client.log_outputs(run_id, [LoggedModelOutput(model_id, step=0)])
    # With the same times and steps, the run's own history gains no point.
    scores = [point for point in run.data.to_proto().metrics if point.key.startswith(SCORE_PREFIXES)]
    client.log_batch(run_id, [Metric(p.key, p.value, p.timestamp, p.step, model_id=model_id) for p in scores])
    return model_id


def write_model_folder(model: Model, folder: Path, run_id: str | None = None, model_id: str | None = None) -> None:
    save_model(model, folder / served.MODEL_FILE)
    signature = mlflow.models.ModelSignature(
        outputs=Schema([ColSpec("double")]), params=ParamSchema([ParamSpec("details", "boolean", False)])
    )
    example = {
        "artifact_path": "input_example.json",
        "serving_input_path": "serving_input_example.json",
        "type": "dataframe",
        "pandas_orient": "split",
    }
    description = mlflow.models.Model(
        run_id=run_id,
        model_id=model_id,
        signature=signature,
        saved_input_example_info=example,
        model_size_bytes=(folder / served.MODEL_FILE).stat().st_size,
    )
    description.add_flavor(
        "python_function",
        loader_module=write_carried_code(folder / "code"),
        code="code",
        data=served.MODEL_FILE,
        env={"conda": "conda.yaml", "virtualenv": "python_env.yaml"},
        python_version=platform.python_version(),
    )
    description.save(folder / "MLmodel")
    for name, content in _small_files().items():
        (folder / name).write_text(content, encoding="utf-8")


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
