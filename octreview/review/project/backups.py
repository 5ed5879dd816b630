"""Copies of a project are kept in a folder beside it."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from octreview.support.storage import replacing

KEPT = 10  # the newest so many, and the last of each of so many days
DAY = slice(len("2026-01-31"))


def backups_of(project: Path) -> list[Path]:
    """Return the rolling copies, oldest first."""
    return sorted(_folder(project).glob("????-??-??T*.octreview"))


def files_among_backups(project: Path) -> list[Path]:
    """Return every copy, with the drafts and journals of those that were never finished."""
    patterns = ("*.octreview", "*.octreview-journal", ".*.part", ".*.part-journal")
    return [path for pattern in patterns for path in sorted(_folder(project).glob(pattern))]


def back_up(database: sqlite3.Connection, project: Path) -> None:
    """Add a rolling copy if the project has changed since the last."""
    existing = backups_of(project)
    if existing and existing[-1].stat().st_mtime_ns > project.stat().st_mtime_ns:
        return
    _copy(database, _folder(project) / f"{_timestamp()}.octreview")
    existing = backups_of(project)
    last_of_each_day = list({path.name[DAY]: path for path in existing}.values())
    for path in set(existing[:-KEPT]) - set(last_of_each_day[-KEPT:]):
        path.unlink(missing_ok=True)


def back_up_before_migrating(database: sqlite3.Connection, project: Path, version: int) -> None:
    """This copy is never deleted, since it is the last that the earlier release can open."""
    _copy(database, _folder(project) / f"schema-{version} {_timestamp()}.octreview")


def check_sound(database: sqlite3.Connection) -> None:
    if database.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
        raise sqlite3.DatabaseError("the file is damaged")


def _copy(database: sqlite3.Connection, destination: Path) -> None:
    check_sound(database)  # copies of a damaged project would push the sound ones out
    with replacing(destination) as draft, closing(sqlite3.connect(draft)) as copy:
        database.backup(copy)


def _timestamp() -> str:
    return f"{datetime.now(UTC):%Y-%m-%dT%H%M%S.%f}Z"


def _folder(project: Path) -> Path:
    return project.with_name(f"{project.name}.backups")
