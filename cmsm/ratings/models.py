"""Every composition model by name, and the choice of a model's penalty on inner folds."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from cmsm.errors import CmsmError, suggestion
from cmsm.ratings import lecture_models
from cmsm.ratings.lecture_models import Predictor
from cmsm.ratings.pairs import NO_COUNTS, Pairs
from cmsm.ratings.profiles import Array, distribution, kl_divergence
from cmsm.ratings.settings import ModelSettings
lazy from cmsm.ratings.matrix_model import fit_matrix
lazy from cmsm.ratings.socher_models import fit_network

WITHOUT_PENALTY = ("uniform", "mean", "intersective", "disjunctive", "differences", "ratios")
WITHOUT_COUNTS = ("differences", "ratios")
# Where the search for each penalty begins, given so many pairs. Fewer need less, so their search begins lower.
LARGE_TABLE = 10_000
PENALTIES = {
    **{"average": 30.0, "product": 40.0, "concatenation": 30.0, "matrix-vector": 50.0},
    **{"rnn": 60.0, "linear-mvr": 60.0, "mv-rnn": 100.0, "matrix": 10.0},
}
MODELS = (*WITHOUT_PENALTY, *PENALTIES)
PENALTY_STEP = 1.6
MOST_STEPS = 10
FLAT = 1e-4
# Socher et al. (2012), on their ten-category IMDB table.
PUBLISHED_KL = {
    **{"uniform": 0.327, "mean": 0.193, "average": 0.103, "product": 0.103, "concatenation": 0.101},
    **{"matrix-vector": 0.103, "rnn": 0.093, "linear-mvr": 0.092, "mv-rnn": 0.091},
}


def model_names(typed: Iterable[str], pairs: Pairs) -> list[str]:
    """The models asked for, else all that the table can serve."""
    served = MODELS if pairs.known_counts else WITHOUT_COUNTS
    names = [name for entry in typed for name in str(entry).lower().replace(",", " ").split()]
    for name in names:
        if name not in MODELS:
            raise CmsmError(f"There is no model {name!r}. {suggestion(name, MODELS)}")
        if name not in served:
            raise CmsmError(f"Cannot fit {name}. {NO_COUNTS}")
    return list(dict.fromkeys(names or served))


def fit(name: str, pairs: Pairs, settings: ModelSettings) -> tuple[Predictor, float | None]:
    """The model, and the penalty that was chosen for it from these pairs alone."""
    if name in WITHOUT_PENALTY:
        return getattr(lecture_models, name)(pairs), None
    fit_with = fit_matrix if name == "matrix" else partial(fit_network, name)
    folds = pairs.folds(settings.inner_folds, settings.seed)
    splits = [(pairs.without(rows), rows) for rows in folds] if len(folds) > 1 else []

    def inner_kl(penalty: float) -> float:
        return sum(divergences(fit_with(rest, settings, penalty), pairs, rows).sum() for rest, rows in splits)

    # The products are too small to gain from threads, and results then don't depend on the number of cores.
    with threadpool_limits(1):
        penalty = best_penalty(inner_kl, PENALTIES[name] * min(1, len(pairs.adverb) / LARGE_TABLE) ** 0.5)
        return fit_with(pairs, settings, penalty), penalty


def best_penalty(loss_at: Callable[[float], float], start: float) -> float:
    """Walk up or down from `start` until the loss rises, so that the best is not at the edge of a fixed grid."""
    losses: dict[int, float] = {}

    def loss(step: int) -> float:
        if step not in losses:
            losses[step] = loss_at(start * PENALTY_STEP**step)
        return losses[step]

    # Too high a penalty zeroes a network, and then the loss is flat: a tie means that the way is down.
    def is_higher_better(step: int) -> bool:
        return loss(step) * (1 - FLAT) > loss(step + 1)

    step = 0
    while step < MOST_STEPS and is_higher_better(step):
        step += 1
    while -MOST_STEPS < step <= 0 and not is_higher_better(step - 1):
        step -= 1
    return start * PENALTY_STEP ** min(losses, key=losses.__getitem__)


def divergences(predictor: Predictor, pairs: Pairs, rows: Array) -> Array:
    predicted = distribution(predictor(pairs.adverb[rows, np.newaxis], pairs.adjective[rows]))
    return kl_divergence(pairs.observed[rows], predicted)
