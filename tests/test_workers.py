import itertools
import pickle
import subprocess
import sys
import time
from concurrent.futures import BrokenExecutor

import psutil
import pytest

from cmsm.errors import CmsmError
from cmsm.jit import thread_count
from cmsm.workers import Parcel, completed, open_workers


def test_one_job_uses_one_thread_and_reports_errors_as_outcomes():
    before = thread_count()
    with open_workers(1) as workers:
        assert workers.submit(thread_count).result() == 1
        outcomes = dict(completed(workers, int, ["1", "x", "3"]))
    assert (outcomes["1"], type(outcomes["x"]), outcomes["3"], thread_count()) == (1, ValueError, 3, before)


def test_tasks_are_drawn_only_as_needed():
    tasks = itertools.count()
    with open_workers(1) as workers:
        assert len(list(itertools.islice(completed(workers, str, tasks), 5))) == 5
    assert next(tasks) == 5


def test_a_dying_process_costs_only_its_own_task():
    fatal = "__import__('os')._exit(1)"
    with open_workers(2) as workers:
        outcomes = dict(completed(workers, eval, ["0", fatal, *map(str, range(1, 10))]))
    assert isinstance(outcomes.pop(fatal), CmsmError)
    assert outcomes == {str(number): number for number in range(10)}


def test_an_error_ends_running_tasks(wait_until):
    with pytest.raises(KeyboardInterrupt), open_workers(2) as workers:
        future = workers.submit(time.sleep, 3600)
        wait_until(future.running)
        raise KeyboardInterrupt
    assert isinstance(future.exception(timeout=60), BrokenExecutor)


def test_workers_end_with_a_killed_parent(wait_until):
    script = (
        "import os, time; from cmsm.workers import open_workers; workers = open_workers(2); "
        "print(workers.submit(os.getpid).result(), flush=True); time.sleep(3600)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        parent.kill()

    def has_ended():
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(has_ended)


def test_a_parcel_is_unpickled_once():
    sent = pickle.dumps(Parcel([1, 2]))
    first, second = pickle.loads(sent).open(), pickle.loads(sent).open()
    assert first == [1, 2] and first is second
