"""What a fold is computed from: data, files and code. Digests tell when they change, and files travel to workers."""

import hashlib
import json
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import cmsm
from cmsm.config import DataSettings, Settings
from cmsm.data.dataset import Dataset
from cmsm.data.sources import load_dataset, load_lexicon
from cmsm.errors import CmsmError
from cmsm.workers import Workers, begin

_FOLD_CODE = "**/*.py"

Files = Mapping[str, tuple[str, bytes]]  # setting -> file name, content


@dataclass(frozen=True)
class Inputs:
    """The data set to fold, and others to train on as well. All are tokenised."""

    dataset: Dataset
    also: tuple[Dataset, ...] = ()


def load_inputs(data: DataSettings) -> Inputs:
    inputs = Inputs(load_dataset(data), tuple(_training_part(load_dataset(DataSettings(name))) for name in data.also))
    for dataset in (inputs.dataset, *inputs.also):
        _ = dataset.tokens, dataset.digest  # cached now, so that no worker works them out again
    return inputs


def begin_loading(workers: Workers, data: DataSettings) -> Callable[[], Inputs]:
    """Have an idle worker read the data meanwhile, unless it comes from an open file that only this process has."""
    load = partial(load_inputs, data)
    return (
        load if any(path.startswith(("/dev/", "/proc/")) for path in (data.data, *data.also)) else begin(workers, load)
    )


def _training_part(dataset: Dataset) -> Dataset:
    """A data set with a split of its own keeps its test rows unseen, so that the model can be judged on them too."""
    return dataset if dataset.parts is None else dataset.take(dataset.parts.train)


def pack_files(settings: Settings) -> Files:
    """The files that the settings name. A lexicon goes as its rows, since it may be a data set's name."""
    files = {}
    if settings.lexicon and settings.lexicon.lower() != "vader":
        lexicon = load_lexicon(settings.lexicon)
        rows = zip(lexicon.texts, lexicon.scores.tolist(), strict=True)
        lines = (json.dumps({"text": text, "score": score}) + "\n" for text, score in rows)
        files["lexicon"] = "lexicon.jsonl", "".join(lines).encode()
    for name in ("unlabelled", "continue_from"):
        if path := getattr(settings, name):
            try:
                files[name] = Path(path).name, Path(path).expanduser().read_bytes()
            except OSError as error:
                raise CmsmError(f"Cannot read {path}, given as {name}: {error.strerror}.") from error
    return files


@contextmanager
def unpacked(settings: Settings, files: Files) -> Iterator[Settings]:
    """The settings, naming copies of their files on this machine."""
    with tempfile.TemporaryDirectory() as folder:
        paths: dict[str, Any] = {}
        for name, (file_name, content) in files.items():
            path = Path(folder, name, file_name)
            path.parent.mkdir()
            path.write_bytes(content)
            paths[name] = str(path)
        try:
            yield replace(settings, **paths)
        except CmsmError as error:
            message = str(error)
            for name, copy in paths.items():
                message = message.replace(copy, getattr(settings, name))
            raise CmsmError(message) from error


def files_digest(settings: Settings, files: Files | None = None) -> str:
    """Changes with the content of the files that the settings name, or with a teacher's folder."""
    packed = pack_files(settings) if files is None else files
    contents = {name: hashlib.sha256(content).hexdigest() for name, (_, content) in packed.items()}
    teacher = sorted(Path(settings.teacher).rglob("*")) if settings.teacher else []
    return digest_of(contents, [(path.name, path.stat().st_size, path.stat().st_mtime) for path in teacher])


@cache
def code_digest() -> str:
    """Changes with any source file that can change a fold's result."""
    package = Path(cmsm.__file__).parent
    paths = sorted(path for pattern in _FOLD_CODE.split() for path in package.glob(pattern))
    return digest_of([path.read_text(encoding="utf-8") for path in paths])


def check_same_code(clients_digest: str) -> None:
    if clients_digest != code_digest():
        raise CmsmError("This worker runs other cmsm code than the client. Install the same version, and restart it.")


def digest_of(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]
