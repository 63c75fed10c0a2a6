"""An average of small CMSMs, seen as one CMSM of size m."""

import numpy as np

from cmsm.model.simd.lanes import Floats


def block_shape(m: int, block: int) -> tuple[int, int]:
    """How many blocks of which size a model of size m has."""
    blocks = max(m // block, 1) if block else 1
    return blocks, m // blocks


def unfold(blocks: Floats, m: int) -> Floats:
    """A word's blocks as one m x m matrix whose products score the blocks' mean in their top right corner.

    The blocks go on a diagonal, padded with the identity. The mean score is then `start @ product @ end`, and a
    change of basis takes `start` to e1 and `end` to em. Unlike the paper's Theorem 1 it adds no dimension and
    keeps the identity, which is possible because `start @ end` is 0.
    """
    count, size, _ = blocks.shape
    if size == m:
        return blocks[0].astype(np.float64)
    matrix = np.eye(m)
    firsts = np.arange(count) * size
    firsts[-1] = m - size  # the padding goes before the last block
    for first, block in zip(firsts, blocks, strict=True):
        matrix[first : first + size, first : first + size] = block
    lasts = firsts + size - 1
    # Each pair of steps is one change of basis: a row operation and its inverse on the columns, or the reverse.
    matrix[0] = matrix[firsts].sum(axis=0)
    matrix[:, firsts[1:]] -= matrix[:, [0]]
    matrix[:, -1] = matrix[:, lasts].mean(axis=1)
    matrix[lasts[:-1]] -= matrix[-1]
    matrix[-1] *= count
    return matrix
