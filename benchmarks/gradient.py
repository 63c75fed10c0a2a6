"""A batch-gradient iteration, and a whole fit, beside JAX and PyTorch. Needs the `bench` extra and real data."""

import resource
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import pairwise
from multiprocessing import get_context
from typing import Any

import numpy as np

from benchmarks.batch_peers import Group, Jax, Torch, errors, group_by_length
from benchmarks.timing import print_table, race
from cmsm.config import DataSettings, Settings
from cmsm.data.dataset import Dataset
from cmsm.data.sources import load_dataset
from cmsm.data.splits import make_fold
from cmsm.model.phrases import Phrases
from cmsm.model.vocabulary import Vocabulary
from cmsm.training.descent.learner import Descent, StageRows, draw_matrices
from cmsm.training.fit import fit

RATE, PENALTY = 0.001, 0.01
PEERS: dict[str, Any] = {"JAX": Jax, "PyTorch": Torch}


def peer_groups(vocabulary: Vocabulary, rows: Dataset) -> tuple[list[int], list[Group]]:
    """The rows of one sentence, which is all that the peers handle, and those rows in the peers' form."""
    phrases = Phrases.of(rows.tokens, vocabulary)
    texts = [phrases.stream[start:end].tolist() for start, end in pairwise(phrases.starts)]
    kept = [row for row, text in enumerate(texts) if text and text[0] + 1 == len(text)]
    return kept, group_by_length([texts[row][1:] for row in kept], rows.scores[kept])


def iteration(data: str, m: int) -> list[str]:
    rows = load_dataset(DataSettings(data=data))
    vocabulary = Vocabulary.of(rows.tokens)
    kept, groups = peer_groups(vocabulary, rows)
    settings = Settings.for_method(method="gradual-identity", m=m, learning_rate=RATE, penalty=PENALTY)
    random = np.random.default_rng(0)
    start = draw_matrices(len(vocabulary), m, settings, random)
    peers = {name: peer(start, groups, RATE, PENALTY) for name, peer in PEERS.items()}
    phrases, labels = Phrases.of(rows.tokens.take(kept), vocabulary), rows.scores[kept]
    everything = np.arange(len(kept))
    ours = Descent(start, settings, random)
    ours.begin(StageRows(phrases, labels, np.ones(len(kept)), everything, phrases.take(everything[:0]), False))
    for _ in range(3):
        loss = ((ours.products()[0] - labels) ** 2).sum() / 2
        np.testing.assert_allclose([peer.step() for peer in peers.values()], loss, rtol=1e-3)
        ours.step()

    burst = 50 if m < 10 else 3

    def steps(learner: Any) -> None:
        for _ in range(burst):
            learner.step()

    seconds = race({name: partial(steps, learner) for name, learner in {"cmsm": ours, **peers}.items()})
    ratio = min(seconds[name] for name in PEERS) / seconds["cmsm"]
    return [f"{data}, m={m}", *(f"{taken / burst * 1000:.2f} ms" for taken in seconds.values()), f"{ratio:.1f}x"]


def whole_fit(who: str) -> tuple[float, float]:
    """Seconds and peak megabytes for drawing the start and 50 iterations that keep the best on validation rows.

    The fit runs twice and the second is timed, so that nobody pays for imports or compiling.
    """
    data = DataSettings(data="scl-opp")
    rows = load_dataset(data)
    fold = make_fold(rows, data)
    training, validation = rows.take(fold.train), rows.take(fold.validation)
    settings = Settings.for_method(method="random-init", m=200, max_iter=50, learning_rate=0.01)
    if who == "cmsm":
        work = partial(fit, settings, training, validation)
    else:
        vocabulary = Vocabulary.of(training.tokens)
        draw = partial(draw_matrices, len(vocabulary), 200, settings, np.random.default_rng(0))
        peer = PEERS[who](draw(), peer_groups(vocabulary, training)[1], 0.01, PENALTY)
        work = partial(peer_fit, peer, peer_groups(vocabulary, validation)[1], draw)
    work()
    started = time.perf_counter()
    work()
    return time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def peer_fit(peer: Any, validation: list[Group], draw: Any) -> Any:
    peer.restart(draw())
    best, best_loss = None, np.inf
    for _ in range(50):
        peer.step()
        loss = np.abs(errors(peer.view(), validation, np)).mean()
        if loss < best_loss:
            best, best_loss = peer.view().copy(), loss
    return best


def whole_fits() -> Iterator[list[str]]:
    results = {}
    for who in ("cmsm", *PEERS):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            results[who] = process.submit(whole_fit, who).result()
    faster = min(PEERS, key=lambda who: results[who][0])
    for place, (name, form) in enumerate({"time": "{:.2f} s", "peak memory of the process": "{:.0f} MB"}.items()):
        figures = [form.format(result[place]) for result in results.values()]
        yield [
            f"scl-opp, m=200, whole fit: {name}",
            *figures,
            f"{results[faster][place] / results['cmsm'][place]:.1f}x",
        ]


def measurements() -> Iterator[list[str]]:
    yield from whole_fits()  # first: a new process starts with its parent's peak memory
    for data, m in [("mpqa", 3), ("mpqa", 50), ("scl-opp", 200)]:
        yield iteration(data, m)


if __name__ == "__main__":
    print_table(["Work", "cmsm", *PEERS, "Faster peer / cmsm"], measurements())
