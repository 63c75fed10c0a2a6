"""Support-vector regression with an RBF kernel, after Kiritchenko & Mohammad as Asaadi & Rudolph (4.2) describe it.

There is one model for each phrase length. It sees a phrase's words, their scores as one-word training rows, their
part-of-speech tags where the data has them, and their embeddings. A sentence-transformers model stands in for word2vec.
"""

from typing import Any

import numpy as np
from sklearn.feature_extraction import FeatureHasher
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.svm import SVR

from cmsm.config import Settings
from cmsm.data.dataset import Dataset
from cmsm.rivals.counts import WordCounter
from cmsm.rivals.selection import Judge, search_by_coordinate
from cmsm.rivals.table import FittedRival
from cmsm.text.embeddings import embed

LONG = 4  # phrases of this many words or more share a model
ANY_LENGTH = -1  # the model of lengths that have too few training rows for their own
FEWEST_ROWS = 10
# The solver's time grows with the square of the rows. More are dealt into parts, whose models are averaged.
ROWS_PER_PART = 4000
ROWS_TO_SEARCH_ON = 1500

Options = dict[str, Any]
# `composition` joins the words' embeddings. The three weights are relative to the embeddings'.
WEIGHTS = {"score_weight": 0.3, "word_weight": 0.1, "tag_weight": 0.1}
START = {"composition": "average", "cost": 3.0, "gamma": 0.1, **WEIGHTS, "epsilon": 0.1}
CHOICES = {
    "composition": ("average", "maximum", "concatenation"),
    "score_weight": (0.0, 0.03, 0.1, 0.3, 1.0, 3.0),
    "cost": (0.3, 1.0, 3.0, 10.0, 30.0, 100.0),
    "gamma": (0.01, 0.03, 0.1, 0.3, 1.0),
    "word_weight": (0.0, 0.1, 1.0),
    "tag_weight": (0.0, 0.1, 0.3),
    "epsilon": (0.03, 0.1, 0.3),
}


class PhraseFeatures:
    """Blocks of features for phrases of one length, or of mixed lengths."""

    def __init__(self, model: str, training: Dataset) -> None:
        self.model, self.count = model, WordCounter(training.tokens)
        self.centre, self.spread = training.scores.mean(), training.scores.std() or 1.0
        single = training.tokens.lengths == 1
        counts = self.count(training.tokens)[single].T
        totals = counts @ ((training.scores[single] - self.centre) / self.spread)
        # The entry after the last serves column -1: unknown words.
        self.word_scores = np.append(totals / np.maximum(counts @ np.ones(single.sum()), 1), 0)

    def __call__(self, rows: Dataset, length: int) -> dict[str, Any]:
        tokens = rows.tokens
        used, places = np.unique(tokens.ids, return_inverse=True)
        vectors = embed(self.model, ["", *(tokens.words[word] for word in used)])
        scores = np.append(0, self.word_scores[self.count.columns(tokens.word_keys[used])])[:, None]
        # Row 0 of both tables stands in for a phrase with no words.
        phrases = [phrase if len(phrase) else [0] for phrase in np.split(places + 1, tokens.offsets[1:-1])]

        def pooled(table: np.ndarray, pool: Any) -> np.ndarray:
            return np.array([pool(table[phrase], axis=0) for phrase in phrases])

        def in_order(table: np.ndarray) -> np.ndarray:
            return np.array([table[phrase].ravel() for phrase in phrases])

        blocks = {"average": pooled(vectors, np.mean), "maximum": pooled(vectors, np.max)}
        summaries = [pooled(scores, pool) for pool in (np.mean, np.min, np.max)]
        if 0 < length < LONG:
            blocks["concatenation"] = in_order(vectors)
            # A one-word row's own score is its label, which no test row brings.
            summaries = [in_order(scores) * (length > 1)]
        else:
            blocks["concatenation"] = np.hstack([blocks["average"], blocks["maximum"]])
        patterns = [pattern.replace("+", " ").split() for pattern in rows.pos or [""] * len(rows)]
        tags = [[f"{place} {tag}" for place, tag in enumerate(pattern)] or [""] for pattern in patterns]
        hashed = FeatureHasher(input_type="string", alternate_sign=False).transform(tags)
        return {**blocks, "score": np.hstack(summaries), "word": self.count(tokens), "tag": hashed}


