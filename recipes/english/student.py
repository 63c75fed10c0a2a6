"""Training `english` itself, with the product's trainer, on people's labels and the teacher's."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from cmsm.config import Settings
from cmsm.data.dataset import Dataset
from cmsm.data.sources import load_lexicon
from cmsm.model.channel_matrices import ChannelMatrices
from cmsm.model.classes import Classes
from cmsm.model.codes import EVIDENCE, INTENSITY, KNOWN, SCORE
from cmsm.model.model import Model
from cmsm.model.seen import RowKeys
from cmsm.model.vocabulary import Vocabulary
from cmsm.text.embeddings import classifier_outputs
from cmsm.text.keys import KIND_BITS, PUNCTUATION
from cmsm.text.tokens import Tokens, tokenise
from cmsm.training.fit import fit
from cmsm.training.grading import fit_classes
from cmsm.training.learner import Judged
from recipes.english import questions
from recipes.english.composing import after_a_pause, compose, in_context
from recipes.english.neutral_words import neutral_words
from recipes.english.sources import HERE, labelled, written

# How much a row of each source counts. These were chosen on the `train` rows of the judging sets.
WEIGHTS = {
    "teacher": 1.0,
    "teacher's words": 0.6,
    "written": 1.1,
    "written/student": 0.9,  # rows that the teacher did not learn from
    "written/phrasing": 1.6,  # nor these
    "composed": 0.72,
    "lexicons": 0.8,
    "listed": 3.0,
    "in context": 1.0,
    "tweeteval": 0.56,
    "goemotions": 0.065,
    "tweet-extraction": 0.34,
    "pros-cons": 0.11,
    "cebab": 0.26,
    "poems": 0.3,
    "counterfactual-imdb": 1.5,
    "sst": 0.035,
}
SETTINGS = Settings(continue_from="none", stems=False, max_iter=7, averaging=0.8, early_stopping=False)
CLASSES = ("negative", "neutral", "positive")
_CALIBRATION_ROWS = {"tweeteval": 800, "goemotions": 800, "tweet-extraction": 800, "written": 600}
_BOLDNESS = 0.5  # added to the intensity, since a teacher hedges its labels toward neutral
_FEWEST_USES = 6
_KEY_BITS = 36  # about one unseen row in 100,000 is then taken for a seen one


def all_rows(teacher: Path) -> pd.DataFrame:
    """With the columns text, score and source."""

    def taught(texts: list[str]) -> pd.DataFrame:
        return pd.DataFrame({"text": texts, "score": classifier_outputs(str(teacher), texts)[:, 0]})

    sentences, words, vader = taught(questions.all_sentences()), taught(questions.words()), load_lexicon("vader")
    plain = [text.isalpha() and text.islower() for text in vader.texts]
    lexicons = [labelled(name) for name in ("afinn", "afinn-emoticons", "opinion-lexicon")]
    listed = pd.concat(written(HERE / "words" / f"{name}.tsv") for name in ("emoji", "slang"))
    parts = {
        "teacher": sentences,
        "teacher's words": words,
        "composed": pd.concat([compose(sentences, words), after_a_pause(sentences)]),
        "written/phrasing": pd.concat([labelled("written/phrasing")] * 3),  # three steps teach more than one heavy one
        "lexicons": pd.concat([*lexicons, pd.DataFrame({"text": vader.texts, "score": vader.scores / 3.6})[plain]]),
        "listed": listed,
        "in context": in_context(listed, sentences, repeats=8),
    }
    rows = pd.concat((parts[name] if name in parts else labelled(name)).assign(source=name) for name in WEIGHTS)
    texts = rows["text"].str.replace(r"\[(NAME|RELIGION)\]", " ", regex=True)
    return rows.assign(text=texts, score=rows["score"].clip(-1, 1), original=rows["text"]).reset_index(drop=True)


def train(rows: pd.DataFrame) -> Model:
    tokens, source = tokenise(rows["text"]), rows["source"]
    opinions = set(rows["text"][source.isin(["lexicons", "listed"])])
    neutral = tokenise(
        sorted(neutral_words(rows["text"][source.isin(["teacher", "goemotions", "tweeteval"])], opinions))
    )
    neutral = neutral.take(neutral.lengths == 1)
    uses = np.bincount(tokens.ids, minlength=len(tokens.words))
    rated = np.bincount(tokens.take(source.isin(["teacher's words", "lexicons", "listed"])).ids, minlength=len(uses))
    usable = ((uses >= _FEWEST_USES) | (rated > 0)) & ~np.isin(tokens.word_keys, neutral.word_keys[neutral.ids])
    usable &= [
        not (word.startswith("#") and count < 5 * _FEWEST_USES) for word, count in zip(tokens.words, uses, strict=True)
    ]

    everything = Dataset(
        "english", rows["text"].tolist(), rows["score"].to_numpy(), weights=source.map(WEIGHTS).to_numpy()
    )
    everything.tokens = _with_only(tokens, usable)
    held = np.concatenate(
        [rows[source == name].sample(size, random_state=0).index for name, size in _CALIBRATION_ROWS.items()]
    )
    keys = everything.tokens.keys()
    wordy = _with_only(tokens, usable & (tokens.word_keys & KIND_BITS < PUNCTUATION)).lengths > 0
    held = held[everything.tokens.lengths[held] > 3]
    validation = everything.take(held)
    matrices = fit(SETTINGS, everything.take(wordy & ~np.isin(keys, keys[held])), None).model.matrices
    assert isinstance(matrices, ChannelMatrices)
    intensity = matrices.link.intensity + _BOLDNESS
    link = matrices.link._replace(evidence=0.0, intensity=intensity, prior_evidence=0.0, prior_intensity=intensity)
    model = Model(_knowing(replace(matrices, link=link), Vocabulary.of(neutral)))

    levels = np.array([-1.0, 0.0, 1.0])
    judged = Judged(np.sign(validation.scores), *model.read(validation.tokens)[[SCORE, EVIDENCE, INTENSITY]])
    classes = fit_classes(replace(Classes.between(levels, levels[::2] / 2), names=CLASSES), judged)
    # The teacher also learned from all of `newsmtsc`'s rows' labels.
    seen = tokenise([*rows["original"][source != "composed"], *labelled("newsmtsc")["text"]]).keys()
    return replace(model, grading=classes, trained_on=RowKeys(bits=_KEY_BITS).plus(seen))


def _with_only(tokens: Tokens, kept: np.ndarray) -> Tokens:
    stays = kept[tokens.ids]
    return replace(tokens, ids=tokens.ids[stays], offsets=np.r_[0, np.cumsum(stays)][tokens.offsets])


def _knowing(matrices: ChannelMatrices, words: Vocabulary) -> ChannelMatrices:
    """With these words known, so that they fall back on nothing, and given the identity."""
    old, count = matrices.vocabulary, len(words)
    return replace(
        matrices,
        vocabulary=Vocabulary(old.words + words.words, np.r_[old.keys, words.keys]),
        slots=np.pad(matrices.slots, (0, count)),
        flags=np.pad(matrices.flags, (0, count), constant_values=KNOWN),
        scores=np.pad(matrices.scores, ((0, count), (0, 0))),
    )
