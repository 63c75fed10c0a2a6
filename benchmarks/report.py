"""`cmsm report` over 2,000 fold runs, beside merely fetching those runs with MLflow's own search."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import print_table, race

FOLDS = 2000
EXPERIMENT = "{method: [gradual, random-init], m: [2, 3], split: [rows, phrases], max_iter: 3, folds: 10, repeats: 25}"
FETCH = f"import mlflow; assert len(mlflow.search_runs(search_all_experiments=True)) > {FOLDS}"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {
            "MLFLOW_TRACKING_URI": f"sqlite:///{folder}/mlflow.db",
            "MLFLOW_DISABLE_TELEMETRY": "true",
        }

        def python(*arguments: str) -> str:
            command = [sys.executable, *arguments]
            done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            return done.stdout

        def report() -> None:
            covered = json.loads(python("-m", "cmsm", "report", "--json"))["folds"]
            assert covered == FOLDS, covered

        Path(folder, "many.yaml").write_text(EXPERIMENT)
        python("-m", "cmsm", "sweep", "many.yaml")
        seconds = race(
            {
                "mlflow.search_runs, fetching only": lambda: python("-c", FETCH),
                "cmsm report, with tables, figures and page": report,
                "cmsm sweep again, with nothing left to do": lambda: python("-m", "cmsm", "sweep", "many.yaml"),
            },
            rounds=2,
            warm_up=False,
        )
    peer = next(iter(seconds.values()))
    print_table(
        [f"{FOLDS:,} fold runs, from a new process", "Seconds", "Against fetching"],
        [(name, f"{time:.1f}", f"{time / peer:.2f}x") for name, time in seconds.items()],
    )


if __name__ == "__main__":
    main()
