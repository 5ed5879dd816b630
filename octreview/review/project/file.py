"""The project file: every grade and annotation ever given, in one SQLite database whose records are only added to."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import chain
from pathlib import Path

from octreview.errors import UserError, cause_of
from octreview.review.project.backups import back_up, backups_of
from octreview.review.project.record import GRADE, Record
from octreview.support.storage import data_folder

APPLICATION_ID = 0x4F435452  # "OCTR"
WAIT_FOR_WRITER_S = 10
# Each step takes the schema one version on, and only ever adds to it.
STEPS = (
    (
        """CREATE TABLE grades (
            id INTEGER PRIMARY KEY, folder TEXT NOT NULL, path TEXT NOT NULL, origin TEXT NOT NULL,
            frame INTEGER NOT NULL, digest TEXT NOT NULL, size INTEGER NOT NULL, reader TEXT NOT NULL,
            grade TEXT NOT NULL, shown TEXT NOT NULL, time TEXT NOT NULL
        )""",
    ),
    (
        "ALTER TABLE grades ADD blind INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE grades ADD worklist TEXT NOT NULL DEFAULT ''",
        """CREATE TABLE annotations (
            id INTEGER PRIMARY KEY, folder TEXT NOT NULL, path TEXT NOT NULL, origin TEXT NOT NULL,
            frame INTEGER NOT NULL, digest TEXT NOT NULL, size INTEGER NOT NULL, reader TEXT NOT NULL,
            value TEXT NOT NULL, shown TEXT NOT NULL, time TEXT NOT NULL, blind INTEGER NOT NULL,
            worklist TEXT NOT NULL, kind TEXT NOT NULL
        )""",
        "CREATE TABLE settings (folder TEXT, name TEXT, value TEXT NOT NULL, PRIMARY KEY (folder, name))",
        """CREATE TABLE pseudonyms (
            id INTEGER PRIMARY KEY, folder TEXT, kind TEXT, name TEXT, UNIQUE (folder, kind, name)
        )""",
    ),
)
SCHEMA_VERSION = len(STEPS)
TABLES = ("grades", "annotations")  # their columns are an id, then the fields of a record as far as they go
Cursor = tuple[int, ...]  # the last id read from each table


class Project:
    """Each call makes its own connection, so any thread or process may use the file at any time."""

    def __init__(self, path: Path | None = None) -> None:
        """Check the file, if it exists. It is made by the first record."""
        self.path = path or data_folder() / "project.octreview"
        self._known = self.path.exists()
        if self._known:
            with self._open("open") as database:
                if not _version(database) and backups_of(self.path):
                    raise sqlite3.DatabaseError("the file has been emptied")
                if database.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                    raise sqlite3.DatabaseError("the file is damaged")

    def add(self, *records: Record) -> None:
        """All or none. Returns once they are on disk."""
        with self._writing() as database:
            for record in records:
                cells = [getattr(record, name) for name in Record.__match_args__]
                table, cells = ("grades", cells[:-1]) if record.kind == GRADE else ("annotations", cells)
                database.execute(f"INSERT INTO {table} VALUES (NULL{', ?' * len(cells)})", cells)

    def history(self) -> list[Record]:
        return self.since((0, 0))[0]

    def since(self, cursor: Cursor) -> tuple[list[Record], Cursor]:
        """Grades, then annotations, each oldest first; and the cursor from which to ask next time."""
        if not self.path.exists():
            return [], cursor
        with self._open("read") as database:
            database.execute("BEGIN")
            rows = [
                database.execute(f"SELECT * FROM {table} WHERE id > ? ORDER BY id", (last,)).fetchall()
                if _version(database) >= since_version
                else []
                for since_version, (table, last) in enumerate(zip(TABLES, cursor, strict=True), 1)
            ]
        ends = tuple(own[-1][0] if own else last for own, last in zip(rows, cursor, strict=True))
        return [Record(*row[1:]) for row in chain(*rows)], ends

    def setting(self, folder: str, name: str) -> str:
        if not self.path.exists():
            return ""
        with self._open("read") as database:
            query = "SELECT value FROM settings WHERE folder = ? AND name = ?"
            return next(database.execute(query, (folder, name)), ("",))[0] if _version(database) > 1 else ""

    def set_setting(self, folder: str, name: str, value: str) -> None:
        with self._writing() as database:
            database.execute("INSERT OR REPLACE INTO settings VALUES (?, ?, ?)", (folder, name, value))

    def pseudonyms(self, folder: str, wanted: Sequence[tuple[str, str]]) -> dict[tuple[str, str], int]:
        """The folder's numbers by kind and name, with new ones for any of `wanted` that has none."""
        with self._writing() as database:
            database.executemany(
                "INSERT OR IGNORE INTO pseudonyms VALUES (NULL, ?, ?, ?)", ((folder, *each) for each in wanted)
            )
            rows = database.execute("SELECT kind, name, id FROM pseudonyms WHERE folder = ?", (folder,))
            return {(kind, name): number for kind, name, number in rows}

    def back_up(self) -> None:
        """If it has changed since its last backup. Failing to is no reason to stop grading."""
        with suppress(UserError):
            if self.path.exists():
                with self._open("back up") as database:
                    if _version(database):
                        back_up(database, self.path)

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction. An older file is brought up to date only here, so reading never changes it."""
        if self._known and not self.path.exists():
            raise UserError(f"The project {self.path} has been moved or deleted. Put it back to go on.")
        with self._open("write to") as database:
            database.execute("BEGIN IMMEDIATE")
            if (version := _version(database)) < SCHEMA_VERSION:
                for statement in chain(*STEPS[version:]):
                    database.execute(statement)
                database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                database.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")
            yield database
        self._known = True

    @contextmanager
    def _open(self, action: str) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, WAIT_FOR_WRITER_S)) as database, database:
                self._check(database)
                database.executescript("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON")
                yield database
        except (sqlite3.Error, OSError) as error:
            damaged = type(error) is sqlite3.DatabaseError  # its subclasses are the disk's or the lock's errors
            backups = backups_of(self.path) if damaged else []
            advice = f" To restore it, copy {backups[-1]} in its place." if backups else ""
            raise UserError(f"Cannot {action} the project {self.path}: {cause_of(error)}.{advice}") from error

    def _check(self, database: sqlite3.Connection) -> None:
        application, version, tables = database.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if application != APPLICATION_ID and (application or version or tables):
            raise UserError(f"{self.path} is not an octreview project.")
        if version > SCHEMA_VERSION:
            raise UserError(f"The project {self.path} was saved by a newer octreview. Upgrade to open it.")


def _version(database: sqlite3.Connection) -> int:
    return database.execute("PRAGMA user_version").fetchone()[0]
