"""Rolling copies of a project, in a folder beside it."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from octreview.support.storage import replacing

KEPT = 10  # the newest so many, and the last of each of so many days
DAY = slice(len("2026-01-31"))


def backups_of(project: Path) -> list[Path]:
    """Oldest first."""
    return sorted(_folder(project).glob("????-??-??T*.octreview"))


def back_up(database: sqlite3.Connection, project: Path) -> None:
    """A damaged project is never copied, or it would push the sound copies out."""
    existing = backups_of(project)
    if existing and existing[-1].stat().st_mtime_ns > project.stat().st_mtime_ns:
        return
    if database.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
        return
    with (
        replacing(_folder(project) / f"{datetime.now(UTC):%Y-%m-%dT%H%M%S.%f}Z.octreview") as draft,
        closing(sqlite3.connect(draft)) as copy,
    ):
        database.backup(copy)
    existing = backups_of(project)
    last_of_day = list({path.name[DAY]: path for path in existing}.values())
    for path in set(existing[:-KEPT]) - set(last_of_day[-KEPT:]):
        path.unlink(missing_ok=True)


def _folder(project: Path) -> Path:
    return project.with_name(f"{project.name}.backups")
