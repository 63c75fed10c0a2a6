"""Running commands as a user would, in a folder of their own."""

import os
import subprocess
import sys
import time
from pathlib import Path


def environment() -> dict[str, str]:
    """This Python's programs first on the path, the folder's own store, and bytecode cached as it is by default."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("MLFLOW_", "PYTHONDONTWRITE"))}
    if "CMSM_DATA" in kept:
        kept["CMSM_DATA"] = os.path.abspath(kept["CMSM_DATA"])
    path = os.pathsep.join([str(Path(sys.executable).parent), kept["PATH"]])
    return {**kept, "PATH": path, "MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}


def run(command: list[str], folder: Path, **chosen: str) -> float:
    """Seconds from its start to its end. `chosen` are further environment variables."""
    variables, started = environment() | chosen, time.perf_counter()
    finished = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    if finished.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{finished.stderr}")
    return time.perf_counter() - started
