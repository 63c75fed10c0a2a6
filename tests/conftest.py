import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["MLFLOW_MODEL_CATALOG_URI"] = ""

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")

REAL_DATA = Path(os.environ.get("CMSM_DATA", Path(__file__).parents[2] / "shared" / "data")).resolve()


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Each test has its own working folder, and so its own default store and cache."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CMSM_CACHE", str(tmp_path / "cache"))
    for name in ("CMSM_DATA", "MLFLOW_TRACKING_URI", "MLFLOW_RUN_ID", "MLFLOW_EXPERIMENT_ID", "MLFLOW_EXPERIMENT_NAME"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def real_data(own_folder, monkeypatch):
    if not REAL_DATA.is_dir():
        pytest.skip("set CMSM_DATA to a folder of the real data sets")
    monkeypatch.setenv("CMSM_DATA", str(REAL_DATA))
    return REAL_DATA


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    """Built once, since MLflow's migrations take seconds."""
    from cmsm.tracking.store import open_store

    path = tmp_path_factory.mktemp("store") / "mlflow.db"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{path}")
        open_store()
    return path


@pytest.fixture
def new_store(empty_database, own_folder, monkeypatch):
    """Makes an empty store in a folder, points `MLFLOW_TRACKING_URI` at it, and returns that URI."""

    def make(folder):
        folder.mkdir(exist_ok=True)
        path = shutil.copyfile(empty_database, folder / "mlflow.db")
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("UPDATE experiments SET artifact_location = ?", [str(folder / "mlruns" / "0")])
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{path}")
        return f"sqlite:///{path}"

    return make


@pytest.fixture
def tracking_uri(new_store, tmp_path):
    return new_store(tmp_path)


@pytest.fixture
def store(tracking_uri):
    from cmsm.tracking.store import open_store

    return open_store()
