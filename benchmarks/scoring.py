"""Scoring raw sentences beside fastText and VADER, and training on SST beside fastText. Needs SST and `bench`."""

import time
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import fasttext
import numpy as np
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from benchmarks.timing import print_table, race
from cmsm.compiled import set_thread_count
from cmsm.config import DataSettings, Settings
from cmsm.data.dataset import Dataset
from cmsm.data.sources import load_dataset
from cmsm.data.splits import make_fold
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


def train_fasttext(folder: Path, options: dict[str, Any]) -> Any:
    return fasttext.train_supervised(str(folder / "fasttext.txt"), thread=2, verbose=0, **options)


def train_cmsm(folder: Path, validation: Dataset, **chosen: Any) -> Model:
    return fit(Settings(**chosen), load_dataset(DataSettings(data=str(folder / "cmsm.tsv"))), validation).model


def fasttext_accuracy(model: Any, rows: Dataset) -> float:
    labels = model.predict([" ".join(words) for words in rows.tokens.lists()])[0]
    return float(np.mean([label == f"__label__{score:g}" for (label,), score in zip(labels, rows.scores, strict=True)]))


def cmsm_accuracy(model: Model, rows: Dataset) -> float:
    return float(np.mean(model.classify(rows.texts) == rows.scores))


def training_rows(folder: Path, validation: Dataset, test: Dataset) -> Iterator[list[str]]:
    """Both are chosen on dev: fastText's most accurate settings, and the fewest passes of cmsm that match them."""
    grid = [dict(zip(_FASTTEXT_GRID, values, strict=True)) for values in product(*_FASTTEXT_GRID.values())]
    accuracies = [fasttext_accuracy(train_fasttext(folder, options), validation) for options in grid]
    best = grid[int(np.argmax(accuracies))]
    ours = partial(train_cmsm, folder, validation, m=16)
    passes = next((n for n in range(1, 10) if cmsm_accuracy(ours(max_iter=n), validation) >= max(accuracies)), 10)
    work = {
        f"fastText {best}": partial(train_fasttext, folder, best),
        f"cmsm m=16, max_iter={passes}": partial(ours, max_iter=passes),
    }
    seconds = race(work, rounds=3, warm_up=False)
    for (name, train), accuracy in zip(work.items(), (fasttext_accuracy, cmsm_accuracy), strict=True):
        model, share = train(), seconds[name] / next(iter(seconds.values()))
        yield [
            name,
            *(f"{accuracy(model, rows):.1%}" for rows in (validation, test)),
            f"{seconds[name]:.2f} s",
            f"{share:.2f}",
        ]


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
        # fastText's defaults are its quickest to score with: no word pairs.
        print_table(header, scoring_rows(train_cmsm(folder, validation), train_fasttext(folder, {}), test.texts))
        header = ["Training on SST from a file", "SST-5 dev", "SST-5 test", "Time", "Share of fastText's"]
        print_table(header, training_rows(folder, validation, test))


if __name__ == "__main__":
    main()
