"""Where the commonest negators, intensifiers and fillers start. Training is free to change them.

A few hundred rows, or any number of whole reviews, hold too little evidence of what "never" does to "rude".
"""

from typing import NamedTuple

from cmsm.text.bytewise import Integers
from cmsm.text.tokens import tokenise


class WordClass(NamedTuple):
    words: str
    channel: int  # a place in `recipes.CHANNELS`
    gain: float  # what it adds to the factor on the scores that follow
    carry: float  # what it adds to the channel's carry, so that a second negator undoes a first
    score_rate: float  # on its own score


NEGATORS = WordClass(
    "not no never nothing without hardly barely scarcely neither nor none nobody "
    "pas jamais aucun aucune rien nicht kein keine keinen nie nichts nunca nada não nem niente niet geen "
    "не нет 不 没 لا ليس ما لن لم",
    channel=0,
    gain=-1.5,
    carry=-1.3,
    score_rate=1.0,
)
INTENSIFIERS = WordClass(
    "very really so extremely absolutely totally incredibly utterly très vraiment sehr muy muito molto очень",
    channel=2,
    gain=0.5,
    carry=0.0,
    score_rate=0.1,
)
FILLERS = "the a an of and to in it is on that this for with at as by be are i we you they there s"
FILLER_RATE = 0.2  # on their own scores


def keys_of(words: str) -> Integers:
    return tokenise([words]).word_keys
