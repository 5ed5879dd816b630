"""This is the project file's schema, with the way that records and forms become its rows."""

import json
import sqlite3
from functools import lru_cache
from typing import Any

from octreview.domain.form import Form
from octreview.domain.question import Question
from octreview.review.project.readers import reader_key, tidy_name
from octreview.review.project.record import ANSWER_KINDS, Kind, Record, Scope, Topic

APPLICATION_ID = 0x4F435452  # "OCTR"
SCHEMA_VERSION = 3
GRADING_FORM = "grading"
NO_LIMIT = -1

_RECORD_COLUMNS = """
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    folder TEXT NOT NULL, path TEXT NOT NULL, origin TEXT NOT NULL,
    frame INTEGER NOT NULL, digest TEXT NOT NULL, size INTEGER NOT NULL,
    reader INTEGER NOT NULL REFERENCES readers,
    scope TEXT NOT NULL, kind TEXT NOT NULL, item TEXT NOT NULL, value TEXT NOT NULL,
    attachment TEXT NOT NULL, proposed_by TEXT NOT NULL, form INTEGER REFERENCES forms,
    time TEXT NOT NULL, shown TEXT NOT NULL, selection TEXT NOT NULL,
    blind INTEGER NOT NULL, blind_period TEXT NOT NULL,
    imported_as TEXT NOT NULL, replaces TEXT NOT NULL
"""
# docs/files.md says what each table holds.
TABLES = (
    "readers (id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, name TEXT NOT NULL)",
    "forms (id INTEGER PRIMARY KEY, code TEXT NOT NULL, definition TEXT NOT NULL)",
    "questions (item TEXT PRIMARY KEY, definition TEXT NOT NULL)",
    f"records ({_RECORD_COLUMNS})",
    f"drafts ({_RECORD_COLUMNS})",
    "attachments (digest TEXT PRIMARY KEY, content BLOB NOT NULL)",
    "contents (digest TEXT, frame INTEGER, pixels TEXT NOT NULL, PRIMARY KEY (digest, frame)) WITHOUT ROWID",
    "folders (id INTEGER PRIMARY KEY, first_path TEXT NOT NULL, path TEXT NOT NULL, samples TEXT NOT NULL)",
    "corrections (id INTEGER PRIMARY KEY, folder TEXT NOT NULL, path TEXT NOT NULL, value TEXT NOT NULL)",
    "crops (id INTEGER PRIMARY KEY, digest TEXT NOT NULL, box TEXT NOT NULL, sample TEXT NOT NULL)",
    """pseudonyms (
        id INTEGER PRIMARY KEY AUTOINCREMENT, folder TEXT, kind TEXT, name TEXT, UNIQUE (folder, kind, name)
    )""",
    """identities (
        id INTEGER PRIMARY KEY, digest TEXT NOT NULL, frame INTEGER NOT NULL, size INTEGER NOT NULL,
        path TEXT NOT NULL, pixels TEXT NOT NULL, value TEXT NOT NULL, reader TEXT NOT NULL, time TEXT NOT NULL
    )""",
    "settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
)


def create_tables(database: sqlite3.Connection) -> None:
    for table in TABLES:
        database.execute(f"CREATE TABLE {table}")
    database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    database.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")


def schema_version(database: sqlite3.Connection) -> int:
    """It is 0 for an empty file."""
    return database.execute("PRAGMA user_version").fetchone()[0]


def reader_id(database: sqlite3.Connection, name: str) -> int:
    """A reader keeps the spelling under which they were first recorded."""
    key = reader_key(name)
    database.execute("INSERT OR IGNORE INTO readers VALUES (NULL, ?, ?)", (key, tidy_name(name)))
    return database.execute("SELECT id FROM readers WHERE key = ?", (key,)).fetchone()[0]


