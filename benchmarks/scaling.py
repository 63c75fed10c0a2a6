"""How training time and memory grow with the number of phrases and with m, and what compiling costs. Needs SST."""

import os
import resource
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from tempfile import TemporaryDirectory

import numpy as np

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
    return [f"{rows:,}", str(m), *figures, f"{model.blocks.nbytes / 1e6:.0f} MB"]


def _peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def train_apart(rows: int, m: int) -> list[str]:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(train, rows, m).result()


def fit_seconds(cache: str, settings: str) -> float:
    program = f"import cmsm; cmsm.CMSMRegressor({settings}).fit(['not good', 'good'], [0, 1]).predict(['good'])"
    started = time.perf_counter()
    subprocess.run([sys.executable, "-c", program], env={**os.environ, "NUMBA_CACHE_DIR": cache}, check=True)
    return time.perf_counter() - started


if __name__ == "__main__":
    header = ["Phrases", "m", "Time", "Microseconds a token", "Rise in peak memory", "Model"]
    print_table(header, (train_apart(*job) for job in [(150_000, 32), (1_500_000, 32), (150_000, 200)]))
    with TemporaryDirectory() as folder:
        fits = {"first fit after installing": "", "then m=200": "m=200", "then m=5": "m=5"}
        fits |= {"then gradual, m=200": "method='gradual'"}
        costs = (
            [name, f"{fit_seconds(folder, chosen) - fit_seconds(folder, chosen):.1f} s"]
            for name, chosen in fits.items()
        )
        print_table(["Compiling, once", "Time"], costs)
