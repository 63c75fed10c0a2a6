"""The tables of docs/quality.md for no labels and for few, on the `test` rows of the judging sets."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

import cmsm
from benchmarks.behaviour import pass_rates
from benchmarks.timing import print_table
from cmsm.config import Settings
from cmsm.data.dataset import Dataset
from cmsm.experiments.metrics import auc, calibration_error, confusion_matrix, macro_f1, pearson, predict
from cmsm.files import cache_folder
from cmsm.model.model import Model
from cmsm.resources import load_resources
from cmsm.rivals.table import FittedRival, fit_rival, rival_named
from cmsm.text.embeddings import classifier_outputs
from cmsm.training.fit import fit

SIZES, SEEDS = (100, 500, 2000), range(5)
DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
CLASSES = ("negative", "neutral", "positive")

Scorer = Callable[[list[str]], np.ndarray]


class Judging(NamedTuple):
    name: str
    training: Dataset
    test: Dataset

    def first(self, size: int) -> Dataset:
        return self.training.take(np.arange(min(size, len(self.training))))


english = cache(lambda: cmsm.load("english"))


def unseen(rows: Dataset) -> Dataset:
    """Without the rows that `english` learned from, for every method alike."""
    return rows.take(~english().seen(rows.tokens.keys())[0])


def judging_sets(folder: Path) -> list[Judging]:
    sets = []
    for path in sorted(folder.glob("*.jsonl.gz")):
        name, rows = path.name.partition(".")[0], pd.read_json(path, lines=True, dtype={"text": str})
        parts = (rows[rows["split"] == split] for split in ("train", "test"))
        training, test = (Dataset(name, part["text"].tolist(), part["score"].to_numpy()) for part in parts)
        sets.append(Judging(name, training, unseen(test)))
    return sets


def trained(training: Dataset, **chosen: object) -> Model | FittedRival:
    settings = Settings.for_method(**chosen)
    if rival_named(settings.method):
        return fit_rival(settings, training)
    return fit(settings, training, None, load_resources(settings, training)).model


def correlation(training: Dataset, test: Dataset, **chosen: object) -> float:
    return np.nan_to_num(pearson(test.scores, predict(trained(training, **chosen), test).scores))


def vader(texts: list[str]) -> np.ndarray:
    analyser = SentimentIntensityAnalyzer()
    return np.array([analyser.polarity_scores(text)["compound"] for text in texts])


def distilbert(texts: list[str]) -> np.ndarray:
    """Its logit, which follows graded labels better than its probability does."""
    negative, positive = np.log(classifier_outputs(DISTILBERT, texts) + 1e-7).T
    return positive - negative


def no_labels(sets: list[Judging]) -> Iterator[list[str]]:
    scorers: dict[str, Scorer] = {"`english`": english().score, "VADER": vader, "DistilBERT SST-2": distilbert}
    if (teacher := cache_folder() / "english" / "teacher").exists():
        scorers["Its teacher"] = lambda texts: classifier_outputs(str(teacher), texts)[:, 0]
    for name, score in scorers.items():
        figures = [pearson(each.test.scores, score(each.test.texts)) for each in sets]
        yield [name, *(f"{figure:.3f}" for figure in [np.mean(figures), *figures])]


def few_labels(sets: list[Judging], in_english: bool) -> Iterator[list[str]]:
    def table(**chosen: object) -> np.ndarray:
        return np.array([[correlation(each.first(size), each.test, **chosen) for size in SIZES] for each in sets])

    def row(name: str, figures: np.ndarray) -> list[str]:
        return [name, *(f"{figure:.3f}" for figure in figures)]

    ridge, fresh = table(method="tfidf-ridge"), np.array([table(continue_from="none", seed=seed) for seed in SEEDS])
    default = np.array([table(seed=seed) for seed in SEEDS])
    yield row("The default", default.mean(axis=(0, 1)))
    yield row("From the training rows alone", fresh.mean(axis=(0, 1)))
    yield row("`tfidf-ridge`", ridge.mean(axis=0))
    if in_english:
        yield row("`embeddings` (MiniLM)", table(method="embeddings", teacher=MINILM).mean(axis=0))
        ready = np.array([[pearson(each.test.scores, english().score(each.test.tokens))] for each in sets])
        yield row("Worst default fit, less `english` as it is", (default - ready).min(axis=(0, 1)))
    yield row("Worst fit from the rows alone, less `tfidf-ridge`", (fresh - ridge).min(axis=(0, 1)))


def with_classes(rows: Dataset) -> Dataset:
    sides, places = np.unique(np.sign(rows.scores), return_inverse=True)
    return replace(rows, scores=places, names=tuple(CLASSES[int(side) + 1] for side in sides))


def classes(sets: list[Judging]) -> Iterator[list[str]]:
    methods: dict[str, dict[str, Any]] = {
        "The default": {},
        "From the training rows alone": {"continue_from": "none"},
    }
    for name, chosen in (
        methods | {f"`{rival}`": {"method": rival} for rival in ("tfidf-logistic", "fasttext")}
    ).items():
        figures = []
        for each in sets:
            training, test = with_classes(each.training), with_classes(each.test)
            said, levels = predict(trained(training, **chosen), test), np.unique(training.scores)
            assert said.probabilities is not None
            f1 = macro_f1(confusion_matrix(test.scores, said.classes_among(levels), levels))
            figures.append((f1, calibration_error(test.scores, said.probabilities, levels)))
        f1s, errors = np.transpose(figures)
        yield [name, f"{f1s.mean():.3f}", f"{errors.mean():.3f}", f"{errors.max():.3f}"]


def hotel_reviews(path: Path) -> Iterator[list[str]]:
    """Five samples each, tested on 10,000 further reviews."""
    reviews = pd.read_json(path, lines=True).sample(frac=1, random_state=2)
    everything = Dataset("hotels", reviews["text"].tolist(), reviews["rating"].to_numpy())
    test = unseen(everything.take(np.arange(len(everything) - 10_000, len(everything))))
    starts: list[dict[str, Any]] = [{}, {"continue_from": "none"}]
    samples = [everything.take(np.arange(300) + 300 * seed) for seed in SEEDS]
    figures = [
        np.mean([correlation(rows, test, **chosen) for rows in samples])
        for chosen in [*starts, {"method": "tfidf-ridge"}]
    ]
    yield ["300 reviews, r", *(f"{figure:.3f}" for figure in figures)]

    def rare(rows: Dataset) -> Dataset:
        return replace(rows, scores=rows.scores <= 2)

    angry, others = (np.flatnonzero(side[:-10_000]) for side in (everything.scores <= 2, everything.scores > 2))
    samples = [rare(everything.take(np.r_[angry[200 * seed :][:200], others[3800 * seed :][:3800]])) for seed in SEEDS]
    figures = [
        np.mean([auc(test.scores <= 2, predict(trained(rows, **chosen), test).scores) for rows in samples])
        for chosen in [*starts, {"method": "tfidf-logistic"}]
    ]
    yield ["4,000 reviews, of which 5% have one or two stars, AUC", *(f"{figure:.3f}" for figure in figures)]


def behaviour() -> Iterator[list[str]]:
    rates = pd.concat(
        [pass_rates(score, half) for score in (english().score, vader) for half in ("dev", "test")], axis=1
    )
    return ([str(part), *(f"{rate:.0%}" for rate in row)] for part, row in rates.iterrows())


def print_tables(folder: Path) -> None:
    sets, others = (judging_sets(folder / "judge" / name) for name in ("english", "other"))
    print(f"\n{sum(len(each.test) for each in sets):,} English test rows that `english` has not seen.")
    print_table(["No labels, r", "Mean", *(each.name for each in sets)], no_labels(sets))
    print_table(["Behaviour", "`english`: dev", "test", "VADER: dev", "test"], behaviour())
    for name, group in (("English", sets), ("Other languages", others)):
        print_table([f"{name}, mean r", *(f"{size:,} rows" for size in SIZES)], few_labels(group, group is sets))
    print_table(["Classes, 2,000 rows", "Mean macro-F1", "Calibration error: mean", "worst"], classes(sets))
    print_table(
        ["TripAdvisor", "The default", "From the rows alone", "tf-idf"],
        hotel_reviews(folder / "reviews" / "tripadvisor.jsonl.gz"),
    )
