"""pyproject.toml, the pins, conda.yaml, MLproject and the settings say the same."""

import ast
import re
import shlex
import sys
import tomllib
from importlib.metadata import packages_distributions
from itertools import chain
from pathlib import Path

import click
import pytest
import yaml
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from cmsm import __version__
from cmsm.cli import main
from cmsm.config import DataSettings, RunSettings, SearchSettings, Settings

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
CONDA = yaml.safe_load((ROOT / "conda.yaml").read_text())
MLPROJECT = yaml.safe_load((ROOT / "MLproject").read_text())


def versions(lines):
    pins = [re.fullmatch(r"([\w.-]+)==([\w.]+)( ; .*)?", line) for line in lines]
    assert all(pins), "only lines of the form name==version"
    return {canonicalize_name(pin[1]): pin[2] for pin in pins}


def pinned(file):
    return versions((ROOT / file).read_text().splitlines())


@pytest.mark.parametrize(
    ("file", "declared"),
    [
        ("requirements.txt", PROJECT["dependencies"]),
        ("requirements-extras.txt", list(chain(*PROJECT["optional-dependencies"].values()))),
    ],
)
def test_the_pins_satisfy_pyproject(file, declared):
    pins = pinned(file)
    for requirement in map(Requirement, declared):
        version = pins.get(canonicalize_name(requirement.name))
        assert version and version in requirement.specifier, f"{requirement}: run `make pins`"


def test_the_extras_change_no_other_pin():
    assert pinned("requirements.txt").items() <= pinned("requirements-extras.txt").items()


def test_conda_installs_the_pinned_dependencies_and_not_the_project():
    python, pip, packages = CONDA["dependencies"]
    constraint, *requirements = packages["pip"]
    assert (CONDA["channels"], pip) == (["conda-forge"], "pip")
    assert python.removeprefix("python=") in SpecifierSet(PROJECT["requires-python"])
    assert python == f"python={(ROOT / '.python-version').read_text().strip()}"
    assert constraint == "--constraint requirements.txt"
    names = [canonicalize_name(Requirement(line).name) for line in PROJECT["dependencies"]]
    assert versions(requirements) == {name: pinned("requirements.txt")[name] for name in names}


def test_names_and_versions_agree():
    assert (MLPROJECT["name"], CONDA["name"], MLPROJECT["conda_env"]) == (PROJECT["name"], "cmsm", "conda.yaml")
    assert PROJECT["version"] == __version__


@pytest.mark.parametrize(
    ("entry_point", "settings"),
    [
        ("main", {*Settings.rules(), *DataSettings.rules()}),
        ("cv", {*Settings.rules(), *DataSettings.rules(), *RunSettings.rules()} - {"fold"}),
        ("tune", {*Settings.rules(), *DataSettings.rules(), *SearchSettings.rules()} - {"fold"}),
        ("sweep", {"jobs", "scheduler"}),
        ("ratings", set()),
    ],
)
def test_each_entry_point_runs_a_command_that_takes_its_settings(entry_point, settings):
    entry = MLPROJECT["entry_points"][entry_point]
    words = shlex.split(entry["command"])
    assert words[:3] == ["python", "-m", "cmsm"]
    assert set(re.findall(r"{(\w+)}", entry["command"])) == set(entry["parameters"])
    command = main
    for word in words[3:]:
        if isinstance(command, click.Group) and word.isalpha():
            command = command.get_command(click.Context(command), word)
    assert command and not isinstance(command, click.Group)
    assert settings <= {parameter.name for parameter in command.params}
    # A declared default is always passed, and so would override a method's preset.
    assert not set(entry["parameters"]) & set(Settings.rules())


def test_every_library_that_the_package_imports_is_declared():
    requirements = chain(PROJECT["dependencies"], *PROJECT["optional-dependencies"].values())
    declared = {canonicalize_name(Requirement(line).name) for line in requirements}
    source = "\n".join(path.read_text(encoding="utf-8") for path in (ROOT / "cmsm").rglob("*.py"))
    nodes = list(ast.walk(ast.parse(source)))
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    owners = packages_distributions()
    for module in {name.partition(".")[0] for name in modules} - sys.stdlib_module_names - {"cmsm"}:
        assert declared & set(map(canonicalize_name, owners.get(module, [module]))), module


def test_sqlalchemy_1_cannot_be_installed_with_it():
    (needed,) = (line for line in map(Requirement, PROJECT["dependencies"]) if line.name == "sqlalchemy")
    assert not needed.specifier.contains("1.4.54")
