"""Model-labelled rows made by filling frames, with listed words and with words and clauses that the teacher scored."""

import re
from collections import Counter
from random import Random

import pandas as pd

from recipes.english.frames import FRAMES, SIDED, WORDS

ROWS_FOR_EACH_SIDE = 250
ROWS_WITH_A_PAUSE = 20_000  # with far fewer, a comma goes on letting negation through

_SLOT = re.compile(r"\{(\w+)\}")
_AFTER_A_DEGREE = re.compile(
    r"\b(?:was|is|are|were) (?:very|really|so|pretty|quite|absolutely|extremely|just) ([a-z]{3,})[.,!]"
)
_NO_PLAIN_CLAUSE = re.compile(
    r"\b(not?|never|but|(al)?though|if|nothing|however|yet)\b|n.t\b|[?,:;\"(]|[.!] ", re.IGNORECASE
)
_NEGATED_CLAUSE = re.compile(r"[\w' ]*(\b(not?|never|nothing)|n't) [\w' ]+", re.IGNORECASE)
_PAUSES = (", ", ", ", ", ", " - ", ": ")
_FIRST_SHARE, _SECOND_SHARE = 0.7, 0.9
_THING = r"(?:the|this|that|my|our|your|his|her|their|a|these|any|all) (?:[a-z]+ )?[a-z]{3,}(?=[.,!]| was| is)"
_PLAIN = {"thing": rf"\b{_THING}", "place": rf"\b(?:in|on|at|of|for|from|with|during|about|by|to) {_THING}"}
_LIKE_AN_ADJECTIVE = re.compile(r"(un|in|im|dis)\w+(able|ible|ful|ent|ant|al|ive|ing|ed|y)(?<!ly)(?<!ity)")
_USUAL_STRENGTH, _CLEAR, _MILD = 0.65, 0.4, 0.15

Filling = tuple[str, float]


def compose(sentences: pd.DataFrame, words: pd.DataFrame) -> pd.DataFrame:
    """`sentences` and `words` are scored by the teacher."""
    scores = dict(zip(words["text"], words["score"], strict=True))
    everything = " ".join(sentences["text"]).lower()
    uses = Counter(_AFTER_A_DEGREE.findall(everything))
    plain = {name: words.split("|") for name, words in WORDS.items()}
    for name, pattern in _PLAIN.items():
        phrases = sorted(set(re.findall(pattern, everything)))
        plain[name] = [text for text in phrases if all(abs(scores.get(word, 0)) < _MILD for word in text.split())]
    adjectives = [(word, scores.get(word, 0)) for word, count in sorted(uses.items()) for _ in range(round(count**0.4))]
    adjectives += [(word, score) for word, score in scores.items() if _LIKE_AN_ADJECTIVE.fullmatch(word)]
    clauses = [(text, score) for text, score in _short(sentences, 3) if not _NO_PLAIN_CLAUSE.search(text)]
    fillings = {
        side: {
            **{name: [(word, _USUAL_STRENGTH) for word in lists[side < 0].split("|")] for name, lists in SIDED.items()},
            "A": [(word, side * score) for word, score in adjectives if side * score > _CLEAR],
            "C": [(text, side * score) for text, score in clauses if side * score > _CLEAR],
        }
        for side in (1, -1)
    }
    random, rows = Random(0), []
    for frame, *factors in FRAMES:
        # Collected text seldom denies blame, so a frame that does gets more rows.
        sides = [1] if factors[1] is None else [-1] if factors[0] is None else [1, -1, *[-1, -1] * (factors[1] < 0)]
        for side in sides * ROWS_FOR_EACH_SIDE:
            text, strength = _fill(frame, plain, fillings[side], fillings[-side], random)
            rows.append((text + random.choice(["", ".", ".", ".", "!"]), side * (factors[side < 0] or 0) * strength))
    return pd.DataFrame(rows, columns=["text", "score"])


def after_a_pause(sentences: pd.DataFrame) -> pd.DataFrame:
    """A negated clause and then a plain one, as in "No lift, lovely view". The negation ends at the pause."""
    firsts = [(text, score) for text, score in _short(sentences, 2) if _NEGATED_CLAUSE.fullmatch(text)]
    seconds = [
        (text, score)
        for text, score in _short(sentences, 1)
        if abs(score) > _CLEAR and not _NO_PLAIN_CLAUSE.search(text)
    ]
    random, joined = Random(0), []
    for _ in range(ROWS_WITH_A_PAUSE):
        (first, before), (second, after) = random.choice(firsts), random.choice(seconds)
        joined.append((first + random.choice(_PAUSES) + second, _FIRST_SHARE * before + _SECOND_SHARE * after))
    return pd.DataFrame(joined, columns=["text", "score"])


def _short(rows: pd.DataFrame, fewest_words: int) -> list[Filling]:
    short = rows[rows["text"].str.count(" ").between(fewest_words - 1, 8)]
    return [(text.rstrip(".! "), score) for text, score in short[["text", "score"]].to_numpy()]


def _fill(
    frame: str,
    plain: dict[str, list[str]],
    own: dict[str, list[Filling]],
    other: dict[str, list[Filling]],
    random: Random,
) -> Filling:
    strengths = []

    def filling(slot: re.Match[str]) -> str:
        if slot[1] in plain:
            return random.choice(plain[slot[1]])
        text, strength = random.choice((own if slot[1].isupper() else other)[slot[1].upper()])
        strengths.extend([strength] * slot[1].isupper())
        return text

    return _SLOT.sub(filling, frame), sum(strengths) / len(strengths) if strengths else _USUAL_STRENGTH


def in_context(words: pd.DataFrame, sentences: pd.DataFrame, repeats: int) -> pd.DataFrame:
    """Listed words and emoji beside plain statements, so that they count in a sentence as they do alone."""
    plain = sentences["text"][(sentences["score"].abs() < 0.04) & (sentences["text"].str.count(" ") < 9)]
    rows = pd.concat([words] * repeats, ignore_index=True)
    beside = plain[~plain.str.contains("?", regex=False)].sample(len(rows), replace=True, random_state=0)
    rows["text"] = beside.str.rstrip(".! ").to_numpy() + " " + rows["text"]
    return rows.assign(score=0.85 * rows["score"])
