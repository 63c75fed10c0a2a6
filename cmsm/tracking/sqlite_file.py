"""A store that is a file beside its mlruns folder: making it safely, and following the folder when it moves."""

import os
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from filelock import FileLock
from mlflow.utils.file_utils import local_file_uri_to_path
lazy from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore
lazy from sqlalchemy import URL

from cmsm.errors import CmsmError

LOCK_SECONDS = 60
ARTIFACTS = "mlruns"
# MLflow stores absolute paths in these columns, and has no call that changes them.
_PLACES = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)
_FILLED_BY_MIGRATIONS = {"alembic_version", "workspaces"}


def prepare_file(path: Path, create: bool) -> None:
    """Leave a whole store at `path`, whose runs and models point at their files."""
    if not create and not (path.is_file() and path.stat().st_size):
        raise CmsmError(
            f"There is no tracking store at {path}. Run `cmsm train` here first, or set MLFLOW_TRACKING_URI."
        )
    try:  # MLflow alone would retry for minutes
        if _is_unmade(path):
            _make(path)
        with _connect(path) as database:
            _follow_move(database, path)
    except OSError as error:
        raise CmsmError(
            f"Cannot create the tracking store {path}: {error.strerror}. "
            "Work in a folder that you can write to, or set MLFLOW_TRACKING_URI."
        ) from error
    except sqlite3.Error as error:
        raise CmsmError(f"Cannot open the tracking store {path}: {error}.") from error


def compact(path: Path) -> None:
    """SQLite keeps the space of deleted rows until it is told to give it back."""
    with _connect(path) as database:
        database.execute("VACUUM")


def _connect(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(path, timeout=LOCK_SECONDS))


def _tables(database: sqlite3.Connection) -> set[str]:
    return {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}


def _is_unmade(path: Path) -> bool:
    """Whether it is absent, or holds nothing: MLflow leaves such a file if it is killed while making it."""
    if not path.is_file():
        return True
    with _connect(path) as database:
        tables = sorted(_tables(database) - _FILLED_BY_MIGRATIONS, key=lambda name: name != "experiments")
        if tables and "experiments" not in tables:  # another program's database, to which MLflow only adds
            return False
        quoted = (name.replace('"', '""') for name in tables)
        return not any(database.execute(f'SELECT 1 FROM "{name}" LIMIT 1').fetchone() for name in quoted)


def _make(path: Path) -> None:
    """Build it aside and copy it in as one transaction, so that nobody sees or leaves half of a store."""
    with FileLock(path.with_name(f".{path.name}.lock")), tempfile.TemporaryDirectory() as folder:
        if _is_unmade(path):  # else another process was quicker
            scratch = os.path.join(folder, "new.db")
            uri = URL.create("sqlite", database=scratch).render_as_string()
            SqlAlchemyStore(uri, path.with_name(ARTIFACTS).as_uri()).engine.dispose()
            with closing(sqlite3.connect(scratch)) as new, _connect(path) as database:
                new.backup(database)


def _follow_move(database: sqlite3.Connection, path: Path) -> None:
    if not {table for table, _ in _PLACES} <= _tables(database):
        return
    here = path.with_name(ARTIFACTS)
    places = database.execute("SELECT artifact_location FROM experiments WHERE artifact_location IS NOT NULL")
    for root in {place.rpartition("/")[0] for (place,) in places}:
        old = Path(local_file_uri_to_path(root))
        is_local = old.is_absolute() and old.name == ARTIFACTS and (root.startswith("file:") or "://" not in root)
        if is_local and old.resolve() != here.resolve() and _has_left(database, path, root, old):
            _replace_root(database, f"{root}/", f"{here.as_uri()}/")


def _has_left(database: sqlite3.Connection, path: Path, root: str, old: Path) -> bool:
    """Whether the store was moved or copied from beside `old`. If not, it keeps its files there on purpose."""
    if not os.path.lexists(old.parent) or _is_same_store(database, old.with_name(path.name)):
        return True
    here, runs = path.with_name(ARTIFACTS), database.execute("SELECT artifact_uri FROM runs")
    return here.is_dir() and any(
        (here / place.removeprefix(f"{root}/")).exists() for (place,) in runs if place.startswith(f"{root}/")
    )


def _is_same_store(database: sqlite3.Connection, other: Path) -> bool:
    born = "SELECT min(creation_time) FROM experiments"
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"{other.as_uri()}?immutable=1", uri=True)) as original:
        return original.execute(born).fetchall() == database.execute(born).fetchall()
    return False


def _replace_root(database: sqlite3.Connection, old: str, new: str) -> None:
    try:
        with database:
            for table, column in _PLACES:
                database.execute(
                    f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                    f"WHERE substr({column}, 1, length(:old)) = :old",
                    {"old": old, "new": new},
                )
    except sqlite3.OperationalError as error:
        if not error.sqlite_errorname.startswith("SQLITE_READONLY"):  # such a copy can be read, and takes no run
            raise
