"""What a teacher adds to a training set: labelled texts, and priors for words."""

from dataclasses import replace

import numpy as np

from cmsm.data.dataset import Dataset
from cmsm.model.model import Model
from cmsm.model.simd.lanes import Floats
from cmsm.model.vocabulary import Vocabulary
from cmsm.training.resources import Transformer
from cmsm.training.teacher import fit_teacher, generate_phrases
from cmsm.training.training_set import TrainingSet

_USUAL_TRUST, _PRIOR_ROWS = 0.9, 40
_TAUGHT_WEIGHT = 0.3  # of a text that the teacher labelled, beside a real row


def teach(
    transformer: Transformer, training_set: TrainingSet, untaught: Model, trust: float | None
) -> tuple[TrainingSet, float]:
    """Labels lie between the untaught model's score and the teacher's, so that a weak teacher does no harm."""
    training, validation = training_set.real[0], training_set.validation
    teacher = fit_teacher(transformer, training)
    if trust is None:
        own = untaught.score(validation.tokens)
        trust = _best_share(teacher(validation.texts) - own, validation.scores - own)

    if (asked := training_set.unlabelled) is None:
        texts = generate_phrases(transformer, training)
        asked = Dataset("generated", texts, np.zeros(len(texts)))
    scores = trust * teacher(asked.texts) + (1 - trust) * untaught.score(asked.tokens)
    taught = replace(asked, scores=scores, weights=np.full(len(asked), _TAUGHT_WEIGHT))
    taught.tokens = asked.tokens
    words = Vocabulary.of(training.tokens, taught.tokens).words
    return replace(training_set, taught=[taught], taught_words=Dataset("words", words, teacher(words))), trust


def _best_share(disagreements: Floats, errors: Floats) -> float:
    """Least squares, drawn toward the usual value where rows are few."""
    if not disagreements.any():
        return _USUAL_TRUST
    share = np.clip((disagreements * errors).sum() / (disagreements**2).sum(), 0, 1)
    return round(float(len(errors) * share + _PRIOR_ROWS * _USUAL_TRUST) / (len(errors) + _PRIOR_ROWS), 3)
