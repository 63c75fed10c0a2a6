"""The YAML files of methods, experiments and search spaces."""

import os
from pathlib import Path
from typing import Any

from cmsm.errors import CmsmError, suggestion

MAX_YAML_BYTES = 1_000_000


def conf_folder(kind: str) -> Path:
    """A wheel carries conf/ inside the package; a clone has it beside the package."""
    package = Path(__file__).parents[1]
    return (package if (package / "conf").is_dir() else package.parent) / "conf" / kind


def conf_file(kind: str, name_or_path: str) -> Path:
    """A YAML file of `methods`, `experiments` or `spaces`, by name or path."""
    if name_or_path.lower().endswith((".yaml", ".yml")):
        return Path(name_or_path)
    named = {path.stem: path for path in conf_folder(kind).glob("*.yaml")}
    if name_or_path not in named:
        raise CmsmError(f"{name_or_path!r} is not one of the {kind}. {suggestion(name_or_path, named)}")
    return named[name_or_path]


def read_yaml(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The mapping in a YAML file, with `learning-rate` and `Learning_Rate` read as `learning_rate`."""
    import yaml

    def mapping_without_repeats(loader: Any, node: Any) -> dict[str, Any]:
        mapping = {}
        for key, value in node.value:
            name = str(loader.construct_object(key)).strip().lower().replace("-", "_")
            if name in mapping:
                raise CmsmError(f"{path}, line {key.start_mark.line + 1}: {name!r} is given twice.")
            mapping[name] = loader.construct_object(value, deep=True)
        return mapping

    class Loader(yaml.SafeLoader):
        pass

    Loader.add_constructor("tag:yaml.org,2002:map", mapping_without_repeats)
    try:
        if os.path.getsize(path) > MAX_YAML_BYTES:
            raise CmsmError(f"{path} is over {MAX_YAML_BYTES:,} bytes, too large for a settings file.")
        with open(path, "rb") as stream:
            content = yaml.load(stream, Loader)
    except OSError as error:
        raise CmsmError(f"Cannot read {path}: {error.strerror}.") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise CmsmError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(content, dict | None):
        raise CmsmError(f"{path} must hold lines of the form `name: value`.")
    return content or {}
