"""An erasure is first planned, so that the user can be told what it takes, and then carried out file by file."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from octreview.cache import Cache
from octreview.errors import UserError, cause_of
from octreview.review.entry import Entry
from octreview.review.erasure.rows import count_mentions, delete_rows, sorted_records, with_known_frames
from octreview.review.erasure.traces import Traces, find_traces
from octreview.review.project.backups import check_sound, files_among_backups
from octreview.review.project.file import WAIT_FOR_WRITER_S, Project
from octreview.review.project.grade_book import GradeBook
from octreview.review.project.migration import migrate
from octreview.review.project.record import Kind
from octreview.review.project.schema import SCHEMA_VERSION, schema_version
from octreview.support.parallel import Progress
from octreview.support.storage import replacing


@dataclass(frozen=True)
class Erasure:
    traces: Traces
    scans: int  # in the open folder
    records: int
    signatures: int
    mentions: int  # notes on other scans that have their id in them, and are kept


def plan_erasure(book: GradeBook, theirs: Sequence[Entry], everything: Sequence[Entry], progress: Progress) -> Erasure:
    """This changes nothing."""
    traces = find_traces(book, theirs, everything, progress)
    with book.project.reading() as database:
        traces = with_known_frames(traces, database)
        records, others = sorted_records(database, traces)
    signatures = sum(row.kind == Kind.SIGN_OFF and bool(row.value) for row in records)
    traces = replace(traces, elsewhere=frozenset(Path(row.place) for row in records) - traces.places)
    return Erasure(traces, len(theirs), len(records), signatures, count_mentions(others, traces))


def erase(erasure: Erasure, project: Project, cache: Cache) -> None:
    """Each file changes whole or not at all, and the project last, so an interrupted erasure can be started again."""
    try:
        cache.delete_all()
        if project.path.exists():
            with project.writing():  # an older file is migrated first, since that makes one more backup
                pass
        backups = files_among_backups(project.path)
        for backup in backups:
            _erase_from_backup(backup, erasure.traces)
        if project.path.exists():
            _erase_from_project(project, erasure.traces)
        for backup in set(files_among_backups(project.path)).difference(backups):  # by another window, meanwhile
            _erase_from_backup(backup, erasure.traces)
        project.check_present()  # or it was passed over, with its backups
    except (UserError, OSError, sqlite3.Error) as error:
        raise UserError(f"The patient is not erased in full, so erase them again. {_cause(error, project)}") from error


def _cause(error: Exception, project: Project) -> str:
    try:
        project.check_present()  # SQLite would call that an I/O error
    except UserError as gone:
        return str(gone)
    return str(error) if isinstance(error, UserError) else f"{cause_of(error)}."


def _erase_from_project(project: Project, traces: Traces) -> None:
    """SQLite leaves deleted rows in the file, unless it is told to overwrite them and then writes the file anew."""
    with project.writing() as database:
        database.execute("PRAGMA secure_delete = ON")
        delete_rows(database, traces)
    with closing(sqlite3.connect(project.path, WAIT_FOR_WRITER_S)) as database:
        database.execute("VACUUM")


def _erase_from_backup(path: Path, traces: Traces) -> None:
    """A copy that is damaged or half written restores nothing and cannot be searched, so it is deleted."""
    with closing(sqlite3.connect(":memory:")) as copy:
        if not (path.suffix == ".octreview" and _load_if_sound(path, copy)):
            path.unlink(missing_ok=True)
            return
        is_older = schema_version(copy) < SCHEMA_VERSION
        with copy:
            if is_older:
                migrate(copy)
            changes_before = copy.total_changes
            delete_rows(copy, traces)
        if is_older and copy.total_changes == changes_before:
            return  # so that an earlier release can still open it
        with replacing(path) as draft:
            copy.execute("VACUUM INTO ?", (str(draft),))


def _load_if_sound(path: Path, copy: sqlite3.Connection) -> bool:
    try:
        with closing(sqlite3.connect(path)) as backup:
            check_sound(backup)
            backup.backup(copy)
    except sqlite3.OperationalError:  # the disk's or the lock's fault, and not the file's
        raise
    except sqlite3.DatabaseError:
        return False
    return bool(schema_version(copy))
