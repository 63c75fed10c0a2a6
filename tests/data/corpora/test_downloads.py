"""Against a server on loopback. Every address is replaced first, so no test reaches the owners."""

import shutil
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from cmsm.config import DataSettings
from cmsm.data.corpora.downloads import DOWNLOADS, fingerprint
from cmsm.data.dataset import Dataset
from cmsm.data.sources import load_dataset
from cmsm.errors import CmsmError

LEXICON = "cosy\t0.5\r\nnot cosy\t-0.25\r\n"


@pytest.fixture
def server(tmp_path, monkeypatch):
    (tmp_path / "site").mkdir()
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name, source in list(DOWNLOADS.items()):
        monkeypatch.setitem(DOWNLOADS, name, replace(source, url=f"http://127.0.0.1:{server.server_port}/{name}.zip"))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def publish(name, files, texts=None, scores=None):
    with zipfile.ZipFile(f"site/{name}.zip", "w") as archive:
        for member, content in files.items():
            archive.writestr(member, content)
    if texts:
        DOWNLOADS[name] = replace(DOWNLOADS[name], fingerprint=fingerprint(Dataset(name, texts, scores)))


def load(name):
    return load_dataset(DataSettings(data=name))


def test_a_data_set_downloads_once_and_shows_its_terms(server, capsys):
    publish("scl-nma", {"SCL-NMA/SCL-NMA.txt": LEXICON, "readme.txt": ""}, ["not cosy", "cosy"], [-0.25, 0.5])
    assert load("scl-nma").texts == ["cosy", "not cosy"]
    assert "Terms of use: By Svetlana Kiritchenko" in capsys.readouterr().err
    shutil.rmtree("site")
    assert load("scl-nma").default_split == "phrases"
    assert capsys.readouterr().err == ""


def test_trees_download_into_a_folder(server):
    trees = {"trees/train.txt": "(3 (2 so) (3 warm))", "trees/dev.txt": "(1 dull)", "trees/test.txt": "(0 dire)"}
    publish("sst", trees, ["dull", "dire"], [1, 0])
    assert len(load("sst")) == 5
    assert sorted(path.name for path in Path("cache/data/sst").iterdir()) == ["dev.txt", "test.txt", "train.txt"]


def test_paths_in_the_archive_are_never_written(server, tmp_path):
    files = {"../../SCL-NMA.txt": LEXICON, f"{tmp_path}/escaped": "x"}
    publish("scl-nma", files, ["cosy", "not cosy"], [0.5, -0.25])
    assert len(load("scl-nma")) == 2
    written = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*") if path.is_file()}
    assert written == {"site/scl-nma.zip", "cache/data/SCL-NMA.txt"}


@pytest.mark.parametrize(
    ("prepare", "message"),
    [
        (lambda: publish("scl-nma", {"SCL-NMA.txt": LEXICON}), "not the published ones"),
        (lambda: publish("scl-nma", {"other.txt": LEXICON}), "the archive has no SCL-NMA.txt"),
        (lambda: Path("site/scl-nma.zip").write_text("<html>Please log in"), "not a zip file"),
        (lambda: None, "404"),
    ],
)
def test_a_wrong_download_is_not_kept(server, prepare, message):
    prepare()
    with pytest.raises(CmsmError, match=message):
        load("scl-nma")
    assert not Path("cache").exists()


def test_offline_the_error_says_which_file_to_put_where(server, tmp_path):
    server.shutdown()
    server.server_close()
    with pytest.raises(CmsmError, match="cannot be reached") as refused:
        load("scl-opp")
    place = tmp_path / "cache" / "data" / "SCL-OPP.txt"
    assert f"put its SCL-OPP.txt at {place}" in str(refused.value)
    place.parent.mkdir(parents=True)
    place.write_text(LEXICON)
    assert len(load("scl-opp")) == 2


@pytest.mark.ci
@pytest.mark.parametrize("name", DOWNLOADS)
def test_the_real_data_passes_the_content_check(real_data, server, monkeypatch, name):
    folder = real_data / "sst" if name == "sst" else real_data
    publish(name, {f"inner/{file}": (folder / file).read_bytes() for file in DOWNLOADS[name].files})
    digest = load(name).digest
    monkeypatch.delenv("CMSM_DATA")
    assert load(name).digest == digest
    assert Path("cache/data", DOWNLOADS[name].place).exists()
