import os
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
    for name in ("CMSM_DATA", "MLFLOW_TRACKING_URI", "MLFLOW_RUN_ID", "MLFLOW_EXPERIMENT_ID"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def real_data(own_folder, monkeypatch):
    if not REAL_DATA.is_dir():
        pytest.skip("set CMSM_DATA to a folder of the real data sets")
    monkeypatch.setenv("CMSM_DATA", str(REAL_DATA))
    return REAL_DATA
