"""All that one fit learns from. This is the one place that keeps held-out rows from every source."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cmsm.data.dataset import Dataset
from cmsm.data.labels import polarity
from cmsm.data.scales import on_scale
from cmsm.errors import CmsmError
from cmsm.model.model import Model
from cmsm.model.scale import Scale
from cmsm.model.seen import Keys
from cmsm.model.simd.lanes import Floats
from cmsm.model.vocabulary import Vocabulary
from cmsm.text.bytewise import Integers
from cmsm.text.keys import KIND_BITS, PUNCTUATION
from cmsm.text.tokens import Tokens
from cmsm.training.resources import Resources


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Every label is on the scale of the main data, `real[0]`. Rows are numbered through `real`, then `taught`."""

    scale: Scale
    real: Sequence[Dataset]
    validation: Dataset
    lexicon: Dataset | None  # of single words
    earlier: Model | None
    keeps_scale: bool  # the earlier model's scores mean what the labels do
    unlabelled: Dataset | None = None  # for the teacher to label
    taught: Sequence[Dataset] = ()
    taught_words: Dataset | None = None

    @property
    def lexicons(self) -> list[Dataset]:
        return [words for words in (self.lexicon, self.taught_words) if words]

    @property
    def learned_keys(self) -> Keys:
        """Of the rows whose labels the model may give back from memory."""
        lexicon = [self.lexicon] if self.lexicon and not _is_general(self.lexicon) else []
        return np.concatenate([self.keys[: sum(map(len, self.real))], *(words.tokens.keys() for words in lexicon)])

    @property
    def parts(self) -> list[Dataset]:
        return [*self.real, *self.taught]

    @cached_property
    def labels(self) -> Floats:
        return np.concatenate([rows.scores for rows in self.parts])

    @cached_property
    def weights(self) -> Floats:
        """The mean weight of a real part's rows is 1."""
        weights = [np.ones(len(rows)) if rows.weights is None else rows.weights for rows in self.parts]
        return np.concatenate([each / (each.mean() if at < len(self.real) else 1) for at, each in enumerate(weights)])

    @cached_property
    def lengths(self) -> Integers:
        return np.concatenate([rows.tokens.lengths for rows in self.parts])

    @cached_property
    def keys(self) -> Keys:
        return np.concatenate([rows.tokens.keys() for rows in self.parts])

    @property
    def all_tokens(self) -> list[Tokens]:
        return [rows.tokens for rows in [*self.parts, *self.lexicons]]

    def word_labels(self, vocabulary: Vocabulary) -> Floats:
        """The mean label of each word's one-word rows, or NaN."""
        return _labels_by_word(vocabulary, self.real)

    def word_priors(self, vocabulary: Vocabulary) -> Floats:
        """The mean of what the lexicons say of each word, or NaN."""
        return _labels_by_word(vocabulary, self.lexicons)


def gather(training: Dataset, validation: Dataset, resources: Resources, held_out: Keys, ready: bool) -> TrainingSet:
    """`held_out` has the keys of further rows that nothing may bring in. A `ready` earlier model lends no scale."""
    own = _own_scale(_counted(training))
    kept = None if ready else _earlier_scale(resources.earlier, own, training)
    scale = kept or own
    held_out = np.concatenate([held_out, validation.tokens.keys()])

    def unseen(rows: Dataset) -> Dataset:
        return rows.take(~np.isin(rows.tokens.keys(), held_out))

    def moved(rows: Dataset) -> Dataset:
        return on_scale(rows, scale.low, scale.neutral, scale.high, training.names)

    real = [_counted(rows) for rows in (training, *(moved(unseen(other)) for other in resources.also)) if len(rows)]
    if not any((rows.tokens.word_keys & KIND_BITS < PUNCTUATION)[rows.tokens.ids].any() for rows in real):
        raise CmsmError(f"The training texts of {training.name} hold no words.")
    if lexicon := resources.lexicon:
        _check_has_words(lexicon)
        lexicon = _single_words(moved(lexicon if _is_general(lexicon) else unseen(lexicon)))
    texts = resources.unlabelled
    unlabelled = unseen(Dataset("unlabelled", texts, np.zeros(len(texts)))) if texts else None
    return TrainingSet(scale, real, validation, lexicon, resources.earlier, kept is not None, unlabelled)


def _is_general(lexicon: Dataset) -> bool:
    """Whether it is a lexicon that no data set's rows can be copies of."""
    return lexicon.name == "vader"


def _counted(rows: Dataset) -> Dataset:
    """A row of weight 0 is as good as absent."""
    if rows.weights is None or rows.weights.all():
        return rows
    if not rows.weights.any():
        raise CmsmError(f"Every training row of {rows.name} has the weight 0.")
    return rows.take(rows.weights > 0)


def _own_scale(training: Dataset) -> Scale:
    """Words such as negative, positive and very positive tell where neutral lies."""
    if not training.names:
        return Scale.of(training.scores)
    scale, sides = Scale.of(np.arange(float(len(training.names)))), np.array(list(map(polarity, training.names)), float)
    if sides[0] < 0 < sides[-1] and (np.diff(sides) > 0).all():
        return replace(scale, neutral=float(np.interp(0, sides, np.arange(len(sides)))))
    return scale


def _earlier_scale(earlier: Model | None, own: Scale, training: Dataset) -> Scale | None:
    """An earlier model keeps its scale if the new labels fit it: a batch of 4- and 5-star reviews is still praise."""
    if earlier is None or not earlier.scale.bounded or earlier.names != training.names:
        return None
    old = earlier.scale
    margin = (old.high - old.low) / 5
    if old.low - margin <= own.low and own.high <= old.high + margin:
        return replace(old, low=min(old.low, own.low), high=max(old.high, own.high))
    return None


def _single_words(lexicon: Dataset) -> Dataset:
    if _is_general(lexicon):
        # Its many emoticons, such as "(o:" and "d=", would lend their scores to the letters in them.
        spelt = zip(lexicon.texts, lexicon.tokens.lists(), strict=True)
        return lexicon.take([row for row, (text, tokens) in enumerate(spelt) if tokens == [text]])
    return lexicon.take(lexicon.tokens.lengths == 1)


def _check_has_words(lexicon: Dataset) -> None:
    if not (lexicon.tokens.lengths == 1).any():
        raise CmsmError(
            f"The lexicon {lexicon.name} holds no single words. To train on its phrases, give it as `also`."
        )


def _labels_by_word(vocabulary: Vocabulary, sets: Sequence[Dataset]) -> Floats:
    sums, counts = np.zeros(len(vocabulary) + 1), np.zeros(len(vocabulary) + 1)  # the last is for links and handles
    for rows in sets:
        single = rows.tokens.lengths == 1
        places = vocabulary.places_of(rows.tokens.word_keys[rows.tokens.ids[rows.tokens.offsets[:-1][single]]])
        np.add.at(sums, places, rows.scores[single])
        np.add.at(counts, places, 1)
    return np.divide(sums, counts, out=np.full(len(sums), np.nan), where=counts > 0)[:-1]
