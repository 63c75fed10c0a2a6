"""The forward and backward recurrences behind every score and gradient (Asaadi & Rudolph 2017, section 3).

A sentence scores e1' W(x1) ... W(xk) em. No two matrices are ever multiplied: a row is carried from the left
and a column from the right, and the gradient for a word is their outer product. The first word needs only its
first row, and the last word its last column. All arrays are flat; `size` is as in `lanes`.
"""

import numpy as np

from cmsm.jit import helper
from cmsm.model.simd.lanes import Floats, Size, fetch, store, total, zeros
from cmsm.text.bytewise import Integers


@helper
def forward(matrices: Floats, size: Size, blocks: int, words: Integers, rows: Floats) -> float:
    """The sum of the blocks' scores. Row t of `rows` gets the product of the words before word t, for t >= 1."""
    m, last = len(size), len(words) - 1
    score = 0.0
    if last == 0:
        for block in range(blocks):
            score += float(matrices[np.uint64((int(words[0]) * blocks + block) * m * m + m - 1)])
        return score
    for block in range(blocks):
        store(rows, (blocks + block) * m, fetch(matrices, (int(words[0]) * blocks + block) * m * m, size))
    for position in range(1, last):
        for block in range(blocks):
            matrix, at = (int(words[position]) * blocks + block) * m * m, (position * blocks + block) * m
            row = rows[np.uint64(at)] * fetch(matrices, matrix, size)
            for i in range(1, m):
                row = row + rows[np.uint64(at + i)] * fetch(matrices, matrix + i * m, size)
            store(rows, at + blocks * m, row)
    for block in range(blocks):
        column, at = (int(words[last]) * blocks + block) * m * m + m - 1, (last * blocks + block) * m
        product = rows[np.uint64(at)] * matrices[np.uint64(column)]
        for i in range(1, m):
            product += rows[np.uint64(at + i)] * matrices[np.uint64(column + i * m)]
        score += float(product)
    return score


@helper
def backward(matrices: Floats, size: Size, words: Integers, weight: float, columns: Floats) -> None:
    """Row t of `columns` gets the product of the words after word t, times `weight`."""
    m, last = len(size), len(words) - 1
    store(columns, last * m, zeros(columns, size))
    columns[np.uint64(last * m + m - 1)] = weight
    if last == 0:
        return
    column, scale = int(words[last]) * m * m + m - 1, columns[np.uint64(last * m + m - 1)]
    for i in range(m):
        columns[np.uint64((last - 1) * m + i)] = scale * matrices[np.uint64(column + i * m)]
    for position in range(last - 1, 0, -1):
        matrix, after = int(words[position]) * m * m, fetch(columns, position * m, size)
        for i in range(m):
            columns[np.uint64((position - 1) * m + i)] = total(fetch(matrices, matrix + i * m, size) * after)


@helper
def count_sentences(stream: Integers, start: int, end: int) -> int:
    count = 0
    while start < end:
        start += stream[start] + 1
        count += 1
    return count
