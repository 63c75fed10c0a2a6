"""Training beside fastText, on hotel reviews and on SST. Needs `bench` and real data. Compiling is not timed."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

import cmsm
from benchmarks import fasttext_peer
from benchmarks.real_texts import REVIEWS, split_texts, training_and_test
from benchmarks.timing import on_threads, print_table
from cmsm.config import DataSettings, Settings
from cmsm.data.dataset import Dataset
from cmsm.data.sources import load_dataset
from cmsm.data.splits import make_fold
from cmsm.jit import thread_count
from cmsm.training.fit import fit

FASTTEXT_GRID: dict[str, Any] = {"dim": (10,), "epoch": (1, 2, 5), "lr": (0.05, 0.2, 0.5), "wordNgrams": (1, 2)}
CMSM_GRID: dict[str, Any] = {"m": (8, 16, 32), "max_iter": (1, 2, 3)}
TOLERANCE = 0.01  # of dev accuracy, whose standard error is 0.015


def review_rows(folder: Path) -> Iterator[list[str]]:
    """cmsm gets raw text and its defaults. fastText gets a file of split text in lower case, and settings that suit."""
    training, test = training_and_test(REVIEWS, 20_000, 5000)
    fasttext_peer.write_training_file(folder / "reviews.txt", split_texts(training), training.scores)
    cmsm.CMSMRegressor().fit(training.texts[:2000], training.scores[:2000])

    def errors(*predictions: Any) -> list[str]:
        return [f"{np.abs(predicted - test.scores).mean():.3f}" for predicted in predictions]

    for threads in sorted({1, thread_count()}):
        options = {**fasttext_peer.SMALL, "epoch": 10, "lr": 0.5, "thread": threads}
        theirs, classes, means = fasttext_peer.train_timed(folder / "reviews.txt", options, split_texts(test))
        yield ["fastText", str(threads), *errors(means, classes), f"{theirs:.1f} s", ""]
        started, estimator = time.perf_counter(), cmsm.CMSMRegressor(random_state=0)
        model = on_threads(threads, partial(estimator.fit, training.texts, training.scores)).model_
        ours = time.perf_counter() - started
        figures = errors(model.score(test.texts), model.classify(test.texts))
        yield ["cmsm", str(threads), *figures, f"{ours:.1f} s", f"{theirs / ours:.1f}x"]


class Trial(NamedTuple):
    seconds: float
    dev: float
    test: float
    options: dict[str, Any]


def sst_rows(folder: Path) -> Iterator[list[str]]:
    """Each side's quickest settings that come near fastText's best on dev. Neither sees dev rows or other data."""
    sst = load_dataset(DataSettings(data="sst"))
    fold = make_fold(sst, DataSettings())
    training = sst.take(np.random.default_rng(0).permutation(fold.train))
    judged = sst.take(np.concatenate([fold.validation, fold.test]))
    fasttext_peer.write_training_file(folder / "sst.txt", split_texts(training), training.scores)
    lines = (f"{text}\t{score:g}\n" for text, score in zip(training.texts, training.scores, strict=True))
    (folder / "sst.tsv").write_text("text\tscore\n" + "".join(lines), "utf-8")

    def trial(train: Callable[[dict[str, Any]], tuple[float, Any]], options: dict[str, Any]) -> Trial:
        seconds, classes = train(options)
        dev, test = np.split(classes == judged.scores, [len(fold.validation)])
        return Trial(seconds, dev.mean(), test.mean(), options)

    sides: dict[str, tuple[Any, dict[str, Any]]] = {
        "fastText": (partial(train_fasttext, folder / "sst.txt", judged), FASTTEXT_GRID),
        "cmsm": (partial(train_cmsm, folder / "sst.tsv", judged), CMSM_GRID),
    }
    train_cmsm(folder / "sst.tsv", judged, {"max_iter": 1})
    goal = theirs = None
    for side, (train, grid) in sides.items():
        trials = [trial(train, dict(zip(grid, values, strict=True))) for values in product(*grid.values())]
        goal = goal or max(each.dev for each in trials) - TOLERANCE
        reached = [each for each in trials if each.dev >= goal]
        best = min(reached) if reached else max(trials, key=lambda each: each.dev)
        seconds = np.median([train(best.options)[0] for _ in range(3)])  # afresh, as the least of many is lucky
        theirs = theirs or seconds
        chosen = ", ".join(f"{name} {value}" for name, value in best.options.items())
        ratio = f"{theirs / seconds:.1f}x" if reached else "Falls short"
        yield [f"{side}: {chosen}", f"{best.dev:.1%}", f"{best.test:.1%}", f"{seconds:.2f} s", ratio]


def train_fasttext(path: Path, judged: Dataset, options: dict[str, Any]) -> tuple[float, Any]:
    return fasttext_peer.train_timed(path, options | {"thread": 1}, split_texts(judged))[:2]


def train_cmsm(path: Path, judged: Dataset, options: dict[str, Any]) -> tuple[float, Any]:
    started, settings = time.perf_counter(), Settings(continue_from="none", **options)
    model = on_threads(1, lambda: fit(settings, load_dataset(DataSettings(data=str(path))), None).model)
    return time.perf_counter() - started, model.classify(judged.texts)


def main() -> None:
    with TemporaryDirectory() as name:
        header = ["20,000 hotel reviews", "Threads", "MAE of the score", "MAE of the class", "Time", "Against fastText"]
        print_table(header, review_rows(Path(name)))
        header = ["SST from a file, one thread", "SST-5 dev", "SST-5 test", "Time", "Against fastText"]
        print_table(header, sst_rows(Path(name)))


if __name__ == "__main__":
    main()
