"""Batch gradient descent on the same model in JAX and in PyTorch, as an expert in each would write it.

Both group phrases by length, carry a row vector through the phrase, and gather only the first row of a first
word and the last column of a last word. `step` returns the summed squared error before the update.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cmsm.model.simd.lanes import Floats

Group = tuple[Any, Any]  # word ids of (phrases, length), and labels


def group_by_length(sentences: Sequence[Sequence[int]], labels: Floats) -> list[Group]:
    lengths = np.array([len(words) for words in sentences])
    groups = [np.flatnonzero(lengths == length) for length in np.unique(lengths)]
    return [(np.array([sentences[row] for row in rows.tolist()]), labels[rows].astype(np.float32)) for rows in groups]


def errors(matrices: Any, groups: Sequence[Group], library: Any) -> Any:
    """One gather for each role, since each gather costs a scatter into a full-sized gradient."""
    singles = [group for group in groups if group[0].shape[1] == 1]
    longer = sorted((group for group in groups if group[0].shape[1] > 1), key=lambda group: -group[0].shape[1])
    found = [matrices[words[:, 0], 0, -1] - labels for words, labels in singles]
    if not longer:
        return found[0]
    rows = matrices[np.concatenate([words[:, 0] for words, _ in longer]), 0]
    columns = matrices[np.concatenate([words[:, -1] for words, _ in longer]), :, -1]
    steps = [
        np.concatenate([words[:, position] for words, _ in longer if words.shape[1] > position + 1])
        for position in range(1, longer[0][0].shape[1] - 1)
    ]
    finished = []
    if steps:
        middles, sizes = matrices[np.concatenate(steps)], [len(step) for step in steps]
        pieces = middles.split(sizes) if hasattr(middles, "split") else library.split(middles, np.cumsum(sizes)[:-1])
        for size, piece in zip(sizes, pieces, strict=True):
            finished.append(rows[size:])
            rows = library.einsum("pi,pij->pj", rows[:size], piece)
    scores = (library.concatenate([rows, *finished[::-1]]) * columns).sum(1)
    return library.concatenate([*found, scores - library.asarray(np.concatenate([labels for _, labels in longer]))])


class Jax:
    def __init__(self, matrices: Floats, groups: list[Group], rate: float, penalty: float) -> None:
        import jax

        def step(matrices: Any) -> tuple[Any, Any]:
            loss, gradient = jax.value_and_grad(lambda at: (errors(at, groups, jax.numpy) ** 2).sum() / 2)(matrices)
            return matrices - rate * (gradient + penalty * matrices), loss

        self._jax, self._step = jax, jax.jit(step, donate_argnums=0)
        self.restart(matrices)

    def restart(self, matrices: Floats) -> None:
        self.matrices = self._jax.numpy.array(matrices)

    def view(self) -> Floats:
        return np.asarray(self.matrices)

    def step(self) -> float:
        self.matrices, loss = self._step(self.matrices)
        self.matrices.block_until_ready()
        return float(loss)


class Torch:
    def __init__(self, matrices: Floats, groups: list[Group], rate: float, penalty: float) -> None:
        import torch

        self._torch, self.matrices = torch, torch.tensor(matrices, requires_grad=True)
        self._groups = [(words, torch.asarray(labels)) for words, labels in groups]
        self._optimiser = torch.optim.SGD([self.matrices], lr=rate, weight_decay=penalty, fused=True)

    def restart(self, matrices: Floats) -> None:
        self.view()[:] = matrices

    def view(self) -> Floats:
        return self.matrices.detach().numpy()

    def step(self) -> float:
        self._optimiser.zero_grad()
        loss = (errors(self.matrices, self._groups, self._torch) ** 2).sum() / 2
        loss.backward()
        self._optimiser.step()
        return loss.item()
