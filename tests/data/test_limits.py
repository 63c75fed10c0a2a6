"""Input past a limit is refused with a message, by a process that could not hold it."""

import gzip
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

from cmsm.config import DataSettings
from cmsm.data import streams
from cmsm.data.sources import load_dataset
from cmsm.errors import CmsmError

MEGABYTE = 1_000_000
LONG_ROW = b"a" * 997 + b",1\n"
LOAD_WITH_LITTLE_MEMORY = """
import resource, sys
import openpyxl, psutil
from cmsm.config import DataSettings
from cmsm.data.sources import load_dataset
from cmsm.errors import CmsmError
cap = psutil.Process().memory_info().vms + int(sys.argv[2])
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
try:
    load_dataset(DataSettings(data=sys.argv[1]))
except CmsmError as error:
    print(error)
"""

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")


def refusal(path, megabytes=200):
    command = [sys.executable, "-c", LOAD_WITH_LITTLE_MEMORY, path, str(megabytes * MEGABYTE)]
    finished = subprocess.run(command, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


def write_gzip(path, start, piece, megabytes):
    Path(path).write_bytes(gzip.compress(start) + gzip.compress(piece * (MEGABYTE // len(piece))) * megabytes)
    return path


@linux_only
def test_an_endless_line():
    path = write_gzip("a.csv.gz", b"text,score\n", b"a", 300)
    assert "line 2: a row is over the limit of 10,000,000 characters" in refusal(path)


@linux_only
def test_an_endless_quoted_cell():
    path = write_gzip("a.csv.gz", b'text,score\ngood,1\n"', b"a" * 999 + b"\n", 300)
    assert 'line 3: a " opens a cell, and none closes it within 10,000,000 characters' in refusal(path)


@linux_only
def test_a_file_over_the_limit():
    with open("a.csv", "wb") as stream:
        stream.truncate(streams.MAX_UNPACKED_BYTES + 1)
    assert "over the limit of 2,000,000,000 bytes" in refusal("a.csv")


@linux_only
@pytest.mark.ci
def test_a_gzip_file_that_unpacks_past_the_limit():
    assert "over the limit of 2,000,000,000 bytes" in refusal(write_gzip("a.csv.gz", b"", b"ab,1\n", 5000))


@linux_only
@pytest.mark.ci
def test_a_table_within_the_limits_but_beyond_memory():
    Path("a.csv.gz").write_bytes(gzip.compress(b"text,score\n" + LONG_ROW * 500_000, compresslevel=1))
    assert "too big for the memory" in refusal("a.csv.gz")


@linux_only
@pytest.mark.ci
@pytest.mark.parametrize("megabytes", [500, 700, 900])
def test_a_table_beyond_memory_that_declares_a_small_size(megabytes):
    path = write_gzip("a.csv.gz", b"text,score\n", LONG_ROW, 900)
    assert "too big for the memory" in refusal(path, megabytes)


def test_a_table_is_refused_before_the_memory_runs_out_and_read_if_it_fits(monkeypatch):
    Path("a.csv").write_bytes(b"text,score\n" + LONG_ROW * 3000)
    pyarrow.parquet.write_table(pyarrow.table({"text": ["a" * 997] * 3000, "score": [1] * 3000}), "a.parquet")
    for name in ("a.csv", "a.parquet"):
        monkeypatch.setattr(streams, "free_bytes", lambda: 7 * MEGABYTE)
        assert len(load_dataset(DataSettings(name))) == 3000
        monkeypatch.setattr(streams, "free_bytes", lambda: 2 * MEGABYTE)
        with pytest.raises(CmsmError, match=f"{name} is too big for the memory"):
            load_dataset(DataSettings(name))


@linux_only
def test_archives_that_declare_too_much():
    member = tarfile.TarInfo("docs/a/b")
    member.size = streams.MAX_UNPACKED_BYTES + 1
    write_gzip("a.tar.gz", member.tobuf(), b"\0", 1)
    with zipfile.ZipFile("a.xlsx", "w") as archive:
        archive.writestr("xl/sharedStrings.xml", "<sst/>")
        archive.filelist[0].file_size = member.size
    assert "over the limit of 2,000,000,000 bytes" in refusal("a.tar.gz")
    assert "over the limit of 2,000,000,000 bytes" in refusal("a.xlsx")


def test_too_many_rows(monkeypatch):
    monkeypatch.setattr(streams, "MAX_ROWS", 1000)
    Path("a.csv").write_text("good,1\n" * 1001)
    with pytest.raises(CmsmError, match="over the limit of 1,000 rows"):
        load_dataset(DataSettings("a.csv"))


def test_parquet_that_repeats_a_long_text_counts_every_copy(monkeypatch):
    monkeypatch.setattr(streams, "MAX_UNPACKED_BYTES", MEGABYTE)
    pyarrow.parquet.write_table(pyarrow.table({"text": ["a" * 10_000] * 200, "score": [1] * 200}), "a.parquet")
    with pytest.raises(CmsmError, match="over the limit of 1,000,000 bytes"):
        load_dataset(DataSettings("a.parquet"))
