"""The one error type for faults that users can mend, and helpers that word it."""

from collections.abc import Iterable
from importlib import import_module
from types import ModuleType
lazy from difflib import get_close_matches


class CmsmError(ValueError):
    """Bad input or settings. The command line prints the message without a traceback."""


def suggestion(typed: str, known: Iterable[str]) -> str:
    """A sentence that names the nearest known name, or all of them."""
    names = sorted(known)
    nearest = get_close_matches(typed.lower(), names, n=1)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(names)}."


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise CmsmError(
            f'This needs the {extra!r} extra ({error.name} is missing). In your clone, run: pip install ".[{extra}]"'
        ) from error