class Part:
    """One support-vector model. Distances are kept block by block, so a search only has to mix them anew."""

    def __init__(self, features: PhraseFeatures, rows: Dataset, length: int, keep: bool) -> None:
        self.blocks, self.labels = features(rows, length), (rows.scores - features.centre) / features.spread
        self.kept: dict[tuple[str, int], np.ndarray] | None = {} if keep else None
        self.units: dict[str, float] = {}

    def fit(self, options: Options) -> Part:
        self.options = options
        self.svr = SVR(kernel="precomputed", C=options["cost"], epsilon=options["epsilon"])
        self.svr.fit(self._kernel(self.blocks), self.labels)
        return self

    def predict(self, blocks: dict[str, Any]) -> np.ndarray:
        return self.svr.predict(self._kernel(blocks))

    def _kernel(self, blocks: dict[str, Any]) -> np.ndarray:
        total = self._distances(self.options["composition"], blocks).copy()
        for name in WEIGHTS:
            if weight := self.options[name]:
                total += weight * self._distances(name.removesuffix("_weight"), blocks)
        return np.exp(-self.options["gamma"] * total)

    def _distances(self, name: str, blocks: dict[str, Any]) -> np.ndarray:
        """Squared distances, in units of their mean among the training rows, which `fit` meets first."""
        if self.kept is not None and (name, id(blocks)) in self.kept:
            return self.kept[name, id(blocks)]
        distances = euclidean_distances(blocks[name], self.blocks[name], squared=True).astype(np.float32)
        distances /= self.units.setdefault(name, float(distances.mean()) or 1.0)
        if self.kept is not None:
            self.kept[name, id(blocks)] = distances
        return distances


class ModelsByLength:
    def __init__(self, settings: Settings, training: Dataset) -> None:
        self.features = PhraseFeatures(str(settings.teacher), training)
        self.training = training.take(np.random.default_rng(settings.seed).permutation(len(training)))
        self.lengths = np.minimum(self.training.tokens.lengths, LONG)
        self.parts: dict[int, list[Part]] = {}

    def groups(self, rows: Dataset) -> dict[int, np.ndarray]:
        """The rows that each model answers for."""
        lengths = np.minimum(rows.tokens.lengths, LONG)
        enough = np.bincount(self.lengths, minlength=LONG + 1) >= FEWEST_ROWS
        lengths = np.where(enough[lengths], lengths, ANY_LENGTH)
        return {int(length): np.flatnonzero(lengths == length) for length in np.unique(lengths)}

    def training_rows(self, length: int) -> np.ndarray:
        return np.flatnonzero((self.lengths == length) | (length == ANY_LENGTH))

    def search(self, judge: Judge) -> Options:
        """One choice for all lengths: each alone has too few validation rows."""
        trials = []
        for length, rows in self.groups(judge.validation).items():
            sample = self.training.take(self.training_rows(length)[:ROWS_TO_SEARCH_ON])
            judged = self.features(judge.validation.take(rows), length)
            trials.append((rows, Part(self.features, sample, length, keep=True), judged))

        def attempt(options: Options) -> tuple[float, Options]:
            predicted = np.empty(len(judge.validation))
            for rows, part, blocks in trials:
                predicted[rows] = part.fit(options).predict(blocks)
            return judge.error_of(self.features.centre + self.features.spread * predicted), options

        # The best cost and weights depend on each other, so the search goes round twice.
        return search_by_coordinate(attempt, search_by_coordinate(attempt, START, CHOICES), CHOICES)

    def predict(self, rows: Dataset, options: Options) -> np.ndarray:
        """A length's model is fitted when it is first needed."""
        predicted = np.empty(len(rows))
        for length, group in self.groups(rows).items():
            if length not in self.parts:
                self.parts[length] = [
                    Part(self.features, self.training.take(part), length, keep=False).fit(options)
                    for part in _dealt(self.training_rows(length))
                ]
            for batch in _dealt(group):
                blocks = self.features(rows.take(batch), length)
                predicted[batch] = np.mean([part.predict(blocks) for part in self.parts[length]], axis=0)
        return self.features.centre + self.features.spread * predicted


def _dealt(rows: np.ndarray) -> list[np.ndarray]:
    return np.array_split(rows, -(-len(rows) // ROWS_PER_PART))


def fit_svr(settings: Settings, training: Dataset, validation: Dataset) -> FittedRival:
    models = ModelsByLength(settings, training)
    judge = Judge(training, validation, ROWS_PER_PART)
    options = models.search(judge)
    chosen = {"teacher": settings.teacher, **options}
    return judge.bounded(FittedRival(lambda rows: models.predict(rows, options), chosen))
