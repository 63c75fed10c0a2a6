"""The code that a logged model carries: its loader, and every module of the package that this imports."""

import ast
import hashlib
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

_ROOT = Path(__file__).parents[2]
_LOADER = "cmsm.tracking.served"


def write_carried_code(folder: Path) -> str:
    """Write the package under a name of its own. Returns the module that MLflow is to import."""
    package, files = _renamed_package()
    for name, content in files.items():
        (folder / package / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / package / name).write_bytes(content)
    return _LOADER.replace("cmsm", package)


@cache
def _renamed_package() -> tuple[str, dict[str, bytes]]:
    found: dict[str, bytes] = {}
    waiting = [_LOADER]
    while waiting:
        path = _file_of(waiting.pop())
        if path and (name := path.relative_to(_ROOT / "cmsm").as_posix()) not in found:
            found[name] = path.read_bytes()
            waiting += _modules_named_in(found[name])
    package = f"cmsm_{hashlib.sha256(repr(sorted(found.items())).encode()).hexdigest()[:12]}"
    parts = "|".join({Path(name).parts[0].removesuffix(".py") for name in found})
    ours = re.compile(rf"\bcmsm(?=\.({parts})\b| import )".encode())
    folders = {(folder / "__init__.py").as_posix(): b"" for name in found for folder in Path(name).parents}
    return package, folders | {name: ours.sub(package.encode(), source) for name, source in found.items()}


def _file_of(module: str) -> Path | None:
    """None for a package: its `__init__.py` holds nothing that scoring needs."""
    path = _ROOT.joinpath(*module.split(".")).with_suffix(".py")
    return path if path.is_file() else None


def _modules_named_in(source: bytes) -> Iterator[str]:
    """By an import anywhere in the file, or by a string for `import_module`."""
    for node in ast.walk(ast.parse(source)):
        names = []
        if isinstance(node, ast.ImportFrom):
            names = [str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names)]
        elif isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            names = [node.value]
        yield from (name for name in names if re.fullmatch(r"cmsm(\.\w+)+", name))
