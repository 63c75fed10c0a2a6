"""An emoji that a model never met stands for the words of its side that the model did meet.

Sides come from this list, but scores only from the model, so labels that run the other way still work.
"""

import numpy as np

from cmsm.model.codes import ACTIVE, KNOWN, code_of, intensity_in, score_in
from cmsm.text.bytewise import Integers
from cmsm.text.keys import WORD, key_of

# Emoji whose side is plain, and then words that mean as much.
_SIDES = {
    "👍 👌 👏 🙌 💯 ⭐ 🌟 🎉 🥳 😀 😃 😄 😁 😊 ☺ 🙂 😍 🥰 😘 🤩 😎 😋 🤗 ❤ ♥ 💕 💖 💗 💙 💚 💛 💜 🧡 :) :d <3": (
        "good great love bon super gut toll bueno bom ótimo buono хорошо 好 جميل"
    ),
    "👎 🖕 💩 😠 😡 🤬 😤 😒 🙄 😞 😔 😟 😕 🙁 ☹ 😣 😖 😫 😩 😢 😰 😨 🤢 🤮 💔 🤦 :(": (
        "bad awful terrible mauvais nul schlecht malo ruim péssimo pessimo плохо 差 سيء"
    ),
}


def with_emoji(keys: Integers, codes: Integers) -> tuple[Integers, Integers]:
    """A vocabulary's keys and codes, and after them the emoji's. The more telling a known word, the more it counts."""
    all_keys, all_codes = [keys], [codes]
    for emoji, words in _SIDES.items():
        theirs, others = (np.array([key_of(each, WORD) for each in listed.split()]) for listed in (emoji, words))
        known = codes[np.isin(keys, np.r_[theirs, others])]
        if (sizes := np.abs(score_in(known))).any():
            score, intensity = (int(np.average(part(known), weights=sizes)) for part in (score_in, intensity_in))
            all_keys.append(theirs)
            all_codes.append(np.full(len(theirs), code_of(KNOWN | ACTIVE, 0, score, intensity)))
    return np.concatenate(all_keys), np.concatenate(all_codes)
