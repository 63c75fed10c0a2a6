"""fastText's classifier (Joulin et al. 2017) over the labels' levels."""

import ctypes
import platform
import threading
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from cmsm.config import Settings
from cmsm.data.dataset import Dataset
from cmsm.errors import CmsmError, import_extra
from cmsm.rivals.ordinal import RULES, Grades
from cmsm.rivals.selection import Judge, search_by_coordinate
from cmsm.rivals.table import FittedRival

# Our tokens are in lower case, so no text can pass for a label.
_LABEL = "LEVEL"
_M_PERTURB = -6  # glibc's malloc.h
_ALLOCATOR_LOCK = threading.Lock()
_DIMENSIONS = 32
_BINS = 10
_TEMPERATURES = (0.5, 10.0)
_START = {"epoch": 10, "lr": 0.1, "wordNgrams": 1, "maxn": 0}
_CHOICES = {"lr": (0.03, 0.1, 0.3, 1.0), "wordNgrams": (1, 2, 3), "maxn": (0, 5), "epoch": (2, 5, 10, 25, 50)}


def fit_fasttext(settings: Settings, training: Dataset, validation: Dataset) -> FittedRival:
    judge = Judge(training, validation)
    grades = Grades.of(training.scores, len(training) if judge.has_classes else _BINS)
    buckets = int(np.clip(4 * len(training.tokens.ids), 50_000, 2_000_000))

    def attempt(options: dict[str, Any]) -> tuple[float, FittedRival | None]:
        fixed = {"dim": _DIMENSIONS, "bucket": buckets, "minn": min(3, options["maxn"]), "seed": settings.seed % 2**31}
        try:
            model = _train(path, **fixed, **options)
        except RuntimeError:  # it diverged
            return np.inf, None

        probabilities = lru_cache(maxsize=1)(partial(probabilities_of, model, len(grades.values)))

        def predict(rows: Dataset, rule: str) -> np.ndarray:
            return grades.decide(np.cumsum(probabilities(rows), axis=1)[:, :-1], rule)

        if judge.has_classes:
            best = FittedRival.of_classes(probabilities, grades.values, options)
        else:
            best = judge.best(FittedRival(partial(predict, rule=rule), {**options, "predicts": rule}) for rule in RULES)
        return judge.error(best), best

    with TemporaryDirectory() as folder:
        path, lines = Path(folder) / "training.txt", _lines(training)
        # fastText reads rows in the file's order, and people often sort theirs by score.
        order = np.random.default_rng(settings.seed).permutation(len(lines))
        path.write_text("".join(f"{_LABEL}{grades.of_rows[row]} {lines[row]}\n" for row in order), encoding="utf-8")
        best = search_by_coordinate(attempt, _START, _CHOICES)
    if best is None:
        raise CmsmError("fastText diverged on these rows at every learning rate.")
    return judge.bounded(_tempered(best, judge)) if judge.has_classes else best


def _tempered(classifier: FittedRival, judge: Judge) -> FittedRival:
    """With a temperature fitted on validation rows (Guo et al. 2017), since macro-F1 is blind to overconfidence.

    The scores stay as they were: softer ones would have a higher MAE.
    """
    probabilities, levels = classifier.probabilities, classifier.levels
    assert probabilities and levels is not None
    logits, labels = np.log(probabilities(judge.validation)), judge.places_among(levels)

    def loss(temperature: float) -> float:
        return -log_softmax(logits / temperature, axis=1)[np.arange(len(labels)), labels].sum()

    temperature = round(float(minimize_scalar(loss, bounds=_TEMPERATURES).x), 2)
    chosen = {**classifier.chosen, "temperature": temperature}
    return replace(
        classifier, chosen=chosen, probabilities=lambda rows: softmax(np.log(probabilities(rows)) / temperature, axis=1)
    )


def _train(path: Path, **options: Any) -> Any:
    """On one thread, since several race: they read some rows more often than others, and differently in each run.

    Each thread initialises a tenth of the vectors, and an eleventh the rest. What they leave was zero in fastText 0.9.2
    and is stray memory in 0.9.3, so one thread will do only where the allocator can be told to hand out zeros.
    """
    train = partial(import_extra("fasttext", "fasttext").train_supervised, str(path), label=_LABEL, verbose=0)
    if platform.libc_ver()[0] != "glibc":
        return train(thread=11, **options)
    mallopt = ctypes.CDLL(None).mallopt
    with _ALLOCATOR_LOCK:
        mallopt(_M_PERTURB, 0xFF)  # new memory is filled with this byte's complement
        try:
            return train(thread=1, **options)
        finally:
            mallopt(_M_PERTURB, 0)


def _lines(rows: Dataset) -> list[str]:
    return [" ".join(words) for words in rows.tokens.lists()]


def probabilities_of(model: Any, levels: int, rows: Dataset) -> np.ndarray:
    chances = np.zeros((len(rows), levels))
    for row, (labels, shares) in enumerate(zip(*model.predict(_lines(rows), k=-1), strict=True)):
        chances[row, [int(label.removeprefix(_LABEL)) for label in labels]] = shares
    totals = chances.sum(axis=1, keepdims=True)
    if not np.allclose(totals, 1, atol=0.01):  # fastText adds 0.00001 to each
        raise CmsmError(
            "fastText gave probabilities that do not sum to 1, as fasttext-wheel 0.9.2 does with numpy 2. "
            'In your clone, run: pip uninstall fasttext-wheel && pip install ".[fasttext]"'
        )
    return chances / totals
