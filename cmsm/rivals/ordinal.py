"""Ordered logistic regression: P(level <= k) = sigmoid(threshold k - strength), and its bag-of-words form."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logit

from cmsm.config import Settings
from cmsm.data.dataset import Dataset
from cmsm.rivals.counts import WordCounter
from cmsm.rivals.selection import Judge
from cmsm.rivals.table import FittedRival

BINS = 20
RULES = ("median", "mean")
PENALTIES = (30, 10, 3, 1, 0.3, 0.1, 0.03, 0.01, 0.003)
_LOG_GAP_LIMIT = 30.0


@dataclass(frozen=True)
class Grades:
    """Labels as ordered levels. Labels with many values are binned by quantile, and a bin stands for its mean."""

    of_rows: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, bins: int = BINS) -> Grades:
        values, of_rows = np.unique(scores, return_inverse=True)
        if len(values) > bins:
            edges = np.quantile(scores, np.linspace(0, 1, bins + 1)[1:-1])
            of_rows = np.unique(np.searchsorted(edges, scores), return_inverse=True)[1]
            values = np.bincount(of_rows, scores) / np.bincount(of_rows)
        return cls(of_rows, values)

    def start(self) -> np.ndarray:
        """Cuts that give each level its share of the rows when every strength is zero."""
        thresholds = logit(np.cumsum(np.bincount(self.of_rows))[:-1] / len(self.of_rows))
        return np.concatenate([thresholds[:1], np.log(np.diff(thresholds))])

    def decide(self, cumulative: np.ndarray, rule: str) -> np.ndarray:
        """The median or mean level, from P(level <= k) for every k but the last."""
        if rule == "median":
            return self.values[(cumulative < 0.5).sum(axis=1)]
        return self.values[0] + (1 - cumulative) @ np.diff(self.values)


def thresholds_of(cuts: np.ndarray) -> np.ndarray:
    """Cuts are the first threshold, then the logs of the gaps: whatever they hold, the thresholds rise."""
    return np.cumsum(np.concatenate([cuts[:1], _gaps(cuts)]))


def _gaps(cuts: np.ndarray) -> np.ndarray:
    return np.exp(cuts[1:].clip(-_LOG_GAP_LIMIT, _LOG_GAP_LIMIT))


def ordinal_loss(strengths: np.ndarray, cuts: np.ndarray, levels: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """The negative log-likelihood, and its gradients in the strengths and in the cuts."""
    bounds, gaps = np.concatenate([[-np.inf], thresholds_of(cuts), [np.inf]]), _gaps(cuts)
    above, below = bounds[levels + 1] - strengths, bounds[levels] - strengths
    # sigmoid(a) - sigmoid(b) = sigmoid(a) sigmoid(-b) (1 - exp(b - a)), which loses nothing in the tails.
    inner_rows, widths = np.bincount(levels, minlength=len(cuts) + 1)[1:-1], -np.expm1(-gaps)
    loss = -log_expit(above).sum() - log_expit(-below).sum() - inner_rows @ np.log(widths)
    push_up, push_down = expit(-above), expit(below)
    by_bound = np.bincount(levels, push_down, len(bounds)) - np.bincount(levels + 1, push_up, len(bounds))
    by_cut = np.cumsum(by_bound[-2:0:-1])[::-1].copy()
    by_cut[1:] = gaps * (by_cut[1:] - inner_rows * np.exp(-gaps) / widths)
    return float(loss), push_up - push_down, by_cut


def ordinal_rival(
    strength: Callable[[Dataset], np.ndarray], cuts: np.ndarray, grades: Grades, judge: Judge, **chosen: object
) -> FittedRival:
    """Predicts the median level or the mean, whichever validation rows prefer.

    With two levels it is a classifier, since its medians alone would rank the rows badly, and so lower its AUC.
    """

    def probabilities(rows: Dataset) -> np.ndarray:
        return expit(np.outer(strength(rows) - cuts[0], [-1, 1]))

    def decide(strengths: np.ndarray, rule: str) -> np.ndarray:
        return grades.decide(expit(thresholds_of(cuts) - strengths[:, None]), rule)

    judged = strength(judge.validation)
    rule = min(RULES, key=lambda rule: judge.error_of(decide(judged, rule)))
    rival = FittedRival(lambda rows: decide(strength(rows), rule), {**chosen, "predicts": rule}, strength)
    return (
        replace(rival, probabilities=probabilities, levels=grades.values)
        if judge.has_classes and len(cuts) == 1
        else rival
    )


class BagOfWordsLogit:
    """A phrase's strength is the sum of its words' weights, which an L2 penalty draws toward zero."""

    def __init__(self, training: Dataset, validation: Dataset) -> None:
        self.count, self.grades = WordCounter(training.tokens), Grades.of(training.scores)
        self.judge = Judge(training, validation)
        self.counts = self.count(training.tokens)
        self.solutions: dict[float, tuple[np.ndarray, np.ndarray]] = {}

    def search(self) -> FittedRival:
        return self.judge.follow(self.fit, PENALTIES)

    def steps(self, penalty: float) -> tuple[np.ndarray, np.ndarray]:
        """Scales of the weights and cuts that even out the loss's curvature, which saves L-BFGS most of its work."""
        by_word = np.asarray(self.counts.power(2).sum(axis=0)).ravel()
        return (by_word / 4 + penalty) ** -0.5, np.full(len(self.grades.values) - 1, (self.counts.shape[0] / 8) ** -0.5)

    def fit(self, penalty: float) -> FittedRival:
        words = self.counts.shape[1]
        steps = np.concatenate(self.steps(penalty))

        def objective(scaled: np.ndarray) -> tuple[float, np.ndarray]:
            weights, cuts = np.split(scaled * steps, [words])
            loss, by_strength, by_cut = ordinal_loss(self.counts @ weights, cuts, self.grades.of_rows)
            by_weight = self.counts.T @ by_strength + penalty * weights
            return loss + penalty / 2 * weights @ weights, np.concatenate([by_weight, by_cut]) * steps

        start = np.concatenate(next(reversed(self.solutions.values()), (np.zeros(words), self.grades.start())))
        options = {"maxiter": 300, "ftol": 1e-7}
        found = minimize(objective, start / steps, jac=True, method="L-BFGS-B", options=options).x
        weights, cuts = np.split(found * steps, [words])
        self.solutions[penalty] = weights, cuts
        return ordinal_rival(
            lambda rows: self.count(rows.tokens) @ weights, cuts, self.grades, self.judge, penalty=penalty
        )


def fit_bow_ologit(settings: Settings, training: Dataset, validation: Dataset) -> FittedRival:
    return BagOfWordsLogit(training, validation).search()
