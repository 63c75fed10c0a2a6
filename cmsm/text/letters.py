"""Tables of what each byte is to the scanner."""

import string

import numpy as np

from cmsm.text.bytewise import Integers


def byte_table(pairs: dict[str, str] | str) -> Integers:
    """Maps each of the characters to its partner, or to 1, and all other bytes to 0."""
    table = np.zeros(256, np.int64)  # as wide as the rest of the arithmetic, which plain Python would not widen
    for character in pairs:
        table[ord(character)] = ord(pairs[character]) if isinstance(pairs, dict) else 1
    return table


# Words are made of these, in lower case. Normalising leaves no other character above ASCII within a word.
LETTER = byte_table({character: character.lower() for character in string.ascii_letters + string.digits})
LETTER[128:] = np.arange(128, 256)
DIGIT = byte_table(string.digits)
