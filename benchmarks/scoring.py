"""Scoring raw sentences beside fastText and VADER, and training on SST beside fastText. Needs SST and `bench`."""

import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import fasttext
import numpy as np
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from benchmarks.timing import print_table, race
from cmsm.config import DataSettings, Settings
from cmsm.data.dataset import Dataset
from cmsm.data.sources import load_dataset
from cmsm.data.splits import make_fold
from cmsm.jit import set_thread_count
from cmsm.model.model import Model
from cmsm.training.fit import fit

_FASTTEXT_GRID = {"epoch": (2, 5, 10), "lr": (0.05, 0.2), "wordNgrams": (1, 2)}


def write_files(folder: Path, training: Dataset) -> None:
    """fastText gets shuffled rows, already tokenised, which helps it. cmsm gets the raw text."""
    rows = training.take(np.random.default_rng(0).permutation(len(training)))
    ours = (f"{text}\t{score:g}\n" for text, score in zip(rows.texts, rows.scores, strict=True))
    (folder / "cmsm.tsv").write_text("text\tscore\n" + "".join(ours))
    theirs = (
        f"__label__{score:g} {' '.join(words)}\n" for words, score in zip(rows.tokens.lists(), rows.scores, strict=True)
    )
    (folder / "fasttext.txt").write_text("".join(theirs))


def train_fasttext(folder: Path, options: dict[str, Any], threads: int = 2) -> Any:
    return fasttext.train_supervised(str(folder / "fasttext.txt"), thread=threads, verbose=0, **options)


def train_cmsm(folder: Path, validation: Dataset, **chosen: Any) -> Model:
    return fit(Settings(**chosen), load_dataset(DataSettings(data=str(folder / "cmsm.tsv"))), validation).model


def _time_fasttext(folder: Path, options: dict[str, Any], parts: list[Dataset]) -> list[float]:
    started = time.perf_counter()
    model = train_fasttext(folder, options)
    results = [time.perf_counter() - started]
    for rows in parts:
        labels = model.predict([" ".join(words) for words in rows.tokens.lists()])[0]
        results.append(float(np.mean([float(label.removeprefix("__label__")) for (label,) in labels] == rows.scores)))
    return results


def time_fasttext(folder: Path, options: dict[str, Any], parts: list[Dataset]) -> list[float]:
    """Seconds, and the accuracy on each part. In a new process: on 2 threads it starts from uncleared memory."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_time_fasttext, folder, options, parts).result()


def time_cmsm(folder: Path, options: dict[str, Any], parts: list[Dataset]) -> list[float]:
    started = time.perf_counter()
    model = train_cmsm(folder, parts[0], **options)
    return [time.perf_counter() - started, *(np.mean(model.classify(rows.texts) == rows.scores) for rows in parts)]


def training_rows(folder: Path, parts: list[Dataset]) -> Iterator[list[str]]:
    """Both are chosen on dev: fastText's most accurate settings, and the fewest passes of cmsm that match them."""
    grid = [dict(zip(_FASTTEXT_GRID, values, strict=True)) for values in product(*_FASTTEXT_GRID.values())]
    accuracies = [time_fasttext(folder, options, parts[:1])[1] for options in grid]
    theirs = grid[int(np.argmax(accuracies))]
    for passes in range(1, 11):
        ours = {"m": 16, "max_iter": passes}
        if time_cmsm(folder, ours, parts[:1])[1] >= max(accuracies):
            break
    rounds = [[time_fasttext(folder, theirs, parts), time_cmsm(folder, ours, parts)] for _ in range(3)]
    medians = np.median(rounds, axis=0)
    for name, (seconds, dev, test) in zip([f"fastText {theirs}", f"cmsm {ours}"], medians, strict=True):
        yield [name, f"{dev:.1%}", f"{test:.1%}", f"{seconds:.2f} s", f"{seconds / medians[0, 0]:.2f}"]


def scoring_rows(ours: Model, theirs: Any, sentences: list[str]) -> Iterator[list[str]]:
    vader = SentimentIntensityAnalyzer()
    started = time.perf_counter()
    for sentence in sentences:
        vader.polarity_scores(sentence)
    vader_seconds = (time.perf_counter() - started) / len(sentences)

    def row(name: str, batches: list[list[str]]) -> list[str]:
        count = sum(map(len, batches))
        seconds = race(
            {"cmsm": lambda: list(map(ours.score, batches)), "fastText": lambda: list(map(theirs.predict, batches))}
        )
        rates = [f"{count / taken / 1e6:.2f}" for taken in seconds.values()]
        versus_vader = f"{vader_seconds * count / seconds['cmsm']:.0f}x" if len(batches) == 1 else ""
        return [name, *rates, f"{seconds['fastText'] / seconds['cmsm']:.1f}x", versus_vader]

    yield row('"not very good", one at a time', [["not very good"]] * 20_000)
    for copies in (1, 10, 100):
        yield row(f"{copies * len(sentences):,} sentences", [sentences * copies])
    set_thread_count(1)
    yield row(f"{10 * len(sentences):,} sentences, cmsm on one thread", [sentences * 10])
    set_thread_count(None)


def main() -> None:
    sst = load_dataset(DataSettings(data="sst"))
    fold = make_fold(sst, DataSettings())
    training, validation, test = map(sst.take, (fold.train, fold.validation, fold.test))
    with TemporaryDirectory() as name:
        write_files(folder := Path(name), training)
        header = ["Scoring", "cmsm, million a second", "fastText", "cmsm / fastText", "cmsm / VADER"]
        # fastText's defaults are its quickest to score with: no word pairs. It needs 11 threads to set every vector.
        print_table(header, scoring_rows(train_cmsm(folder, validation), train_fasttext(folder, {}, 11), test.texts))
        header = ["Training on SST from a file", "SST-5 dev", "SST-5 test", "Time", "Share of fastText's"]
        print_table(header, training_rows(folder, [validation, test]))


if __name__ == "__main__":
    main()
