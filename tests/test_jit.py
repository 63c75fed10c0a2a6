"""Each test runs a small kernel in new processes, from a copy of the compiling code."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import cmsm
from cmsm.jit import source_files

MODULES = {
    "__init__": "",
    "unrelated": "",
    "limits": "LIMIT = 64\n",
    "capping": """
from cmsm.jit import helper
from cmsm.limits import LIMIT

@helper
def cap(number, extra):
    return min(number, LIMIT) + extra
""",
    "kernels": """
from cmsm import (
    capping,
)
from cmsm.jit import kernel

@kernel
def capped(number):
    return capping.cap(number, extra=0)
""",
}
REPORT = "print(capped(100), 'compiled' if capped.compiled().stats.cache_misses else 'loaded')"


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "cmsm"
    folder.mkdir()
    for name in ("jit.py", "compiler.py"):
        shutil.copy(Path(cmsm.__file__).with_name(name), folder)
    for name, source in MODULES.items():
        (folder / f"{name}.py").write_text(source)
    return folder


def run(package, first="pass"):
    environment = os.environ | {"PYTHONPATH": str(package.parent), "NUMBA_CACHE_DIR": str(package.parent / "cache")}
    command = [sys.executable, "-B", "-c", f"from cmsm.kernels import capped; {first}; {REPORT}"]
    return subprocess.check_output(command, cwd=package.parent, env=environment, text=True).strip()


def test_a_kernel_recompiles_after_an_edit_to_what_it_reaches_and_no_other(package):
    assert run(package) == "64 compiled"
    (package / "unrelated.py").write_text("LIMIT = 1\n")
    assert run(package) == "64 loaded"
    (package / "limits.py").write_text("LIMIT = 32\n")
    assert run(package) == "32 compiled"


def test_small_work_loads_a_cached_kernel_but_compiles_none(package):
    ask = "import numba; print(capped.sized(0.01) is capped.plain)"
    assert run(package, ask).split() == ["True", "64", "compiled"]
    assert run(package, ask).split() == ["False", "64", "loaded"]


def test_old_code_is_not_cached_as_that_of_an_edit_made_while_it_ran(package):
    edit = "import time, pathlib; time.sleep(0.05); pathlib.Path('cmsm/limits.py').write_text('LIMIT = 32')"
    assert run(package, edit) == "64 compiled"
    assert run(package) == "32 compiled"


@pytest.mark.parametrize(("pattern", "share"), [("*.nbi", 0), ("*.nbc", 0.5)])
def test_a_damaged_cache_is_made_again(package, pattern, share):
    run(package)
    (file,) = package.parent.rglob(pattern)
    os.truncate(file, int(file.stat().st_size * share))
    assert [run(package), run(package)] == ["64 compiled", "64 loaded"]


def test_code_cached_for_other_types_is_not_run(package):
    run(package, "capped(0.5)")
    for_floats, for_integers = sorted(package.parent.rglob("*.nbc"))
    shutil.copy(for_floats, for_integers)
    assert run(package) == "64 compiled"


def test_scoring_depends_on_its_intrinsics_and_on_no_command():
    files = {file.relative_to(Path(cmsm.__file__).parent).as_posix() for file in source_files("cmsm.model.full")}
    assert {"jit.py", "compiler.py", "model/simd/intrinsics.py", "text/intrinsics.py", "text/keys.py"} <= files
    assert not any(file.startswith("cli/") for file in files)
