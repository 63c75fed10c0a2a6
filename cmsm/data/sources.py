"""From a data set's name or path to its rows."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from importlib.resources import as_file, files
from pathlib import Path

from cmsm.config import DataSettings
from cmsm.data.corpora.downloads import DOWNLOADS, download, download_folder, fingerprint
from cmsm.data.corpora.mpqa import DOCUMENT_LIST, corpus_folder, read_mpqa
from cmsm.data.corpora.sst import TREE_FILES, read_sst, tree_folder
from cmsm.data.dataset import Dataset
from cmsm.data.folders import open_folders
from cmsm.data.labels import read_labels
from cmsm.data.numbers import is_number, number_in
from cmsm.data.scales import Scale, sides_of, split_scale
from cmsm.data.scored_tables import dataset_of, read_scored, read_texts
from cmsm.data.streams import NotText
from cmsm.errors import CmsmError, suggestion

NAMES = ("starter", *DOWNLOADS, "mpqa")
STARTER = Path(__file__).with_name("starter.tsv")
_SCL_BY_ROWS = {1178: "scl-opp", 3207: "scl-nma"}
_MPQA_PLACES = ("mpqa-2.0.tar.gz", "database.mpqa.2.0.tar.gz", "database.mpqa.2.0", "mpqa")


def load_dataset(settings: DataSettings, role: str = "data") -> Dataset:
    """A name wins over a file of that name; write ./sst for the file. Columns and encoding apply to paths only."""
    name = settings.data.lower()
    if name in NAMES:
        _check_no_columns(name, settings)
        found = _read_path(STARTER if name == "starter" else locate(name), DataSettings(), "published")
        return replace(found, name=name, default_split="phrases", published=True) if name == "starter" else found
    path = Path(os.path.expanduser(settings.data))
    if not settings.data or not os.path.exists(path):
        hint = "" if path.suffix or len(path.parts) > 1 else f" Nor is it a data set's name. {suggestion(name, NAMES)}"
        raise CmsmError(f"There is no file or folder {settings.data!r}.{hint}")
    return _read_path(path, settings, role)


def load_also(settings: DataSettings) -> tuple[Dataset, ...]:
    """The other data sets to train on, without the rows that their own splits hold out."""
    shared = replace(settings, split=None, weight_column=None, group_column=None, time_column=None)
    numbers, others = list(map(number_in, settings.labels)), []
    for source, scale in map(split_scale, settings.also):
        # Numbers go by their own scale, unless none is stated and the labels' order is another, as in 5,4,3,2,1.
        by_scale = all(map(is_number, settings.labels)) and (scale or numbers == sorted(numbers))
        own = replace(shared, data=source, labels=() if by_scale else settings.labels)
        try:
            other = load_dataset(replace(own, encoding="utf-8"), "also")
        except NotText:  # the encoding may be meant for the main data alone
            other = load_dataset(own, "also")
        others.append(_with_scale(other if other.parts is None else other.take(other.parts.train), scale))
    return tuple(others)


def load_lexicon(source: str | os.PathLike[str] | Mapping[str, float]) -> Dataset:
    """Words and scores on the lexicon's own scale: `vader`, a data set's name, a table or a dict."""
    if isinstance(source, Mapping):
        scores, names = read_labels(list(source.values()), what="the lexicon")
        return _with_scale(Dataset("the lexicon", list(source), scores, names=names), None)
    name_or_path, scale = split_scale(os.fspath(source))
    if name_or_path.lower() == "vader":
        with as_file(files("vaderSentiment") / "vader_lexicon.txt") as path:
            columns = DataSettings(text_column="1", score_column="2")
            return replace(read_scored(path, columns, "published"), name="vader", scale=scale)
    if name_or_path.lower() in NAMES:
        return _with_scale(load_dataset(DataSettings(data=name_or_path)), scale)
    if not os.path.exists(path := Path(os.path.expanduser(name_or_path))):
        raise CmsmError(f"lexicon must be vader or a file of words and scores; there is no file {name_or_path!r}.")
    with _without_options("a lexicon", "columns named text and score, and numbers for scores"):
        return _with_scale(read_scored(path, DataSettings(odd_labels="keep" if scale else "refuse"), "lexicon"), scale)


def load_unlabelled(path: str) -> list[str]:
    with _without_options("unlabelled texts", "a column named text"):
        return read_texts(os.path.expanduser(path))


@contextmanager
def _without_options(what: str, columns: str) -> Iterator[None]:
    """Where an error advises an option that is for the main data, add advice that works."""
    try:
        yield
    except CmsmError as error:
        if " --" not in str(error):
            raise
        remedy = f"That option does not reach {what}: save the file as UTF-8, with {columns}."
        raise CmsmError(f"{str(error).rstrip('.')}. {remedy}") from None


def _with_scale(dataset: Dataset, scale: Scale | None) -> Dataset:
    return replace(dataset, scale=scale or dataset.scale, sides=None if scale else sides_of(dataset))


def _check_no_columns(name: str, settings: DataSettings) -> None:
    for setting in ("weight_column", "group_column", "time_column"):
        if getattr(settings, setting) is not None:
            raise CmsmError(f"{name} has no column {getattr(settings, setting)!r} (--{setting.replace('_', '-')}).")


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
    return download(name, lambda path: _read_path(path, DataSettings(), "published"))


def _read_path(path: Path, settings: DataSettings, role: str) -> Dataset:
    if folder := path.is_dir() and tree_folder(path):
        _check_no_columns(str(path), settings)
        return replace(read_sst(folder, settings.encoding), published=True, scale=(0, 2, 4))
    if corpus := corpus_folder(path) or (path.name.lower().endswith((".tar", ".tar.gz", ".tgz")) and path):
        _check_no_columns(str(path), settings)
        return replace(read_mpqa(corpus), published=True)
    if path.is_dir():
        if table := open_folders(path, settings.encoding, settings.labels):
            return dataset_of(table, settings, role)
        raise CmsmError(
            f"{path} is a folder, but holds neither folders of .txt files named for their labels (such as pos and "
            f"neg), nor SST's trees ({', '.join(TREE_FILES)}), nor the MPQA corpus ({DOCUMENT_LIST}). "
            "For a table, name the file."
        )
    dataset = read_scored(path, settings, role)
    name = _SCL_BY_ROWS.get(len(dataset))
    if name and fingerprint(dataset) == DOWNLOADS[name].fingerprint:
        return replace(dataset, name=name, default_split="phrases", published=True)
    if not dataset.parts and (dataset.pos or path.name.lower().startswith(("scl-opp", "scl-nma"))):
        return replace(dataset, default_split="phrases", published=True)  # an edited copy, which keeps its file's name
    return dataset
