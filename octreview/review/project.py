"""The project file: every grade ever given, in one SQLite database that is only appended to."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import astuple, dataclass, field, fields
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path

from octreview.errors import UserError, cause_of
from octreview.storage import data_folder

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
    ("CREATE TABLE settings (folder TEXT, name TEXT, value TEXT NOT NULL, PRIMARY KEY (folder, name))",),
)
SCHEMA_VERSION = len(STEPS)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass(frozen=True, slots=True)
class Grade:
    folder: str  # the one that was open
    path: str
    origin: str  # where the file was when it was first graded, which ties its grades together across renames
    frame: int
    digest: str
    size: int  # of the file, so that only files of a graded size need hashing to find their grades
    reader: str
    grade: str  # empty takes an earlier grade back
    shown: str = ""  # the calls that the reader could see, such as "MoE: CNV"
    time: str = field(default_factory=now)

    @property
    def place(self) -> Path:
        return Path(self.folder, self.path)


COLUMNS = [column.name for column in fields(Grade)]


class Project:
    """Each call makes its own connection, so any thread or process may use the file at any time."""

    def __init__(self, path: Path | None = None) -> None:
        """Check the file, if it exists. It is made by the first grade."""
        self.path = path or data_folder() / "project.octreview"
        if self.path.exists():
            with self._open("open"):
                pass

    def add(self, grade: Grade) -> None:
        """Returns once the grade is on disk."""
        with self._writing() as database:
            marks = ", ".join("?" * len(COLUMNS))
            database.execute(f"INSERT INTO grades ({', '.join(COLUMNS)}) VALUES ({marks})", astuple(grade))

    def history(self) -> list[Grade]:
        """Oldest first."""
        if not self.path.exists():
            return []
        with self._open("read") as database:
            if not _version(database):
                return []
            return [Grade(*row) for row in database.execute(f"SELECT {', '.join(COLUMNS)} FROM grades ORDER BY id")]

    def setting(self, folder: str, name: str) -> str:
        if not self.path.exists():
            return ""
        with self._open("read") as database:
            query = "SELECT value FROM settings WHERE folder = ? AND name = ?"
            return next(database.execute(query, (folder, name)), ("",))[0] if _version(database) > 1 else ""

    def set_setting(self, folder: str, name: str, value: str) -> None:
        with self._writing() as database:
            database.execute("INSERT OR REPLACE INTO settings VALUES (?, ?, ?)", (folder, name, value))

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction. An older file is brought up to date only here, so reading never changes it."""
        with self._open("write to") as database:
            database.execute("BEGIN IMMEDIATE")
            if (version := _version(database)) < SCHEMA_VERSION:
                for statement in chain(*STEPS[version:]):
                    database.execute(statement)
                database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                database.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")
            yield database

    @contextmanager
    def _open(self, action: str) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, WAIT_FOR_WRITER_S)) as database, database:
                self._check(database)
                database.executescript("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON")
                yield database
        except (sqlite3.Error, OSError) as error:
            raise UserError(f"Cannot {action} the project {self.path}: {cause_of(error)}.") from error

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
