"""What a teacher adds to a fit: labelled phrases, and hints about words."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cmsm.config import Settings
from cmsm.data.dataset import Dataset
from cmsm.model.model import Model
from cmsm.model.vocabulary import Vocabulary

_USUAL_TRUST, _PRIOR_ROWS = 0.9, 40


@dataclass(frozen=True)
class Taught:
    phrases: Dataset
    words: Dataset
    trust: float


def teach(
    settings: Settings,
    unlabelled: list[str] | None,
    untaught: Model,
    training: Dataset,
    validation: Dataset,
    held_out: NDArray[np.uint64],
) -> Taught:
    """Labels lie between the untaught model's score and the teacher's, so that a weak teacher does no harm."""
    from cmsm.training.teacher import Teacher, generate_phrases

    assert settings.teacher is not None
    teacher = Teacher.fit(settings.teacher, training)
    trust = settings.trust
    if trust is None:
        own = untaught.score_tokens(validation.tokens)
        trust = _best_share(teacher.label(validation.texts) - own, validation.scores - own)

    texts = unlabelled or generate_phrases(settings.teacher, training)
    phrases = Dataset("taught", texts, np.zeros(len(texts)))
    if settings.unlabelled:
        phrases = phrases.take(~np.isin(phrases.tokens.keys(), held_out))
    phrases.scores = trust * teacher.label(phrases.texts) + (1 - trust) * untaught.score_tokens(phrases.tokens)
    words = Vocabulary.of(training.tokens, phrases.tokens).words
    return Taught(phrases, Dataset("taught words", words, teacher.label(words)), trust)


def _best_share(disagreements: NDArray, errors: NDArray) -> float:
    """Least squares, drawn toward the usual value where rows are few."""
    if not disagreements.any():
        return _USUAL_TRUST
    share = np.clip((disagreements * errors).sum() / (disagreements**2).sum(), 0, 1)
    return round(float(len(errors) * share + _PRIOR_ROWS * _USUAL_TRUST) / (len(errors) + _PRIOR_ROWS), 3)
