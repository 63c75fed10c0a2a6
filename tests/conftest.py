import json
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from hypothesis import settings

from benchmarks.ports import free_port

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


@contextmanager
def service(command, folder, port=None, environment=(), stop=signal.SIGKILL, **options):
    """A process with its own folder and log, ready once it listens on `port`, and ended with all its children."""
    folder.mkdir(exist_ok=True)
    log = folder / "service.log"
    with log.open("a") as stream:
        process = subprocess.Popen(
            list(map(str, command)),
            cwd=folder,
            env={**os.environ, **dict(environment)},
            stdout=stream,
            stderr=stream,
            start_new_session=True,
            **options,
        )
    try:
        deadline = time.monotonic() + 240
        while port and not _listens(port):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, stop)
        process.wait()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="session")
def postgres():
    """PostgreSQL on loopback. Calling this with a name makes that database, and returns its URI with a password."""
    psycopg = pytest.importorskip("psycopg")
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if initdb is None:
        pytest.skip("PostgreSQL is not installed")
    programs, port, password = Path(initdb).resolve().parent, free_port(), "test-password"
    owner = {"user": "postgres"} if os.geteuid() == 0 else {}  # PostgreSQL refuses to run as root
    with tempfile.TemporaryDirectory() as name:  # pytest's own folders are closed to other users
        folder = Path(name)
        (folder / "password").write_text(password)
        if owner:
            shutil.chown(folder, **owner)
        setup = ["-D", "data", "-U", "cmsm", "-A", "scram-sha-256", "--pwfile", "password", "-E", "UTF8", "--no-sync"]
        subprocess.run([programs / "initdb", *setup], cwd=folder, check=True, capture_output=True, **owner)
        command = [programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-F"]
        with service(command, folder, port, stop=signal.SIGQUIT, **owner):
            while subprocess.run([programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port)]).returncode == 1:
                time.sleep(0.1)

            def create(database):
                place = f"cmsm:{password}@127.0.0.1:{port}"
                with psycopg.connect(f"postgresql://{place}/postgres", autocommit=True) as connection:
                    connection.execute(f'CREATE DATABASE "{database}"')
                return f"postgresql+psycopg://{place}/{database}"

            yield create


@pytest.fixture(scope="session")
def mlflow_database(postgres):
    return postgres("mlflow")


@pytest.fixture(scope="session")
def _mlflow_server(mlflow_database, tmp_path_factory):
    port = free_port()
    command = [sys.executable, "-m", "mlflow", "server", "--port", port, "--workers", 1]
    environment = {"MLFLOW_BACKEND_STORE_URI": mlflow_database, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with service(command, tmp_path_factory.mktemp("server"), port, environment):
        yield f"http://127.0.0.1:{port}"


@pytest.fixture
def mlflow_server(_mlflow_server, own_folder, monkeypatch):
    """An MLflow server on PostgreSQL that also serves artifacts. Tests share it, and so its runs."""
    monkeypatch.setenv("MLFLOW_TRACKING_URI", _mlflow_server)
    return _mlflow_server


@pytest.fixture
def cluster(tmp_path_factory):
    """A Dask scheduler and two workers. Each has its own folder, and knows neither the store nor the data sets."""
    distributed = pytest.importorskip("distributed")
    port, dask = free_port(), [sys.executable, "-m", "dask"]
    address, loopback = (
        f"tcp://127.0.0.1:{port}",
        ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )
    with ExitStack() as running:

        def start(arguments, port=None):
            folder = tmp_path_factory.mktemp("dask")
            strange = {"CMSM_DATA": "", "CMSM_CACHE": str(folder), "MLFLOW_TRACKING_URI": "none"}
            return running.enter_context(service([*dask, *arguments, *loopback], folder, port, strange))

        scheduler = start(["scheduler", "--port", port], port)
        workers = [start(["worker", address, "--nthreads", 1, "--no-nanny"]) for _ in range(2)]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=240)
        yield SimpleNamespace(address=address, scheduler=scheduler, workers=workers)


@pytest.fixture
def run_cmsm(own_folder):
    """Runs a command in this process, and checks its exit code. With `--json`, returns the object."""
    from cmsm.cli import main

    def run(*arguments, code=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return json.loads(result.stdout) if "--json" in arguments else result

    return run


@pytest.fixture
def start_cmsm(own_folder):
    """Starts a command as a process, which is killed when the test ends."""
    with ExitStack() as running:
        yield lambda *arguments: running.enter_context(service([sys.executable, "-m", "cmsm", *arguments], Path.cwd()))


KILLING = """
import itertools, os, pkgutil, signal
from cmsm.cli import main

owner, calls = pkgutil.resolve_name({owner!r}), itertools.count(1)
real = getattr(owner, {name!r})
def fatal(*arguments):
    return os.kill(os.getpid(), signal.SIGKILL) if next(calls) == {call} else real(*arguments)
setattr(owner, {name!r}, fatal)
main()
"""


@pytest.fixture
def kill_cmsm(own_folder):
    """Runs a command as a process, which gets SIGKILL at a given call of a method, however fast the machine is."""

    def run(method, call, *arguments):
        owner, _, name = method.rpartition(".")
        script = KILLING.format(owner=owner, name=name, call=call)
        with service([sys.executable, "-c", script, *arguments], Path.cwd()) as process:
            assert process.wait() == -signal.SIGKILL, Path("service.log").read_text()

    return run


@pytest.fixture
def wait_until():
    def wait(condition, process=None):
        deadline = time.monotonic() + 240
        while not condition():
            assert time.monotonic() < deadline
            assert process is None or process.poll() is None, Path("service.log").read_text()
            time.sleep(0.05)

    return wait
