"""Makes a process of our own start and end sooner. Never call it in a user's program."""

import atexit
import gc
import sys


def collect_garbage_rarely() -> None:
    """Importing MLflow or numba makes a million lasting objects, which Python would scan over and over, and at exit."""
    gc.set_threshold(50_000, 20, 20)
    atexit.register(_skip_the_last_collection)


def _skip_the_last_collection() -> None:
    if "torch" not in sys.modules:  # its extensions would list what they had not freed, as leaks
        gc.freeze()
