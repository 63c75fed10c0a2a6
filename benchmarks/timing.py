"""Timing and printing that all benchmarks share."""

import statistics
import timeit
from collections.abc import Callable, Iterable, Mapping, Sequence

from cmsm.jit import set_thread_count


def race(contenders: Mapping[str, Callable[[], object]], rounds: int = 5, warm_up: bool = True) -> dict[str, float]:
    """Median seconds of each contender. They take turns, so that a slow moment hits all alike.

    The garbage collector rests, or it would charge a side that returns many objects for all others in the process.
    """
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds + warm_up):
        for name, work in contenders.items():
            seconds[name].append(timeit.timeit(work, number=1))
    return {name: statistics.median(times[warm_up:]) for name, times in seconds.items()}


def on_threads[Result](count: int, work: Callable[[], Result]) -> Result:
    set_thread_count(count)
    try:
        return work()
    finally:
        set_thread_count(None)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A Markdown table, printed row by row as the measurements arrive."""
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
