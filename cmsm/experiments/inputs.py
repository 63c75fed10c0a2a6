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
from cmsm.loading import is_uri, load
from cmsm.model.model import Model
from cmsm.resources import names_a_file
from cmsm.workers import Workers, begin

MODEL_FILE = "model.cmsm"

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
    read = partial(load_inputs, data)
    is_open_file = any(path.startswith(("/dev/", "/proc/")) for path in (data.data, *data.also))
    return read if is_open_file else begin(workers, read)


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
    if settings.unlabelled:
        files["unlabelled"] = _file(settings.unlabelled, "unlabelled")
    if names_a_file(source := settings.continue_from or "none"):
        held = is_uri(source) or Path(source).is_dir()
        files["continue_from"] = (MODEL_FILE, model_bytes(load(source))) if held else _file(source, "continue_from")
    return files


def _file(path: str, setting: str) -> tuple[str, bytes]:
    try:
        return Path(path).name, Path(path).expanduser().read_bytes()
    except OSError as error:
        raise CmsmError(f"Cannot read {path}, given as {setting}: {error.strerror}.") from error


def model_bytes(model: Model) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, MODEL_FILE))
        return Path(folder, MODEL_FILE).read_bytes()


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
    """Changes with any source file of the package, and with its ready model."""
    package = Path(cmsm.__file__).parent
    sources = [path.read_text(encoding="utf-8") for path in sorted(package.rglob("*.py"))]
    return digest_of(sources, [hashlib.sha256(path.read_bytes()).hexdigest() for path in package.rglob("*.cmsm")])


def check_same_code(clients_digest: str) -> None:
    if clients_digest != code_digest():
        raise CmsmError("This worker runs other cmsm code than the client. Install the same version, and restart it.")


def digest_of(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]
