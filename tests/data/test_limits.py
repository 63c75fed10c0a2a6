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
LOAD_WITH_LITTLE_MEMORY = """
import resource, sys
import openpyxl, psutil
from cmsm.config import DataSettings
from cmsm.data.sources import load_dataset
from cmsm.errors import CmsmError
cap = psutil.Process().memory_info().vms + 200_000_000
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
try:
    load_dataset(DataSettings(data=sys.argv[1]))
except CmsmError as error:
    print(error)
"""

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")


def refusal(path):
    command = [sys.executable, "-c", LOAD_WITH_LITTLE_MEMORY, path]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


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
    assert "too big for the memory" in refusal(write_gzip("a.csv.gz", b"text,score\n", b"a" * 997 + b",1\n", 500))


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
