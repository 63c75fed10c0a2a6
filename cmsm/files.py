"""Where files go, and how to write one without ever leaving half of it."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

lazy import pooch

from cmsm.errors import CmsmError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path, with the same ending, that becomes `path` only if the block succeeds. Its mode is kept."""
    if not os.path.basename(path):
        raise CmsmError(f"Cannot write {path}: give the name of a file, not of a folder.")
    target = Path(os.path.realpath(path))
    scratch = target.with_name(f".{os.urandom(4).hex()}.{target.name}")
    try:
        if target.is_char_device() or target.is_fifo():  # such as /dev/null, which must stay what it is
            yield target
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch.touch(exist_ok=False)
        try:
            if target.is_file():  # before anything is written, so that a private file's content is never open to others
                scratch.chmod(stat.S_IMODE(target.stat().st_mode) | stat.S_IWUSR)
            yield scratch
            if target.is_file():
                scratch.chmod(stat.S_IMODE(target.stat().st_mode))
            os.replace(scratch, target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise CmsmError(f"Cannot write {path}: {error.strerror or error}.") from error


def cache_folder() -> Path:
    """Home of downloads and embeddings: `CMSM_CACHE`, else the user's cache folder."""
    if chosen := os.environ.get("CMSM_CACHE"):
        return Path(chosen)
    return Path(pooch.os_cache("cmsm"))
