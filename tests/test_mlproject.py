import os
import subprocess
import sys
from pathlib import Path

import pytest

from cmsm.tracking.queries import find_rows
from cmsm.tracking.store import open_store

PROJECT = Path(__file__).parents[1]


def mlflow_run(entry_point, *parameters):
    """From the test's folder, with a store named relative to it."""
    command = [sys.executable, "-m", "mlflow", "run", PROJECT, "-e", entry_point, "--env-manager", "local"]
    command += [word for parameter in parameters for word in ("-P", parameter)]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = {**os.environ, "PATH": path, "MLFLOW_TRACKING_URI": "sqlite:///mlflow.db"}
    finished = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    assert not open_store().client.search_runs(["0"], "attributes.status != 'FINISHED'")
    return find_rows(open_store())[-1]


def test_the_main_job(tracking_uri):
    run = mlflow_run("main", "m=200")
    assert (run["kind"], run["data_name"], run["m"]) == ("train", "starter", 200)


@pytest.mark.ci
def test_the_main_job_on_real_data(real_data, tracking_uri, tmp_path):
    data = os.path.relpath(real_data / "SCL-OPP.txt")
    run = mlflow_run("main", "m=200", f"file={data}", "learning_rate=0.050", "rescale=true", "out=my model.cmsm")
    assert (run["kind"], run["data_name"], run["m"], run["learning_rate"]) == ("train", "scl-opp", 200, 0.05)
    assert run["test_mae"] < run["test_constant_mae"] and Path("my model.cmsm").exists()
    assert sum(path.stat().st_size for path in (tmp_path / "mlruns").rglob("*")) < 30e6


@pytest.mark.ci
@pytest.mark.parametrize("entry_point", ["cv", "sweep"])
def test_folds_hang_under_the_run_that_mlflow_made(entry_point, tracking_uri):
    Path("mine.yaml").write_text("m: 2")
    run = mlflow_run(entry_point, "folds=3", "max_iter=1", "experiment=mine.yaml" if entry_point == "sweep" else "m=2")
    assert (run["kind"], run["folds_finished"]) == (entry_point, 3)
    assert open_store().client.get_run(run["run_id"]).data.tags["mlflow.project.entryPoint"] == entry_point
