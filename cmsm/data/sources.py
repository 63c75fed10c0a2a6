"""From a data set's name or path to its rows."""

import os
from collections.abc import Mapping
from dataclasses import replace
from importlib.resources import as_file, files
from pathlib import Path

from cmsm.config import DataSettings
from cmsm.console import say
from cmsm.data.corpora.downloads import DOWNLOADS, download, download_folder, fingerprint
from cmsm.data.corpora.mpqa import DOCUMENT_LIST, corpus_folder, read_mpqa
from cmsm.data.corpora.sst import TREE_FILES, read_sst, tree_folder
from cmsm.data.dataset import Dataset
from cmsm.data.labels import read_labels
from cmsm.data.scales import split_scale
from cmsm.data.scored_tables import read_scored
from cmsm.errors import CmsmError, suggestion

NAMES = ("starter", *DOWNLOADS, "mpqa")
STARTER = Path(__file__).with_name("starter.tsv")
_SCL_BY_ROWS = {1178: "scl-opp", 3207: "scl-nma"}
_MPQA_PLACES = ("mpqa-2.0.tar.gz", "database.mpqa.2.0.tar.gz", "database.mpqa.2.0", "mpqa")


def load_dataset(settings: DataSettings) -> Dataset:
    """A name wins over a file of that name; write ./sst for the file. Columns and encoding apply to paths only."""
    name = settings.data.lower()
    if name == "starter":
        return replace(read_scored(STARTER), name=name, default_split="phrases", published=True)
    if name in NAMES:
        return replace(_read_path(locate(name), DataSettings()), published=True)
    path = Path(os.path.expanduser(settings.data))
    if not settings.data or not os.path.exists(path):
        hint = "" if path.suffix or len(path.parts) > 1 else f" Nor is it a data set's name. {suggestion(name, NAMES)}"
        raise CmsmError(f"There is no file or folder {settings.data!r}.{hint}")
    return _read_path(path, settings)


def load_also(settings: DataSettings) -> tuple[Dataset, ...]:
    """The other data sets to train on, without the rows that their own splits hold out."""
    others = []
    for source, scale in map(split_scale, settings.also):
        other = load_dataset(DataSettings(source))
        others.append(replace(other if other.parts is None else other.take(other.parts.train), scale=scale))
    return tuple(others)


def load_lexicon(source: str | os.PathLike[str] | Mapping[str, float]) -> Dataset:
    """Words and scores on the lexicon's own scale: `vader`, a data set's name, a table or a dict."""
    if isinstance(source, Mapping):
        scores, names = read_labels(list(source.values()), what="the lexicon")
        return Dataset("the lexicon", list(source), scores, names=names)
    name_or_path, scale = split_scale(os.fspath(source))
    if name_or_path.lower() == "vader":
        with as_file(files("vaderSentiment") / "vader_lexicon.txt") as path:
            return replace(read_scored(path, text_column="1", score_column="2"), name="vader")
    if name_or_path.lower() in NAMES:
        return load_dataset(DataSettings(data=name_or_path))
    if not os.path.exists(path := Path(os.path.expanduser(name_or_path))):
        raise CmsmError(f"lexicon must be vader or a file of words and scores; there is no file {name_or_path!r}.")
    return replace(read_scored(path, lexicon=True), scale=scale)


def locate(name: str) -> Path:
    """In CMSM_DATA, else in the cache, else from the owners."""
    chosen = os.environ.get("CMSM_DATA")
    places = _MPQA_PLACES if name == "mpqa" else [DOWNLOADS[name].place]

    def look_in(folder: Path) -> Path | None:
        paths = (folder / place for place in places)
        return next((at for at in paths if at.is_file() or tree_folder(at) or corpus_folder(at)), None)

    if found := (chosen and look_in(Path(chosen).expanduser())) or look_in(download_folder()):
        return found
    if name == "mpqa":
        raise CmsmError(
            "The MPQA corpus is behind a licence form, so it cannot be downloaded for you. Request version 2.0 at "
            f"https://mpqa.cs.pitt.edu, then give the archive's path as the data, or save it as {places[0]} in "
            f"{download_folder()} or in the folder that CMSM_DATA names."
        )
    return download(name, lambda path: _read_path(path, DataSettings()))


def _read_path(path: Path, settings: DataSettings) -> Dataset:
    if path.is_dir():
        if folder := tree_folder(path):
            return replace(read_sst(folder, settings.encoding), published=True)
        if folder := corpus_folder(path):
            return replace(read_mpqa(folder), published=True)
        raise CmsmError(
            f"{path} is a folder, but holds neither SST's trees ({', '.join(TREE_FILES)}) "
            f"nor the MPQA corpus ({DOCUMENT_LIST}). For a table, name the file."
        )
    if path.name.lower().endswith((".tar", ".tar.gz", ".tgz")):
        return replace(read_mpqa(path), published=True)
    dataset = read_scored(path, settings.encoding, settings.text_column, settings.score_column)
    if dataset.parts and settings.split is None:
        say(f"{path}: its column named split is used only with --split own, or by evaluate with --part.")
    name = _SCL_BY_ROWS.get(len(dataset))
    if name and fingerprint(dataset) == DOWNLOADS[name].fingerprint:
        return replace(dataset, name=name, default_split="phrases", published=True)
    if dataset.pos or path.name.lower().startswith(("scl-opp", "scl-nma")):
        return replace(dataset, default_split="phrases", published=True)  # an edited copy, which keeps its file's name
    return dataset
