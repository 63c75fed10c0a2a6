"""Where work executes: this process, this machine's cores, or a Dask cluster, behind one standard executor."""

import hashlib
import multiprocessing
import os
import pickle
import signal
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, ProcessPoolExecutor, wait
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

from threadpoolctl import threadpool_limits

from cmsm.errors import CmsmError, import_extra
from cmsm.jit import set_thread_count, thread_count
from cmsm.passwords import hide_passwords
from cmsm.startup import collect_garbage_rarely

CONNECT_SECONDS = 10
WORKER_WAIT_SECONDS = 60
_PARCELS_KEPT = 4
_LOST = "Lost the Dask scheduler. Finished work is kept: start it again, and run the same command."
_opened: dict[str, Any] = {}


class Parcel[Result]:
    """An input that many tasks share. It is pickled once, and unpickled once in each worker.

    It travels with every task, so workers need no shared disk, and one that joins late or restarts misses nothing.
    """

    def __init__(self, content: Result) -> None:
        self._bytes = pickle.dumps(content, pickle.HIGHEST_PROTOCOL)
        self._digest = hashlib.sha256(self._bytes).hexdigest()

    def open(self) -> Result:
        content = _opened.get(self._digest)
        if content is None:
            if len(_opened) >= _PARCELS_KEPT:
                _opened.clear()
            content = _opened[self._digest] = pickle.loads(self._bytes)
        return content


class Workers(Executor):
    """An executor that knows how many tasks it runs at once. Leaving its block with an error ends them."""

    size = 1

    def __exit__(self, error_type: object, *_: object) -> None:
        self.shutdown(cancel_futures=error_type is not None)


class _ThisProcess(Workers):
    """Runs each task as it is submitted, on so many threads."""

    def __init__(self, threads: int) -> None:
        self._threads_before = thread_count()
        self._limits = threadpool_limits(threads)
        set_thread_count(threads)

    def submit[Result](self, fn: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        future: Future[Result] = Future()
        try:
            future.set_result(fn(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._limits.restore_original_limits()
        set_thread_count(self._threads_before)


class _Processes(Workers):
    """A process pool that is replaced when one of its processes dies."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._pool = self._new_pool()

    def _new_pool(self) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(self.size, multiprocessing.get_context("spawn"), initializer=_start_process)

    def submit[Result](self, fn: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        try:
            return self._pool.submit(fn, *args, **kwargs)
        except BrokenExecutor:
            self._pool = self._new_pool()
            return self._pool.submit(fn, *args, **kwargs)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        if cancel_futures:  # a running fold can take hours
            self._pool.kill_workers()
        self._pool.shutdown(wait, cancel_futures=cancel_futures)


class _Cluster(Workers):
    def __init__(self, address: str) -> None:
        distributed = import_extra("distributed", "cluster")
        shown = hide_passwords(address)
        try:
            self._client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except OSError, ValueError:
            raise CmsmError(f"Cannot reach a Dask scheduler at {shown}. Is `dask scheduler` running?") from None
        try:
            self._client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
        except TimeoutError:
            self._client.close()
            raise CmsmError(f"The scheduler has no workers. Start some with: dask worker {shown}") from None
        self._executor = self._client.get_executor(pure=False)
        self._faults = OSError, distributed.client.ClosedClientError  # before and after the client notices a loss

    @contextmanager
    def _connected(self) -> Iterator[None]:
        if self._client.status != "running":
            raise CmsmError(_LOST)
        try:
            yield
        except self._faults:
            raise CmsmError(_LOST) from None

    @property
    def size(self) -> int:  # type: ignore[override]
        """Asked anew each time, since workers come and go."""
        with self._connected():
            return max(1, sum(self._client.nthreads().values()))

    def submit[Result](self, fn: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        with self._connected(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # parcels are meant to travel with their tasks
            return self._executor.submit(_on_one_thread, pickle.dumps((fn, args, kwargs)))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        with suppress(*self._faults):
            self._executor.shutdown(wait and not cancel_futures)
        self._client.close()


def open_workers(jobs: int | None = None, scheduler: str | None = None, tasks: int | None = None) -> Workers:
    """The cluster at `scheduler`, else `jobs` cores, by default all. A lone job or task needs no other process."""
    if scheduler:
        return _Cluster(scheduler)
    cores = jobs or thread_count()
    size = cores if tasks is None else min(cores, tasks)
    return _Processes(size) if size > 1 else _ThisProcess(cores)


def begin[Result](workers: Workers, work: Callable[[], Result]) -> Callable[[], Result]:
    """Start work that needs this machine's files in a worker process, if there is one. Call the result to get it."""
    return workers.submit(work).result if isinstance(workers, _Processes) else work


def warm_up(workers: Workers, work: Callable[..., object], *arguments: Any) -> None:
    """Start this machine's worker processes now, on work that loads what they will need."""
    if isinstance(workers, _Processes):
        for _ in range(workers.size):
            workers.submit(work, *arguments)


def completed[Task, Result](
    workers: Workers, work: Callable[[Task], Result], tasks: Iterable[Task]
) -> Iterator[tuple[Task, Result | BaseException]]:
    """Each task with its result or its error, as they finish. Few tasks are submitted ahead, to bound memory."""
    waiting = iter(tasks)
    running: dict[Future[Result], Task] = {}
    interrupted: list[Task] = []
    while True:
        room = 1 if isinstance(workers, _ThisProcess) else max(0, 3 * workers.size - len(running))
        running.update((workers.submit(work, task), task) for task in islice(waiting, room))
        if not running:
            break
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            task = running.pop(future)
            if future.cancelled():
                raise CmsmError(_LOST)
            if isinstance(future.exception(), BrokenExecutor):
                interrupted.append(task)
            else:
                yield task, future.exception() or future.result()
    # A process that dies takes its pool's other tasks with it. Alone, only the task to blame fails again.
    for task in interrupted:
        future = workers.submit(work, task)
        if isinstance(future.exception(), BrokenExecutor):
            yield task, CmsmError("The worker process died, perhaps for lack of memory. Try fewer --jobs.")
        else:
            yield task, future.exception() or future.result()


def _use_one_thread() -> None:
    """Workers already fill the cores. The variables reach libraries that load later."""
    if thread_count() > 1 or os.environ.get("OMP_NUM_THREADS") != "1":
        os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
        threadpool_limits(1)
        set_thread_count(1)


def _on_one_thread(call: bytes) -> Any:
    """Dask gets the call as bytes, so that its scheduler need not import what the call refers to."""
    _use_one_thread()
    function, args, kwargs = pickle.loads(call)
    return function(*args, **kwargs)


def _start_process() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_end_with_parent, daemon=True).start()
    collect_garbage_rarely()
    _use_one_thread()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