def insert_record(database: sqlite3.Connection, record: Record, table: str = "records") -> None:
    form = None
    if record.question:
        definition = record.question.model_dump_json(exclude_defaults=True)
        database.execute("INSERT OR IGNORE INTO questions VALUES (?, ?)", (record.topic.item, definition))
    if record.topic.kind in ANSWER_KINDS and not record.imported_as:
        (form,) = database.execute("SELECT max(id) FROM forms WHERE code = ?", (GRADING_FORM,)).fetchone()
    cells = {
        "folder": record.folder,
        "path": record.path,
        "origin": record.origin,
        "frame": record.frame,
        "digest": record.digest,
        "size": record.size,
        "reader": reader_id(database, record.reader),
        "scope": record.topic.scope.value,
        "kind": record.topic.kind.value,
        "item": record.topic.item,
        "value": record.value,
        "attachment": record.attachment,
        "proposed_by": record.proposed_by,
        "form": form,
        "time": record.time,
        "shown": json.dumps(record.shown),
        "selection": json.dumps(record.selection),
        "blind": record.blind,
        "blind_period": record.blind_period,
        "imported_as": record.imported_as,
        "replaces": " ".join(record.replaces),
    }
    placeholders = ", ".join(f":{column}" for column in cells)
    database.execute(f"INSERT INTO {table} ({', '.join(cells)}) VALUES ({placeholders})", cells)
    if record.pixels:
        insert_pixels(database, record.digest, record.frame, record.pixels)


def insert_pixels(database: sqlite3.Connection, digest: str, frame: int, pixels: str) -> None:
    database.execute("INSERT OR IGNORE INTO contents VALUES (?, ?, ?)", (digest, frame, pixels))


def select_records(
    database: sqlite3.Connection, after_id: int = 0, table: str = "records", limit: int = NO_LIMIT
) -> list[Record]:
    """Return the records after the one with that id, oldest first."""
    rows = database.cursor()
    rows.row_factory = sqlite3.Row
    rows.execute(
        f"""SELECT record.*, readers.name, contents.pixels, questions.definition FROM {table} AS record
        JOIN readers ON readers.id = record.reader
        LEFT JOIN contents USING (digest, frame)
        LEFT JOIN questions ON questions.item = record.item AND record.kind IN ('answer', 'adjudication')
        WHERE record.id > ? ORDER BY record.id LIMIT ?""",
        (after_id, limit),
    )
    return [_record(row) for row in rows]


def _record(row: sqlite3.Row) -> Record:
    return Record(
        folder=row["folder"],
        path=row["path"],
        origin=row["origin"],
        frame=row["frame"],
        digest=row["digest"],
        size=row["size"],
        reader=row["name"],
        value=row["value"],
        topic=_topic(row["kind"], row["item"], row["scope"]),
        attachment=row["attachment"],
        proposed_by=row["proposed_by"],
        time=row["time"],
        shown=_tuples(row["shown"]),
        selection=_tuples(row["selection"]),
        blind=bool(row["blind"]),
        blind_period=row["blind_period"],
        imported_as=row["imported_as"],
        replaces=tuple(row["replaces"].split()),
        pixels=row["pixels"] or "",
        question=_question(row["definition"]) if row["definition"] else None,
        id=row["id"],
    )


# Most records have the same few topics, calls and worklists, and so share them in memory.
@lru_cache(256)
def _topic(kind: str, item: str, scope: str) -> Topic:
    return Topic(Kind(kind), item, Scope(scope))


@lru_cache(256)
def _tuples(stored: str) -> Any:
    return tuple(map(tuple, json.loads(stored)))


@lru_cache(1024)
def _question(definition: str) -> Question:
    return Question.model_validate_json(definition)


@lru_cache(4)
def _form(definition: str) -> Form:
    return Form.model_validate_json(definition)


def insert_form(database: sqlite3.Connection, form: Form) -> None:
    """Add a new version of the grading form. Earlier answers go on naming the version that they were given under."""
    definition = form.model_dump_json(exclude_defaults=True)
    database.execute("INSERT INTO forms VALUES (NULL, ?, ?)", (GRADING_FORM, definition))
    for item, question in form.by_item.items():  # their choices, limits and help may have changed
        definition = question.model_dump_json(exclude_defaults=True)
        database.execute("INSERT OR REPLACE INTO questions VALUES (?, ?)", (item, definition))


def select_form(database: sqlite3.Connection) -> Form:
    query = "SELECT definition FROM forms WHERE code = ? ORDER BY id DESC LIMIT 1"
    (definition,) = database.execute(query, (GRADING_FORM,)).fetchone()
    return _form(definition)
