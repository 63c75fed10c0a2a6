"""Data sets that are fetched once from their owners, who do not allow or expect them to be shipped."""

import hashlib
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

lazy import pooch
lazy import requests

from cmsm.console import say
from cmsm.data.dataset import Dataset
from cmsm.data.streams import check_unpacked_size
from cmsm.errors import CmsmError
from cmsm.files import cache_folder, replacing

TIMEOUT_SECONDS = 20


@dataclass(frozen=True)
class Download:
    """`place` is the file or folder under CMSM_DATA; `files` are what it takes from the owners' zip archive."""

    url: str
    place: str
    files: tuple[str, ...]
    terms: str
    fingerprint: str


_SCL_FOLDER = "https://saifmohammad.com/WebDocs/lexiconstoreleaseonsclpage"
_SCL_TERMS = (
    "By Svetlana Kiritchenko and Saif M. Mohammad, National Research Council Canada (2016). "
    "Free for research; cite their paper, and do not redistribute it. See https://saifmohammad.com/WebPages/SCL.html"
)
DOWNLOADS = {
    "scl-opp": Download(f"{_SCL_FOLDER}/SCL-OPP.zip", "SCL-OPP.txt", ("SCL-OPP.txt",), _SCL_TERMS, "5550d359da2e8c65"),
    "scl-nma": Download(f"{_SCL_FOLDER}/SCL-NMA.zip", "SCL-NMA.txt", ("SCL-NMA.txt",), _SCL_TERMS, "c77e652aafeeb7a0"),
    "sst": Download(
        "https://nlp.stanford.edu/sentiment/trainDevTestTrees_PTB.zip",
        "sst",
        ("train.txt", "dev.txt", "test.txt"),
        "By Richard Socher and others, Stanford University (2013). Cite their paper. "
        "See https://nlp.stanford.edu/sentiment for the terms of use.",
        "34ddddbe6318793e",
    ),
}


def fingerprint(dataset: Dataset) -> str:
    """Identifies published content, whatever its line ends, letter case and order of rows.

    Of a data set with its own split only the held-out rows count: which rows train depends on the tokeniser.
    """
    if dataset.parts:
        dataset = dataset.take([*dataset.parts.validation, *dataset.parts.test])
    rows = sorted(
        f"{text.lower()}\t{score + 0.0:.3f}" for text, score in zip(dataset.texts, dataset.scores, strict=True)
    )
    return hashlib.sha256("\n".join(rows).encode(errors="surrogatepass")).hexdigest()[:16]


def download_folder() -> Path:
    return cache_folder() / "data"


def download(name: str, read: Callable[[Path], Dataset]) -> Path:
    """Fetch the data set, check it by what `read` makes of it, and only then put it in the cache."""
    source, target = DOWNLOADS[name], download_folder() / DOWNLOADS[name].place
    by_hand = (
        f"Get {source.url} yourself, and put its {', '.join(source.files)} "
        f"{'at' if len(source.files) == 1 else 'in'} {target}, or at {source.place} in the folder that CMSM_DATA names."
    )
    say(f"Downloading {name} from {source.url}\nTerms of use: {source.terms}")
    try:
        with tempfile.TemporaryDirectory() as scratch:
            archive, unpacked = Path(scratch, "download.zip"), Path(scratch, source.place)
            pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)(source.url, str(archive), None)
            folder = unpacked.parent if len(source.files) == 1 else unpacked
            _unpack(archive, source.files, folder)
            if fingerprint(read(unpacked)) != source.fingerprint:
                raise CmsmError("its texts and scores are not the published ones")
            for file in source.files:
                with replacing(target.parent / (folder / file).relative_to(scratch)) as copy:
                    shutil.copyfile(folder / file, copy)
    except (OSError, EOFError, CmsmError, zipfile.BadZipFile, zlib.error) as error:
        raise CmsmError(f"Could not download {name}: {_reason(error)}. {by_hand}") from error
    return target


def _reason(error: Exception) -> str:
    if isinstance(error, requests.ConnectionError | requests.Timeout):
        return "the server cannot be reached"
    return str(error).rstrip(".")


def _unpack(archive: Path, files: tuple[str, ...], folder: Path) -> None:
    """The wanted files go into the folder under our own names, wherever in the archive they are."""
    with zipfile.ZipFile(archive) as packed:
        check_unpacked_size("the archive", sum(member.file_size for member in packed.infolist()))
    pooch.get_logger().setLevel("WARNING")
    members = {Path(path).name.lower(): path for path in pooch.Unzip()(str(archive), "download", None)}
    folder.mkdir(exist_ok=True)
    for file in files:
        if file.lower() not in members:
            raise CmsmError(f"the archive has no {file}")
        shutil.move(members[file.lower()], folder / file)
