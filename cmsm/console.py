"""Messages and progress bars. Both go to standard error, which leaves standard output to results."""

import sys
from typing import Any

lazy from tqdm import tqdm


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def progress_bar(description: str, total: int | None = None, unit: str = "it") -> Any:
    """A tqdm bar that appears only on a terminal, and only once the work has lasted a second."""
    return tqdm(desc=description, total=total, unit=unit, delay=1, leave=False, disable=None, file=sys.stderr)
