"""The cache holds small results that can be computed again, such as file digests and predictions."""

import hashlib
import sqlite3
import threading
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress

from octreview.support.storage import cache_folder

WAIT_FOR_WRITER_S = 2
CHECKSUM_BYTES = 4
LIMIT_BYTES = 4 * 10**9
EVICTED_SHARE = 0.002  # of the entries at a time, so that no writer waits long


class Cache:
    """It stores bytes by key, for all threads and processes. A cache that fails only ever costs time.

    Keys are stored hashed, so the file holds no paths. Past the limit, the oldest entries make room.
    """

    def __init__(self) -> None:
        self._path = cache_folder() / "results.sqlite"
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None

    def get(self, keys: Sequence[str]) -> list[bytes | None]:
        with self._lock:
            try:
                with self._open() as database:
                    database.execute("BEGIN")  # so that the file is locked once, not once a key
                    return [_read_value(database, _hashed(key)) for key in keys]
            except (sqlite3.Error, OSError) as error:
                self._discard_if_damaged(error)
                return [None] * len(keys)

    def put(self, values: Mapping[str, bytes]) -> None:
        with self._lock:
            try:
                with self._open() as database:
                    rows = (_row(key, value) for key, value in values.items())
                    database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?)", rows)
                    _make_room(database)
            except (sqlite3.Error, OSError) as error:
                self._discard_if_damaged(error)

    def close(self) -> None:
        with self._lock:  # after an interrupt a worker may still be reading, and SQLite would crash under it
            if self._connection is not None:
                self._connection.close()
                self._connection = None

    def delete_all(self) -> None:
        """Delete all that was computed from scans. Its keys are hashed, so one patient's share cannot be picked out."""
        with self._lock:
            self.close()
            for pattern in (f"{self._path.name}*", "arrays/*", "extractors/*"):
                for path in self._path.parent.glob(pattern):
                    path.unlink(missing_ok=True)

    def _open(self) -> sqlite3.Connection:
        if self._connection is None:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(self._path, WAIT_FOR_WRITER_S, check_same_thread=False)
            # WAL needs shared memory, which computers with one home folder on a network disk do not have.
            # Nothing waits for the disk, since a damaged value is noticed and computed again.
            self._connection.executescript(
                "PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = OFF;"
                "DROP TABLE IF EXISTS results;"  # of release 0.3, which would take up room for ever
                "CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, value BLOB NOT NULL)"
            )
        return self._connection

    def _discard_if_damaged(self, error: Exception) -> None:
        self.close()
        if getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            for suffix in ("", "-journal", "-wal", "-shm"):
                with suppress(OSError):
                    self._path.with_name(self._path.name + suffix).unlink()


def _make_room(database: sqlite3.Connection) -> None:
    """Each entry that is written gets a higher row id than all before it."""
    while _bytes_in_use(database) > LIMIT_BYTES:
        (oldest,) = database.execute("SELECT min(rowid) FROM entries").fetchone()
        (newest,) = database.execute("SELECT max(rowid) FROM entries").fetchone()
        if oldest is None:
            return
        database.execute("DELETE FROM entries WHERE rowid <= ?", (oldest + int(EVICTED_SHARE * (newest - oldest)),))


def _bytes_in_use(database: sqlite3.Connection) -> int:
    def pragma(name: str) -> int:
        return database.execute(f"PRAGMA {name}").fetchone()[0]

    return (pragma("page_count") - pragma("freelist_count")) * pragma("page_size")


def _hashed(key: str) -> bytes:
    return hashlib.sha256(key.encode(errors="surrogatepass")).digest()[:20]


def _row(key: str, value: bytes) -> tuple[bytes, bytes]:
    hashed = _hashed(key)
    return hashed, _with_checksum(hashed, value)


def _with_checksum(key: bytes, value: bytes) -> bytes:
    """SQLite notices damage to its own structure, but not to a value."""
    return value + zlib.crc32(key + value).to_bytes(CHECKSUM_BYTES)


def _read_value(database: sqlite3.Connection, key: bytes) -> bytes | None:
    row = database.execute("SELECT value FROM entries WHERE key = ?", (key,)).fetchone()
    if row is None or not isinstance(row[0], bytes):
        return None
    value = row[0][:-CHECKSUM_BYTES]
    return value if _with_checksum(key, value) == row[0] else None
