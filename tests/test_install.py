"""The project as users get it: through `mlflow run`, from a wheel or a git URL, and outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cmsm.tracking.queries import find_rows
from cmsm.tracking.store import open_store

pytestmark = pytest.mark.ci

ROOT = Path(__file__).parents[1]
TOOLS = Path(sys.executable).parent


def call(*command, cwd=None, **environment):
    finished = subprocess.run(
        list(map(str, command)), cwd=cwd, env={**os.environ, **environment}, capture_output=True, text=True
    )
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A new repository of the work tree's files, so that changes not yet committed are tested too."""
    folder = tmp_path_factory.mktemp("repository")
    for name in call("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).stdout.splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for arguments in (["init", "-b", "main"], ["add", "."], [*identity, "commit", "-m", "Copy"]):
        call("git", *arguments, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    """Built from the source archive, as `python -m build` does."""
    folder = tmp_path_factory.mktemp("dist")
    call(sys.executable, "-m", "build", "--outdir", folder, repository)
    return next(folder.glob("*.whl"))


def install(source, folder):
    """Installs the project alone, ahead of this environment's copy, and returns a function that runs its command."""
    call(sys.executable, "-m", "pip", "install", "--no-deps", "--target", folder, source)
    imported = call(sys.executable, "-c", "import cmsm; print(cmsm.__file__)", PYTHONPATH=str(folder))
    assert Path(imported.stdout.strip()).is_relative_to(folder)

    def cmsm(*arguments, **environment):
        finished = call(folder / "bin" / "cmsm", *arguments, "--json", PYTHONPATH=str(folder), **environment)
        return json.loads(finished.stdout)

    return cmsm


def assert_the_main_job_finished():
    (run,) = find_rows(open_store(create=False))
    assert (run["kind"], run["status"], run["m"], run["data_name"]) == ("train", "FINISHED", 200, "starter")
    assert run["test_mae"] < run["test_constant_mae"]


@pytest.mark.parametrize("manager", ["conda", "local"])
def test_the_main_job_in_a_fresh_clone(repository, monkeypatch, manager):
    call("git", "clone", repository, "clone")
    monkeypatch.chdir("clone")
    command = [TOOLS / "mlflow", "run", ".", "-P", "m=200"]
    others = [folder for folder in os.environ["PATH"].split(os.pathsep) if Path(folder) != TOOLS]
    if manager == "local":
        call(*command, "--env-manager", "local", PATH=os.pathsep.join([str(TOOLS), *others]))
    elif os.environ.get("MLFLOW_CONDA_HOME") or shutil.which("conda"):
        assert "activate mlflow-" in call(*command, PATH=os.pathsep.join(others)).stderr
    else:
        pytest.skip("conda is not installed")
    assert_the_main_job_finished()
    assert call("git", "status", "--porcelain").stdout == ""


def test_the_main_job_from_a_git_url(repository):
    # MLflow runs a file:// URL in place, so git maps a scheme of our own to the folder.
    mapping = {
        "GIT_CONFIG_KEY_0": f"url.{repository.as_uri()}.insteadOf",
        "GIT_CONFIG_VALUE_0": "local://host/cmsm.git",
    }
    command = [TOOLS / "mlflow", "run", "local://host/cmsm.git", "-P", "m=200", "--env-manager", "local"]
    finished = call(*command, PATH=f"{TOOLS}{os.pathsep}{os.environ['PATH']}", GIT_CONFIG_COUNT="1", **mapping)
    assert "Fetching project from local://host/cmsm.git" in finished.stderr
    assert_the_main_job_finished()


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_works_outside_the_checkout(request, repository, tracking_uri, tmp_path, source):
    package = request.getfixturevalue("wheel") if source == "wheel" else f"git+{repository.as_uri()}"
    cmsm = install(package, tmp_path / "site")
    small = ["--m", 8, "--folds", 3, "--max-iter", 3]
    assert cmsm("train", *small)["test_pearson"] > 0.5
    assert cmsm("cv", *small, "--jobs", 1)["test_pearson"] > 0.5
    assert cmsm("tune", *small, "--trials", 2, "--jobs", 1)["trials"] == 2
    assert Path(cmsm("report")["page"]).is_file()


def test_a_read_only_install_with_no_cache_trains_and_scores(wheel, tracking_uri, tmp_path):
    site, blocked = tmp_path / "site", tmp_path / "blocked"
    cmsm = install(wheel, site)
    # Permissions do not stop root, but a file where a cache folder would go stops everyone.
    for cache in list(site.rglob("__pycache__")):
        shutil.rmtree(cache)
        cache.touch()
    blocked.touch()
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "CMSM_CACHE", "NUMBA_CACHE_DIR"], str(blocked / "home"))
    files = sorted(site.rglob("*"))
    call("chmod", "-R", "a-w", site)
    try:
        assert cmsm("train", "--m", 8, "--out", "model.cmsm", **homes)["test_pearson"] > 0.5
        Path("many.txt").write_text("very good\nvery bad\n" * 5000)  # enough to need the compiled kernels
        good, bad, *_ = cmsm("score", "model.cmsm", "--input", "many.txt", **homes)["results"]
    finally:
        call("chmod", "-R", "u+w", site)
    assert good["score"] > 0 > bad["score"]
    assert sorted(site.rglob("*")) == files


def test_scoring_needs_numpy_and_numba_alone(wheel, tmp_path):
    """As docs/scoring.md has it, in an environment with nothing else. The command line also needs click."""
    call(sys.executable, "-m", "venv", "small")
    tools = tmp_path / "small" / "bin"

    def small(*command):
        return call(tools / command[0], *command[1:], PYTHONPATH="").stdout

    small("pip", "install", "--no-deps", wheel)
    small("pip", "install", "--constraint", ROOT / "requirements.txt", "numpy", "numba")
    code = "import cmsm; m = cmsm.load('english'); print(*m.classify(['superb', 'awful'] * 50_000)[:2])"
    assert small("python", "-c", code).split() == ["positive", "negative"]
    assert next((tmp_path / "small").rglob("english-NOTICE.txt")).stat().st_size
    small("pip", "install", "--constraint", ROOT / "requirements.txt", "click")
    assert json.loads(small("cmsm", "score", "english", "superb", "--json"))["results"][0]["score"] > 0
