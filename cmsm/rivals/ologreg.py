"""Matrix-space OLogReg+BowInit (Yessenalina & Cardie 2011), rebuilt from Asaadi & Rudolph's account in section 4.1.

A phrase's strength is the corner of its words' product, under an ordered logistic loss that L-BFGS-B minimises from
the bag-of-words model. The account is short, so these choices are ours:
- Each matrix is an affine map: its last row stays (0, ..., 0, 1), and its last column has the bag-of-words penalty.
- The singular values s of the remaining block are drawn toward one by the penalty sum((s^2 - 1)^2) / 4. Projecting
  between steps would spoil the curvature that L-BFGS-B has gathered.
- The exact start is a saddle, where the inner rows have no gradient, so a little noise is added to leave it.
- Validation rows pick the strength of that penalty and the iteration to stop at, which may be the start.
"""

from itertools import chain

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from cmsm.config import Settings
from cmsm.data.dataset import Dataset
from cmsm.errors import CmsmError
from cmsm.memory import free_bytes
from cmsm.model.phrases import Phrases
from cmsm.model.simd.lanes import MAX_LANES
from cmsm.rivals.counts import WordCounter
from cmsm.rivals.ordinal import BagOfWordsLogit, ordinal_loss, ordinal_rival
from cmsm.rivals.table import FittedRival
from cmsm.training.descent.gradient import Gradient

STRETCH_PENALTIES = (10_000, 1000, 100, 10, 1, 0.1)
NOISE = 0.01
PATIENCE = 20
_COPIES_OF_THE_MATRICES = 40  # L-BFGS-B's history and workspace, and ours


def start_matrices(weights: np.ndarray, m: int) -> np.ndarray:
    """Identities with the weights in the corner. The corner of their product is the sum of the weights."""
    matrices = np.tile(np.eye(m), (len(weights), 1, 1))
    matrices[:, 0, -1] = weights
    return matrices


def products_of(count: WordCounter, rows: Dataset, m: int) -> Gradient:
    """Each text as one product of its known words, whatever its length, as the bag of words is one sum."""
    tokens = rows.tokens
    slots = count.columns(tokens.word_keys)[tokens.ids]
    offsets = np.append(0, np.cumsum(slots >= 0))[tokens.offsets]
    lengths = np.diff(offsets)
    stream = np.insert(slots[slots >= 0], offsets[:-1][lengths > 0], lengths[lengths > 0]).astype(np.int32)
    return Gradient(Phrases(stream, offsets + np.append(0, np.cumsum(lengths > 0))), m, np.float64)


class MatrixLogit:
    """The variables are the matrices without their last rows, then the cuts, each divided by its step."""

    def __init__(self, settings: Settings, training: Dataset, bag: BagOfWordsLogit, penalty: float) -> None:
        self.settings, self.bag, self.penalty = settings, bag, penalty
        weights, self.start_cuts = bag.solutions[penalty]
        self.start = start_matrices(weights, settings.m)
        self.training = products_of(bag.count, training, settings.m)
        self.validation = products_of(bag.count, bag.judge.validation, settings.m)

    def unpack(self, variables: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        matrices, free = self.start.copy(), self.start[:, :-1]
        matrices[:, :-1] = variables[: free.size].reshape(free.shape)
        return matrices, variables[free.size :]

    def objective(self, variables: np.ndarray, stretch_penalty: float) -> tuple[float, np.ndarray]:
        matrices, cuts = self.unpack(variables)
        loss, by_strength, by_cut = ordinal_loss(self.training.scores(matrices), cuts, self.bag.grades.of_rows)
        gradient = np.zeros_like(matrices)
        self.training.add_to(gradient, by_strength)
        linear, shift = matrices[:, :-1, :-1].copy(), matrices[:, :-1, -1]
        stretch = linear.mT.copy() @ linear - np.eye(self.settings.m - 1)
        gradient[:, :-1, :-1] += stretch_penalty * (linear @ stretch)
        gradient[:, :-1, -1] += self.penalty * shift
        loss += stretch_penalty / 4 * np.vdot(stretch, stretch) + self.penalty / 2 * np.vdot(shift, shift)
        return loss, np.append(gradient[:, :-1], by_cut)

    def rival(self, matrices: np.ndarray, cuts: np.ndarray, stretch_penalty: float, iteration: int) -> FittedRival:
        def strength(rows: Dataset) -> np.ndarray:
            judged = rows is self.bag.judge.validation
            products = self.validation if judged else products_of(self.bag.count, rows, self.settings.m)
            return products.scores(matrices, for_gradient=False)

        chosen = {"penalty": self.penalty, "stretch_penalty": stretch_penalty, "best_iteration": iteration}
        return ordinal_rival(strength, cuts, self.bag.grades, self.bag.judge, **chosen)

    def fit(self, stretch_penalty: float) -> FittedRival:
        """The best of the iterations after the start."""
        (by_shift, by_cut), by_linear = self.bag.steps(self.penalty), self.bag.steps(stretch_penalty)[0]
        by_entry = np.empty_like(self.start[:, :-1])
        by_entry[:, :, :-1], by_entry[:, :, -1] = by_linear[:, None, None], by_shift[:, None]
        steps = np.append(by_entry, by_cut)
        noise = np.random.default_rng(self.settings.seed).normal(0, NOISE, by_entry.shape)
        start = np.append(self.start[:, :-1] + noise, self.start_cuts)
        best, least, iteration = self.rival(*self.unpack(start), stretch_penalty, 0), np.inf, 0

        def scaled_objective(scaled: np.ndarray) -> tuple[float, np.ndarray]:
            loss, gradient = self.objective(scaled * steps, stretch_penalty)
            return loss, gradient * steps

        def judge(intermediate_result: OptimizeResult) -> None:
            nonlocal best, least, iteration
            iteration += 1
            candidate = self.rival(*self.unpack(intermediate_result.x * steps), stretch_penalty, iteration)
            if (error := self.bag.judge.error(candidate)) < least:
                best, least = candidate, error
            elif iteration - best.chosen["best_iteration"] >= PATIENCE:
                raise StopIteration

        with np.errstate(over="ignore", invalid="ignore"):  # the line search backs away from such steps
            options = {"maxiter": self.settings.max_iter}
            minimize(scaled_objective, start / steps, jac=True, method="L-BFGS-B", callback=judge, options=options)
        return best


def fit_ologreg(settings: Settings, training: Dataset, validation: Dataset) -> FittedRival:
    m = settings.m
    if not 2 <= m <= MAX_LANES:
        raise CmsmError(f"ologreg needs m of at least 2, to hold the bag of words, and at most {MAX_LANES}; got m={m}.")
    bag = BagOfWordsLogit(training, validation)
    needed = 8 * m * (_COPIES_OF_THE_MATRICES * bag.counts.shape[1] * m + 4 * len(training.tokens.ids))
    if needed > free_bytes():
        raise CmsmError(f"ologreg at m={m} needs {needed / 1e9:,.1f} GB of memory, more than is free. Lower m.")
    model = MatrixLogit(settings, training, bag, bag.search().chosen["penalty"])
    return bag.judge.best(chain([model.rival(model.start, model.start_cuts, 0, 0)], map(model.fit, STRETCH_PENALTIES)))
