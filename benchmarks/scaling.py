"""How training time and memory grow with the number of phrases and with m, and what compiling costs. Needs SST."""

import pickle
import resource
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.processes import run
from benchmarks.timing import print_table
from cmsm.config import DataSettings, Settings
from cmsm.data.dataset import Dataset
from cmsm.data.sources import load_dataset
from cmsm.training.fit import fit


def train(rows: int, m: int) -> list[str]:
    """Two passes over copies of SST's phrases, tokenising included."""
    sst = load_dataset(DataSettings(data="sst"))
    settings, copies = Settings(m=m, max_iter=2), 1 + rows // len(sst)
    fit(settings, sst.take(range(2000)), None)
    before, started = _peak_megabytes(), time.perf_counter()
    phrases = Dataset("copies", (sst.texts * copies)[:rows], np.resize(sst.scores, rows))
    model = fit(settings, phrases, None).model
    seconds, tokens = time.perf_counter() - started, len(phrases.tokens.ids)
    figures = f"{seconds:.1f} s", f"{seconds / tokens * 1e6:.2f}", f"{_peak_megabytes() - before:.0f} MB"
    return [f"{rows:,}", str(m), *figures, f"{len(pickle.dumps(model)) / 1e6:.0f} MB"]


def _peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def train_apart(rows: int, m: int) -> list[str]:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(train, rows, m).result()


FIRST_FIT = """
import cmsm
from cmsm.config import DataSettings
from cmsm.data.sources import load_dataset
rows = load_dataset(DataSettings({!r}))
cmsm.CMSMRegressor({}).fit(rows.texts, rows.scores).predict(rows.texts)
"""
FITS = {
    "The first fit after installing": ("starter", ""),
    "Then SST, large enough to need the other kernels": ("sst", ""),
    "Then m=200": ("starter", "m=200"),
    "Then m=5": ("starter", "m=5"),
    "Then `gradual`, m=200": ("starter", "method='gradual'"),
    "Then `gradual`, m=50, a new block size": ("starter", "method='gradual', m=50"),
}


def compiling_rows(folder: Path) -> Iterator[list[str]]:
    """A program that fits and scores a data set, run twice."""
    for name, (data, settings) in FITS.items():
        command = [sys.executable, "-c", FIRST_FIT.format(data, settings)]
        first, second = (run(command, folder, NUMBA_CACHE_DIR=str(folder)) for _ in range(2))
        yield [name, f"{first - second:.1f} s", f"{first / second:.1f}x"]


if __name__ == "__main__":
    header = ["Phrases", "m", "Time", "Microseconds a token", "Rise in peak memory", "Model"]
    print_table(header, (train_apart(*job) for job in [(150_000, 32), (1_500_000, 32), (150_000, 200)]))
    with TemporaryDirectory() as cache:
        print_table(["Compiling, once", "Time", "First run against the second"], compiling_rows(Path(cache)))
