"""The YAML files of methods, experiments and search spaces."""

import os
from functools import cache
from pathlib import Path
from typing import Any

lazy import yaml

from cmsm.errors import CmsmError, suggestion

MAX_YAML_BYTES = 1_000_000


def conf_folder(kind: str) -> Path:
    """A wheel carries conf/ inside the package; a clone has it beside the package."""
    package = Path(__file__).parents[1]
    return (package if (package / "conf").is_dir() else package.parent) / "conf" / kind


def conf_names(kind: str) -> list[str]:
    return [path.stem for path in conf_folder(kind).glob("*.yaml")]


def is_yaml(name: str) -> bool:
    return name.lower().endswith((".yaml", ".yml"))


def is_estimator(method: str) -> bool:
    """Whether the method is the `module:name` of a user's own."""
    return ":" in method and not is_yaml(method)


def conf_file(kind: str, name_or_path: str) -> Path:
    """A YAML file of `methods`, `experiments` or `spaces`, by name or path."""
    if is_yaml(name_or_path):
        return Path(name_or_path).expanduser()
    if name_or_path not in (names := conf_names(kind)):
        raise CmsmError(f"{name_or_path!r} is not one of the {kind}. {suggestion(name_or_path, names)}")
    return conf_folder(kind) / f"{name_or_path}.yaml"


def read_method(name: str, via: tuple[Path, ...] = ()) -> dict[str, Any]:
    """A method's settings, with `method` itself. `name` is a preset, a YAML file, or an estimator's `module:name`.

    A file adjusts the method that it names, else the preset that it is named after, else the defaults.
    """
    if is_estimator(name):
        return {"method": name}
    path = conf_file("methods", name)
    if is_yaml(name) and path.resolve() in via:
        raise CmsmError(f"{path} names itself as its method.")
    settings = {key: value for key, value in read_yaml(path).items() if value is not None}
    base = str(settings.pop("method", path.stem if path.stem in conf_names("methods") else ""))
    if not base or not is_yaml(name):
        return {**settings, "method": name}
    try:
        return read_method(str(path.parent / base) if is_yaml(base) else base, (*via, path.resolve())) | settings
    except CmsmError as error:
        raise CmsmError(f"{path}: {error}") from None


def read_yaml(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The mapping in a YAML file, with `learning-rate` and `Learning_Rate` read as `learning_rate`.

    Values stay as they were typed, like those of flags: YAML's own guesses make 8 of 010, and False of the label no.
    """

    @cache  # an alias is read once, however often it is used
    def content_of(node: Any) -> Any:
        if node is None or node.tag.endswith(":null"):
            return None
        if node.id != "mapping":
            return node.value if node.id == "scalar" else list(map(content_of, node.value))
        mapping = {}
        for key, value in node.value:
            name = str(content_of(key)).strip().lower().replace("-", "_")
            if name in mapping:
                raise CmsmError(f"{path}, line {key.start_mark.line + 1}: {name!r} is given twice.")
            mapping[name] = content_of(value)
        return mapping

    try:
        if os.path.getsize(path) > MAX_YAML_BYTES:
            raise CmsmError(f"{path} is over {MAX_YAML_BYTES:,} bytes, too large for a settings file.")
        with open(path, "rb") as stream:
            content = content_of(yaml.compose(stream, yaml.SafeLoader))
    except OSError as error:
        raise CmsmError(f"Cannot read {path}: {error.strerror}.") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise CmsmError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(content, dict | None):
        raise CmsmError(f"{path} must hold lines of the form `name: value`.")
    return content or {}
