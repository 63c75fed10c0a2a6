"""Numbers to text for whole columns at once: formatting them one by one would take longer than scoring."""

from collections.abc import Sequence

import numpy as np

DECIMALS = 6
_LARGEST = 1e12  # times 10**DECIMALS, this still fits a 64-bit integer


def format_rows(columns: Sequence[np.ndarray], before: Sequence[str], end: str, mark: str = ".") -> list[str]:
    """For each row, every column's number behind its piece of `before`, and then `end`.

    Floats get up to six decimals after `mark`, without trailing zeros.
    """
    rows = len(columns[0])
    planes: list[np.ndarray | int] = []  # one for each place in the row; a zero byte leaves the place out
    for values, prefix in zip(columns, before, strict=True):
        planes += prefix.encode()
        planes += _planes(values, mark)
    planes += f"{end}\r".encode()
    characters = np.empty((len(planes), rows), np.uint8)
    for place, plane in enumerate(planes):
        characters[place] = plane
    return characters.T.tobytes().translate(None, b"\0").decode().split("\r")[:-1]


def _planes(values: np.ndarray, mark: str) -> list[np.ndarray]:
    if np.abs(values).max(initial=0) >= _LARGEST:
        spelt = np.array([f"{value:.17g}".replace(".", mark) for value in values.tolist()], dtype="S")
        return list(spelt.view(np.uint8).reshape(len(values), -1).T)
    if values.dtype.kind == "i":
        return [(values < 0) * np.uint8(ord("-")), *_whole_planes(np.abs(values))]
    scaled = np.rint(values * 10**DECIMALS).astype(np.int64)
    wholes = np.abs(scaled) // 10**DECIMALS
    rest = (np.abs(scaled) - wholes * 10**DECIMALS).astype(np.int32)
    planes = [(scaled < 0) * np.uint8(ord("-")), *_whole_planes(wholes), (rest > 0) * np.uint8(ord(mark))]
    for place in reversed(range(DECIMALS)):
        if not rest.any():
            break
        digits = rest // 10**place
        planes.append((digits + ord("0")) * (rest > 0))
        rest = rest - digits * 10**place
    return planes


def _whole_planes(wholes: np.ndarray) -> list[np.ndarray]:
    planes: list[np.ndarray] = []
    while not planes or wholes.any():
        tens = wholes // 10
        digits = wholes - tens * 10 + ord("0")
        planes.append(digits * (wholes > 0) if planes else digits)
        wholes = tens
    return planes[::-1]
