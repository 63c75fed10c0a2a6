"""All that one fit learns from: its rows, other data sets, a lexicon, a teacher's labels and an earlier model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from cmsm.config import Settings
from cmsm.data.dataset import Dataset
from cmsm.errors import CmsmError
from cmsm.model.model import Model
from cmsm.model.scoring import Scale
from cmsm.model.simd.lanes import Floats
from cmsm.model.vocabulary import Phrases, Vocabulary
from cmsm.text.scanner import Integers
from cmsm.training.teaching import Taught

_TAUGHT_WEIGHT = 0.3  # of a phrase that the teacher labelled, beside a real row


@dataclass(frozen=True, eq=False)
class Material:
    """Targets, word scores and hints are on the standard scale. A word's slot is its place in the vocabulary."""

    vocabulary: Vocabulary
    scale: Scale
    phrases: Phrases
    targets: Floats
    weights: Floats
    lengths: Integers  # tokens in each phrase
    counts: Floats  # each word's occurrences
    word_scores: Floats  # each word's label as a one-word row, or NaN
    hints: Floats  # what the lexicon or the teacher says of each word, or 0
    earlier: Model | None
    earlier_slots: Integers  # each word's slot in the earlier model, or -1


def gather(
    settings: Settings,
    training: Dataset,
    given: Dataset | None = None,
    also: Sequence[Dataset] = (),
    earlier: Model | None = None,
    teaching: Taught | None = None,
    held_out: ArrayLike = (),
) -> Material:
    """`held_out` has the `Tokens.keys()` of rows that the user's lexicon must not bring in."""
    labels = _label_scale(training, earlier)
    scale = labels if settings.rescale else Scale()
    real = [training, *(_on_scale(other, labels) for other in also)]
    lexicons = [_on_scale(_lexicon(given, held_out), labels)] if given else []
    lexicons += [teaching.words] if teaching else []
    taught = [teaching.phrases] if teaching else []

    lexicons = [lexicon.take(lexicon.tokens.lengths == 1) for lexicon in lexicons]
    vocabulary = Vocabulary.of(
        *(rows.tokens for rows in [*real, *taught, *lexicons]), earlier=earlier.vocabulary if earlier else None
    )
    phrases = Phrases.join([vocabulary.arrange(rows.tokens) for rows in real + taught])
    if not len(phrases.stream):
        raise CmsmError(f"The training texts of {training.name} hold no words.")
    hints = np.array([_scores_by_word(vocabulary, [lexicon], labels.neutral) for lexicon in lexicons]).reshape(
        -1, len(vocabulary)
    )
    weighted = [(rows, _TAUGHT_WEIGHT if rows in taught else 1.0) for rows in real + taught]
    return Material(
        vocabulary,
        scale,
        phrases,
        targets=scale.standardise(np.concatenate([rows.scores for rows in real + taught])),
        weights=np.concatenate([np.full(len(rows), weight) for rows, weight in weighted]),
        lengths=np.concatenate([rows.tokens.lengths for rows in real + taught]),
        counts=np.sum([_counts(vocabulary, rows) * weight for rows, weight in weighted], axis=0),
        word_scores=_scores_by_word(vocabulary, real, scale.neutral) / scale.unit,
        hints=np.nansum(hints, axis=0) / np.maximum(np.isfinite(hints).sum(axis=0), 1) / scale.unit,
        earlier=earlier,
        earlier_slots=earlier.vocabulary.slots_of(vocabulary.keys) if earlier else np.full(len(vocabulary), -1),
    )


def _label_scale(training: Dataset, earlier: Model | None) -> Scale:
    """An earlier model keeps its scale if the new labels fit it: a batch of 4- and 5-star reviews is still praise."""
    own = Scale.of(training.scores)
    if earlier is None or not earlier.scale.bounded:
        return own
    old = earlier.scale
    margin = (old.high - old.low) / 5
    if old.low - margin <= own.low and own.high <= old.high + margin:
        return replace(old, low=min(old.low, own.low), high=max(old.high, own.high))
    return own


def _on_scale(rows: Dataset, scale: Scale) -> Dataset:
    """Neutral goes to neutral, and the most extreme label to the most extreme."""
    if not len(rows):
        return rows
    own = Scale.of(rows.scores)
    moved = Dataset(rows.name, rows.texts, scale.neutral + (rows.scores - own.neutral) * scale.reach / own.reach)
    moved.tokens = rows.tokens
    return moved


def _lexicon(lexicon: Dataset, held_out: ArrayLike) -> Dataset:
    if lexicon.name == "vader":
        # Its many emoticons, such as "(o:" and "d=", would lend their scores to the letters in them.
        spelt = zip(lexicon.texts, lexicon.tokens.lists(), strict=True)
        return lexicon.take([row for row, (text, tokens) in enumerate(spelt) if tokens == [text]])
    if not (lexicon.tokens.lengths == 1).any():
        raise CmsmError(
            f"The lexicon {lexicon.name} holds no single words. To train on its phrases, give it as `also`."
        )
    return lexicon.take(~np.isin(lexicon.tokens.keys(), held_out))


def _counts(vocabulary: Vocabulary, rows: Dataset) -> Floats:
    tokens = rows.tokens
    counts = np.bincount(tokens.ids, minlength=len(tokens.words))
    used = np.flatnonzero(counts)
    return np.bincount(vocabulary.slots_of(tokens.word_keys[used]), counts[used], len(vocabulary))


def _scores_by_word(vocabulary: Vocabulary, sets: Sequence[Dataset], neutral: float) -> Floats:
    """The mean distance from neutral of each word's one-word rows, or NaN."""
    sums, counts = np.zeros(len(vocabulary)), np.zeros(len(vocabulary))
    for rows in sets:
        single = rows.tokens.lengths == 1
        slots = vocabulary.slots_of(rows.tokens.word_keys[rows.tokens.ids[rows.tokens.offsets[:-1][single]]])
        np.add.at(sums, slots, rows.scores[single] - neutral)
        np.add.at(counts, slots, 1)
    return np.divide(sums, counts, out=np.full(len(vocabulary), np.nan), where=counts > 0)
