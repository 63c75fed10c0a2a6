"""Where a study lives: a journal file beside the tracking store, or a database. One process drives it at a time."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock, Timeout
from optuna.storages import BaseStorage, JournalStorage, RDBStorage
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock
from sqlalchemy import NullPool, create_engine, inspect, text

from cmsm.errors import CmsmError
from cmsm.files import cache_folder
from cmsm.tracking.store import Store, check_database

LONGEST_NAME = 200  # once quoted, with room left in a file name


@contextmanager
def study_storage(store: Store, name: str, uri: str | None) -> Iterator[BaseStorage]:
    """The storage, locked until the block or the process ends. So any trial found RUNNING in it was lost."""
    if not (name.strip() and name.isprintable() and len(quote(name, safe="")) <= LONGEST_NAME):
        raise CmsmError(f"A study's name must be one short line of text, got {name[:80]!r}.")
    with _database(uri, name) if uri else _journal(study_file(store, name, ".journal"), name) as storage:
        yield storage


def study_file(store: Store, name: str, ending: str) -> Path:
    home = store.file.parent if store.file else Path.cwd()
    return home / "studies" / f"{quote(name, safe='')}{ending}"


@contextmanager
def _journal(path: Path, name: str) -> Iterator[BaseStorage]:
    with _file_lock(path.with_name(f".{path.stem}.lock"), name), tempfile.TemporaryDirectory() as scratch:
        # Beside the journal, Optuna's own lock would outlive a killed process, and stall the next for 30 seconds.
        own_lock = JournalFileOpenLock(os.path.join(scratch, "journal"))
        if path.exists():  # a full disk can leave half a last line, which the next entry would run into
            os.truncate(path, path.read_bytes().rfind(b"\n") + 1)
        try:
            storage = JournalStorage(JournalFileBackend(str(path), own_lock))
        except ValueError, KeyError, TypeError:
            raise CmsmError(f"{path} is damaged, or is not a study's journal. Choose another --study.") from None
        try:
            yield storage
        finally:
            if path.exists() and not path.stat().st_size:  # bad input stopped the study before it began
                path.unlink()


@contextmanager
def _database(uri: str, name: str) -> Iterator[BaseStorage]:
    if "://" not in uri:
        raise CmsmError("--storage takes a database URI, such as postgresql+psycopg://USER@HOST/optuna.")
    check_database(uri)
    key = hashlib.sha256(name.encode()).digest()[:8]
    with ExitStack() as stack:
        engine = create_engine(uri, poolclass=NullPool, isolation_level="AUTOCOMMIT")
        connection = stack.enter_context(engine.connect())
        if inspect(connection).has_table("experiments"):
            raise CmsmError("--storage is MLflow's database. Optuna needs its own, as their migrations clash.")
        if engine.dialect.name == "postgresql":  # held for as long as the connection, whichever machine has it
            number = int.from_bytes(key, signed=True)
            if not connection.scalar(text("SELECT pg_try_advisory_lock(:key)"), {"key": number}):
                raise _in_use(name)
        else:
            stack.enter_context(_file_lock(cache_folder() / f"study-{key.hex()}.lock", name))
        storage = RDBStorage(uri)
        stack.callback(storage.engine.dispose)
        stack.callback(storage.remove_session)
        yield storage


@contextmanager
def _file_lock(path: Path, name: str) -> Iterator[None]:
    try:
        held = FileLock(path).acquire(blocking=False)
    except Timeout:
        raise _in_use(name) from None
    with held:
        yield


def _in_use(name: str) -> CmsmError:
    return CmsmError(f"Another process is running the study {name!r}. For more workers, use --jobs or --scheduler.")
