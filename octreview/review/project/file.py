"""The project file is one SQLite database with all of the readers' work. Records are only ever added to it."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from pydantic import ValidationError

from octreview.domain.form import Form
from octreview.domain.vocabulary import Vocabulary
from octreview.errors import UserError, cause_of
from octreview.review.project import schema
from octreview.review.project.backups import back_up, back_up_before_migrating, backups_of, check_sound
from octreview.review.project.migration import migrate
from octreview.review.project.readers import reader_key
from octreview.review.project.record import NOTE, Record, attachment_digest
from octreview.review.project.schema import APPLICATION_ID, SCHEMA_VERSION, schema_version
from octreview.support.storage import data_folder

WAIT_FOR_WRITER_S = 10


class Project:
    """Each call makes its own connection, so any thread or process may use the file at any time."""

    def __init__(self, path: Path | None = None) -> None:
        """Check the file, if it exists. It is made by the first write."""
        self.path = path or data_folder() / "project.octreview"
        self._has_existed = self.path.exists()
        self._migrated_copy: tuple[int, bytes] | None = None  # of an older file, with that file's modification time
        if self._has_existed:
            with self._open("open") as database:
                if not schema_version(database) and backups_of(self.path):
                    raise sqlite3.DatabaseError("the file has been emptied")
                check_sound(database)

    def add(self, *records: Record, attachments: Iterable[bytes] = ()) -> None:
        """Add all or none, and return once they are on disk."""
        with self.writing() as database:
            for content in attachments:
                insert = "INSERT OR IGNORE INTO attachments VALUES (?, ?)"
                database.execute(insert, (attachment_digest(content), content))
            for record in records:
                schema.insert_record(database, record)
                if record.topic == NOTE:
                    _delete_draft(database, record)

    def attachments(self, records: Iterable[Record]) -> list[bytes]:
        """Return the content that is attached to each record, which is empty where there is none."""
        return self.attachments_by_digest(record.attachment for record in records)

    def attachments_by_digest(self, digests: Iterable[str]) -> list[bytes]:
        query = "SELECT content FROM attachments WHERE digest = ?"
        with self.reading() as database:
            rows = [database.execute(query, (digest,)).fetchone() for digest in digests]
        return [row[0] if row else b"" for row in rows]

    def history(self, after_id: int = 0, limit: int = schema.NO_LIMIT) -> list[Record]:
        """Return the records in the order in which they were added."""
        with self.reading() as database:
            return schema.select_records(database, after_id, limit=limit)

    def keep_draft(self, note: Record, differs: bool) -> None:
        """Keep a note that is still being typed, or forget it if it no longer `differs` from the saved one."""
        with self.writing() as database:
            _delete_draft(database, note)
            if differs:
                schema.insert_record(database, note, "drafts")

    def recover_drafts(self) -> None:
        """Turn the notes that were being typed when a window was killed into records."""
        with self.reading() as database:
            if not schema.select_records(database, table="drafts"):
                return
        with self.writing() as database:
            for note in schema.select_records(database, table="drafts"):
                schema.insert_record(database, note)
            database.execute("DELETE FROM drafts")

    def readers(self) -> list[str]:
        with self.reading() as database:
            return [name for (name,) in database.execute("SELECT name FROM readers ORDER BY name")]

    def form(self) -> Form:
        with self.reading() as database:
            return schema.select_form(database)

    def set_form(self, form: Form) -> None:
        with self.writing() as database:
            if form != schema.select_form(database):
                schema.insert_form(database, form)

    def answer_counts(self) -> dict[str, int]:
        """Count the standing answers to each question, by its item."""
        query = """SELECT item, count(*) FROM records WHERE value != '' AND id IN (
            SELECT max(id) FROM records WHERE kind = 'answer' GROUP BY origin, frame, reader, item
        ) GROUP BY item"""
        with self.reading() as database:
            return dict(database.execute(query))

    def vocabulary(self) -> Vocabulary:
        return self.form().vocabulary

    def set_vocabulary(self, vocabulary: Vocabulary) -> None:
        try:
            self.set_form(self.form().with_vocabulary(vocabulary))
        except ValidationError as error:
            raise UserError(f"The grading form cannot have those classes ({cause_of(error)}).") from error

    def setting(self, name: str) -> str:
        with self.reading() as database:
            row = database.execute("SELECT value FROM settings WHERE name = ?", (name,)).fetchone()
        return row[0] if row else ""

    def set_setting(self, name: str, value: str) -> None:
        with self.writing() as database:
            database.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", (name, value))

    def check_present(self) -> None:
        """A project that has gone must not pass for a new and empty one."""
        if self._has_existed and not self.path.exists():
            raise UserError(f"The project {self.path} has been moved or deleted. Put it back to go on.")

    def back_up(self) -> None:
        """Copy the project if it has changed since its last backup."""
        if self.path.exists():
            with self._open("back up") as database:
                if schema_version(database):
                    back_up(database, self.path)

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """Give a connection with the present schema. Reading never makes or changes the file."""
        if not self._has_existed and not self.path.exists():
            with closing(sqlite3.connect(":memory:")) as empty:
                migrate(empty)
                yield empty
            return
        self._has_existed = True
        self.check_present()
        with self._open("read") as database:
            database.execute("BEGIN")
            if schema_version(database) == SCHEMA_VERSION:
                yield database
            else:
                with closing(self._migrate_in_memory(database)) as copy:
                    yield copy

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """Give one transaction. An older file is backed up and migrated first."""
        self.check_present()
        with self._open("write to") as database:
            database.execute("BEGIN IMMEDIATE")
            version = schema_version(database)
            if 0 < version < SCHEMA_VERSION:
                with self._open("back up") as unchanged:  # a connection that is writing cannot be copied
                    back_up_before_migrating(unchanged, self.path, version)
            if version < SCHEMA_VERSION:
                migrate(database)
            yield database
        self._has_existed = True

    def _migrate_in_memory(self, database: sqlite3.Connection) -> sqlite3.Connection:
        copy = sqlite3.connect(":memory:")
        modified = self.path.stat().st_mtime_ns
        if self._migrated_copy and self._migrated_copy[0] == modified:
            copy.deserialize(self._migrated_copy[1])
            return copy
        database.backup(copy)
        with copy:
            migrate(copy)
        self._migrated_copy = modified, copy.serialize()
        return copy

    @contextmanager
    def _open(self, action: str) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, WAIT_FOR_WRITER_S)) as database, database:
                self._check_is_ours(database)
                database.executescript("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON")
                yield database
        except (sqlite3.Error, OSError) as error:
            self.check_present()  # SQLite would call that an I/O error
            message = f"Cannot {action} the project {self.path}: {cause_of(error)}."
            is_damaged = type(error) is sqlite3.DatabaseError  # its subclasses are the disk's or the lock's errors
            if is_damaged and (backups := backups_of(self.path)):
                message += f" To restore it, copy {backups[-1]} in its place."
            raise UserError(message) from error

    def _check_is_ours(self, database: sqlite3.Connection) -> None:
        application, version, tables = database.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if application != APPLICATION_ID and (application or version or tables):
            raise UserError(f"{self.path} is not an octreview project.")
        if version > SCHEMA_VERSION:
            raise UserError(f"The project {self.path} was saved by a newer octreview. Upgrade to open it.")


def _delete_draft(database: sqlite3.Connection, note: Record) -> None:
    database.execute(
        """DELETE FROM drafts WHERE origin = ? AND digest = ? AND frame = ?
        AND reader = (SELECT id FROM readers WHERE key = ?)""",
        (note.origin, note.digest, note.frame, reader_key(note.reader)),
    )
