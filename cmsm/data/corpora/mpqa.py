"""Scored phrases from the raw MPQA 2.0 opinion corpus, by Table 1 of Asaadi and Rudolph (2017)."""

import re
import tarfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from cmsm.data.dataset import Dataset
from cmsm.data.streams import check_unpacked_size, reading
from cmsm.errors import CmsmError

DOCUMENT_LIST = "doclist.mpqaOriginalSubset"
ANNOTATIONS = "gateman.mpqa.lre.2.0"
MAX_MEMBERS = 100_000
_SIGNS = {"negative": -1, "neutral": 0, "positive": 1}
_STRENGTHS = {"medium": 0.5, "high": 1.0, "extreme": 1.0}
_SUBJECTIVE = re.compile(r"\t(\d{1,9}),(\d{1,9})\t\w+\tGATE_(?:expressive-subjectivity|direct-subjective)\s(.*)")
_ATTRIBUTE = re.compile(r'(?<![\w-])(polarity|intensity|implicit)="([^"]*)"')
_WANTED = re.compile(rf"(?:^|/)({re.escape(DOCUMENT_LIST)}|docs/[^/]+/[^/]+|man_anns/.+/{re.escape(ANNOTATIONS)})$")


def corpus_folder(folder: Path) -> Path | None:
    return next((at for at in (folder, folder / "database.mpqa.2.0") if (at / DOCUMENT_LIST).is_file()), None)


def read_mpqa(path: Path) -> Dataset:
    """From the archive or the corpus's folder. A phrase that recurs keeps its first score, by document name."""
    with reading(str(path)):
        read = (lambda name: (path / name).read_bytes()) if path.is_dir() else _archive_reader(path)

    def text_of(name: str) -> str:
        # Offsets count characters, although the corpus's README says bytes.
        with reading(f"{name} in {path}"):
            return read(name).decode(errors="replace")

    scores: dict[str, float] = {}
    for document in sorted(text_of(DOCUMENT_LIST).split()):
        if ".." in Path(document).parts or Path(document).is_absolute():
            raise CmsmError(f"{path}: {DOCUMENT_LIST} names {document!r}, which lies outside the corpus.")
        annotations = text_of(f"man_anns/{document}/{ANNOTATIONS}")
        for phrase, score in scored_spans(text_of(f"docs/{document}"), annotations):
            scores.setdefault(phrase, score)
    if not scores:
        raise CmsmError(f"{path} holds no annotation with a polarity and an intensity.")
    return Dataset("mpqa", list(scores), np.array(list(scores.values())))


def scored_spans(text: str, annotations: str) -> Iterator[tuple[str, float]]:
    for start, end, rest in _SUBJECTIVE.findall(annotations):
        attributes = dict(_ATTRIBUTE.findall(rest))
        sign, strength = _SIGNS.get(attributes.get("polarity", "")), _STRENGTHS.get(attributes.get("intensity", ""))
        phrase = " ".join(text[int(start) : int(end)].lower().split())
        if phrase and sign is not None and strength and attributes.get("implicit") != "true":
            yield phrase, sign * strength


def _archive_reader(path: Path) -> Callable[[str], bytes]:
    """The needed files go to memory in one pass, so that no name in the archive ever becomes a path on disk."""
    files, size = {}, 0
    try:
        with tarfile.open(path) as archive:
            for count, member in enumerate(archive):
                check_unpacked_size(str(path), size := size + member.size)
                if count > MAX_MEMBERS:
                    raise CmsmError(f"{path} is over the limit of {MAX_MEMBERS:,} files in an archive.")
                wanted = member.isfile() and _WANTED.search(member.name)
                if wanted and (stream := archive.extractfile(member)):
                    files[wanted[1]] = stream.read()
    except tarfile.TarError as error:
        raise CmsmError(f"{path} is damaged, or not a tar archive.") from error

    def read(name: str) -> bytes:
        if name not in files:
            raise CmsmError(f"{path} is not the MPQA 2.0 corpus: it has no {name}.")
        return files[name]

    return read
