"""fastText as the speed benchmarks run it."""

import os
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any
from unittest.mock import patch

import fasttext
import numpy as np
from numpy.typing import NDArray

SMALL = {"dim": 10, "wordNgrams": 2}  # the settings of its paper's sentiment results
# Its Python package has no command, so this does the work of `fasttext predict MODEL FILE`.
COMMAND = """
import itertools, sys, fasttext
model = fasttext.load_model(sys.argv[1])
with open(sys.argv[2], encoding="utf-8") as lines, open(sys.argv[3], "w") as out:
    while texts := [line[:-1] for line in itertools.islice(lines, 2000)]:
        out.writelines(f"{labels[0]}\\n" for labels in model.predict(texts)[0])
"""
_LABEL = "__label__"


def write_training_file(path: Path, texts: list[str], scores: NDArray[Any]) -> None:
    path.write_text("".join(f"{_LABEL}{score:g} {text}\n" for text, score in zip(texts, scores, strict=True)), "utf-8")


def train_untimed(path: Path) -> Any:
    """It needs 11 threads to set every vector. With fewer, most start as whatever the memory held."""
    return fasttext.train_supervised(str(path), thread=11, verbose=0, **SMALL)


def train_timed(path: Path, options: dict[str, Any], texts: list[str]) -> tuple[float, NDArray[Any], NDArray[Any]]:
    """Seconds to train, and each text's likeliest and mean label."""
    cleared_memory = patch.dict(os.environ, MALLOC_PERTURB_="255")  # glibc then hands out zeros
    with cleared_memory, ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_train_timed, path, options, texts).result()


def _train_timed(path: Path, options: dict[str, Any], texts: list[str]) -> tuple[float, NDArray[Any], NDArray[Any]]:
    started = time.perf_counter()
    model = fasttext.train_supervised(str(path), verbose=0, **options)
    seconds = time.perf_counter() - started
    labels, chances = model.predict(texts, k=-1)
    levels = np.array([[float(label.removeprefix(_LABEL)) for label in ranked] for ranked in labels])
    return seconds, levels[:, 0], np.average(levels, axis=1, weights=np.array(chances))
