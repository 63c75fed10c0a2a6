"""What a fold is computed from: data, files and code. The client reads them, and digests tell when they change."""

import hashlib
import json
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import cmsm
from cmsm.config import DataSettings, Settings
from cmsm.data.dataset import Dataset
from cmsm.data.sources import load_also, load_dataset
from cmsm.model.model import Model
from cmsm.resources import load_resources, names_a_file
from cmsm.rivals.table import rival_named
from cmsm.training.resources import Resources
from cmsm.workers import Workers, begin


@dataclass(frozen=True)
class Inputs:
    """The data set to fold, and others to train on as well. All are tokenised."""

    dataset: Dataset
    also: tuple[Dataset, ...] = ()


def load_inputs(data: DataSettings) -> Inputs:
    inputs = Inputs(load_dataset(data), load_also(data))
    for dataset in (inputs.dataset, *inputs.also):
        _ = dataset.tokens, dataset.digest  # cached now, so that no worker works them out again
    return inputs


def begin_loading(workers: Workers, data: DataSettings) -> Callable[[], Inputs]:
    """Have an idle worker read the data meanwhile, unless it comes from an open file that only this process has."""
    read = partial(load_inputs, data)
    is_open_file = any(path.startswith(("/dev/", "/proc/")) for path in (data.data, *data.also))
    return read if is_open_file else begin(workers, read)


def named_files(settings: Settings) -> dict[str, str]:
    """The settings that name a file or a URI, which a worker may not be able to reach."""
    named = {"lexicon": settings.lexicon, "unlabelled": settings.unlabelled}
    named["continue_from"] = settings.continue_from if names_a_file(settings.continue_from) else None
    return {name: source for name, source in named.items() if source}


def load_files(settings: Settings, dataset: Dataset) -> Resources:
    """Their content, to send to workers."""
    start = named_files(settings).get("continue_from", "none")
    return load_resources(replace(settings, teacher=None, continue_from=start), dataset)


def resources_of(settings: Settings, inputs: Inputs, files: Resources | None) -> Resources:
    """All that a fit may learn from. With `files`, only the teacher and the ready model are looked for here."""
    if files is None:
        return load_resources(settings, inputs.dataset, inputs.also)
    start = "none" if files.earlier else settings.continue_from
    rest = replace(settings, lexicon=None, unlabelled=None, continue_from=start)
    found = load_resources(rest, inputs.dataset, inputs.also)
    return replace(found, lexicon=files.lexicon, unlabelled=files.unlabelled, earlier=files.earlier or found.earlier)


def model_bytes(model: Model) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model"))
        return path.read_bytes()


def rows_digest(*datasets: Dataset) -> str:
    return digest_of([(dataset.digest, dataset.scale) for dataset in datasets])


def files_digest(files: Resources) -> str:
    earlier = files.earlier and hashlib.sha256(model_bytes(files.earlier)).hexdigest()
    return digest_of(files.lexicon and rows_digest(files.lexicon), files.unlabelled, earlier)


def teacher_digest(teacher: str | None) -> str:
    """Changes with a teacher's folder."""
    paths = sorted(Path(teacher).rglob("*")) if teacher else []
    return digest_of([(path.name, path.stat().st_size, path.stat().st_mtime) for path in paths])


@cache
def code_digest() -> str:
    """Changes with any source file of the package, and with its ready model."""
    package = Path(cmsm.__file__).parent
    sources = [path.read_text(encoding="utf-8") for path in sorted(package.rglob("*.py"))]
    return digest_of(sources, [hashlib.sha256(path.read_bytes()).hexdigest() for path in package.rglob("*.cmsm")])


def method_digest(method: str) -> str:
    """Changes with the package and with the source of a user's own estimator, which is refused here if unusable."""
    rival = rival_named(method)
    return code_digest() + (rival.source_digest() if rival else "")


def digest_of(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]
