"""What a model has learnt, as files for its run: its strongest words and modifiers, and a picture of their matrices."""

from pathlib import Path

import numpy as np
import pandas as pd

from cmsm.display.figures import save_figure
from cmsm.display.heatmaps import MATRICES_IN_A_ROW, word_matrices
from cmsm.display.tables import to_csv, write_text
from cmsm.model.model import Model
from cmsm.text.tokens import Tokens

FOLDER = "matrices"
MOST_WORDS = 3000  # the commonest; what is learnt of rarer ones is mostly noise
LISTED = 25  # from each end
PROBES = 4  # words of each side, for the others to act on
SLIGHT = 0.1  # a factor this near to 1 is no effect to speak of


def write_learned(folder: Path, model: Model, run_id: str, tokens: Tokens) -> None:
    """Write `folder`/matrices. The words are chosen among `tokens`, which are the data set's."""
    folder = folder / FOLDER
    write_text(
        f'import cmsm\n\nmodel = cmsm.load("runs:/{run_id}/model")\n'
        "matrices = {word: model.matrix(word) for word in model.words}\n",
        folder / "load.py",
    )
    words = _scored_words(model, tokens)
    if words.empty:
        return
    # A word tells much if it is both far from neutral and common.
    telling = ((words["score"] - model.scale.neutral) * np.log1p(words["count"])).sort_values()
    low, high = words.loc[telling[telling < 0].index], words.loc[telling[telling > 0].index[::-1]]
    # The probes are the strongest of them: the most telling low word can be "not" itself.
    strongest = pd.concat([high.head(LISTED), low.head(LISTED)]).sort_values("score", ascending=False)
    modifiers = _modifiers(model, words, strongest.tail(min(PROBES, len(low))), strongest.head(min(PROBES, len(high))))
    write_text(to_csv(strongest.round(3)), folder / "strongest_words.csv")
    write_text(to_csv(modifiers.round(3)), folder / "modifiers.csv")

    strengthening = modifiers[modifiers["factor"] > 1].tail(MATRICES_IN_A_ROW // 2)
    acting = pd.concat([modifiers.head(MATRICES_IN_A_ROW - len(strengthening)), strengthening])
    sides = pd.concat([side[~side["word"].isin(acting["word"])].head(MATRICES_IN_A_ROW) for side in (high, low)])
    titles = {f"{word}: {score:.2f}": word for word, score in zip(sides["word"], sides["score"], strict=True)}
    titles |= {f"{word}: ×{factor:.2f}": word for word, factor in zip(acting["word"], acting["factor"], strict=True)}
    if titles:
        save_figure(word_matrices({title: model.matrix(word) for title, word in titles.items()}), folder / "words.png")


def _scored_words(model: Model, tokens: Tokens) -> pd.DataFrame:
    counts = np.bincount(tokens.ids, minlength=len(tokens.words))
    commonest = np.argsort(-counts, kind="stable")[: min(MOST_WORDS, np.count_nonzero(counts))]
    spelt = [tokens.words[word] for word in commonest]
    found = model.details(spelt)
    words = pd.DataFrame({"word": spelt, "score": found.scores, "count": counts[commonest]})
    return words[(found.known_words == 1) & (found.words == 1)]


def _modifiers(model: Model, words: pd.DataFrame, low: pd.DataFrame, high: pd.DataFrame) -> pd.DataFrame:
    """A word's factor is the gap between high and low words after it, over their gap when they stand alone."""
    if low.empty or high.empty:
        return pd.DataFrame(columns=["word", "effect", "factor", "count", "example", "example_score"])
    probes, gap = [*high["word"], *low["word"]], high["score"].mean() - low["score"].mean()
    after = model.score([f"{word} {probe}" for word in words["word"] for probe in probes]).reshape(len(words), -1)
    factor = (after[:, : len(high)].mean(axis=1) - after[:, len(high) :].mean(axis=1)) / gap
    table = pd.DataFrame(
        {
            "word": words["word"],
            "effect": np.select([factor < 0, factor < 1], ["reverses", "weakens"], "strengthens"),
            "factor": factor,
            "count": words["count"],
            "example": words["word"] + f" {probes[0]}",
            "example_score": after[:, 0],
        }
    )
    # After a strong word, all others meet the end of the scale, which is no weakening.
    mild = (words["score"] - model.scale.neutral).abs() < gap / 4
    telling = (factor - 1) * np.log1p(words["count"])
    acts = (abs(factor - 1) > SLIGHT) & (mild | (factor < -SLIGHT) | (factor > 1))
    table = table.loc[telling[acts].sort_values().index]
    return pd.concat([table[table["factor"] < 1].head(LISTED), table[table["factor"] > 1].tail(LISTED)])
