"""fastText's classifier (Joulin et al. 2017) over the labels' levels."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from cmsm.config import Settings
from cmsm.data.dataset import Dataset
from cmsm.errors import CmsmError, import_extra
from cmsm.rivals.ordinal import RULES, Grades
from cmsm.rivals.selection import Judge, search_by_coordinate
from cmsm.rivals.table import FittedRival

# Our tokens are in lower case, so no text can pass for a label.
_LABEL = "LEVEL"
# Each thread initialises a tenth of the vectors, and an eleventh the rest: with fewer, they start as stray memory.
_THREADS = 11
_DIMENSIONS = 32
_BINS = 10
_START = {"epoch": 10, "lr": 0.1, "wordNgrams": 1, "maxn": 0}
_CHOICES = {"lr": (0.03, 0.1, 0.3, 1.0), "wordNgrams": (1, 2, 3), "maxn": (0, 5), "epoch": (2, 5, 10, 25, 50)}


def fit_fasttext(settings: Settings, training: Dataset, validation: Dataset) -> FittedRival:
    library = import_extra("fasttext", "fasttext")
    grades, judge = Grades.of(training.scores, _BINS), Judge(training, validation)
    buckets = int(np.clip(4 * len(training.tokens.ids), 50_000, 2_000_000))

    def attempt(options: dict[str, Any]) -> tuple[float, FittedRival | None]:
        fixed = {"dim": _DIMENSIONS, "bucket": buckets, "minn": min(3, options["maxn"]), "seed": settings.seed % 2**31}
        try:
            model = library.train_supervised(str(path), label=_LABEL, thread=_THREADS, verbose=0, **fixed, **options)
        except RuntimeError:  # it diverged
            return np.inf, None

        def predict(rows: Dataset, rule: str) -> np.ndarray:
            return grades.decide(_cumulative(model, rows, len(grades.values)), rule)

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
    return best


def _lines(rows: Dataset) -> list[str]:
    return [" ".join(words) for words in rows.tokens.lists()]


def _cumulative(model: Any, rows: Dataset, levels: int) -> np.ndarray:
    chances = np.zeros((len(rows), levels))
    for row, (labels, shares) in enumerate(zip(*model.predict(_lines(rows), k=-1), strict=True)):
        chances[row, [int(label.removeprefix(_LABEL)) for label in labels]] = shares
    return np.cumsum(chances, axis=1)[:, :-1]
