"""This brings an empty project, or one of schema 1 or 2, to the present schema."""

import heapq
import json
import sqlite3
from dataclasses import replace
from datetime import datetime

from octreview.domain.classes import DEFAULT_CLASSES, is_known_class
from octreview.domain.form import DEFAULT_FORM
from octreview.domain.vocabulary import OTHER, UNGRADABLE, Vocabulary
from octreview.review.project.circumstances import parse_calls, parse_selection
from octreview.review.project.record import ADJUDICATION, FLAG, GRADE, NOTE, Kind, Record, Topic
from octreview.review.project.schema import create_tables, insert_form, insert_record

OLD_TABLES = ("grades", "annotations", "settings", "pseudonyms")
OLD_TOPICS = {"grade": GRADE, "adjudication": ADJUDICATION, "flag": FLAG, "note": NOTE}


def migrate(database: sqlite3.Connection) -> None:
    """The caller holds a transaction, so the file changes whole or not at all."""
    old = {table: _take_table(database, table) for table in OLD_TABLES}
    grades = [_record(row) for row in old["grades"]]
    annotations = [_record(row) for row in old["annotations"]]
    # Each table keeps its own order, whatever the clock did. The time only decides how the two are interleaved.
    records = list(heapq.merge(grades, annotations, key=lambda record: record.moment))

    create_tables(database)
    insert_form(database, DEFAULT_FORM.with_vocabulary(_vocabulary(records)))
    for record in records:
        insert_record(database, record)
    database.executemany("INSERT INTO pseudonyms VALUES (:id, :folder, :kind, :name)", old["pseudonyms"])
    for setting in old["settings"]:
        if setting["name"] == "layout":
            _insert_corrections(database, setting["folder"], json.loads(setting["value"]))
        elif setting["name"] == "first export":
            _insert_first_export(database, datetime.fromisoformat(setting["value"]), records)


def _take_table(database: sqlite3.Connection, table: str) -> list[dict]:
    """Return its rows and drop it. Schema 1 has only the grades."""
    if not database.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (table,)).fetchone():
        return []
    cursor = database.execute(f"SELECT * FROM {table} ORDER BY rowid")
    columns = [column for column, *_ in cursor.description]
    rows = [dict(zip(columns, row, strict=True)) for row in cursor]
    database.execute(f"DROP TABLE {table}")
    return rows


def _record(row: dict) -> Record:
    kind = row.get("kind", "grade")
    record = Record(
        **{name: row[name] for name in ("folder", "path", "origin", "frame", "digest", "size", "reader", "time")},
        value=row["grade"] if kind == "grade" else row["value"],
        topic=OLD_TOPICS.get(kind) or Topic(Kind.MARK, kind.removeprefix("mark ")),
        shown=parse_calls(row["shown"]),
        blind=bool(row.get("blind")),
    )
    worklist = row.get("worklist", "")
    if worklist == "imported":
        return replace(record, imported_as=record.revision)
    return replace(record, selection=parse_selection(worklist))


def _vocabulary(records: list[Record]) -> Vocabulary:
    """Readers had the classes of whichever model was loaded, so each diagnosis that they have used stays on offer.

    Any other class may be the name of a patient's folder, and the vocabulary is trusted in pseudonymised reports.
    """
    used = {record.value for record in records if record.topic in (GRADE, ADJUDICATION)}
    further = used - {"", OTHER, UNGRADABLE, *DEFAULT_CLASSES}
    return Vocabulary((*DEFAULT_CLASSES, *sorted(filter(is_known_class, further))))


def _insert_corrections(database: sqlite3.Connection, folder: str, fields: dict) -> None:
    """A crop for all pictures of one size stays with its folder. That of one picture goes with the picture."""
    crops_by_size = {}
    for key, box in fields.get("crops", {}).items():
        if "×" in key:
            crops_by_size[key] = box
        else:
            database.execute("INSERT INTO crops VALUES (NULL, ?, ?, '')", (key, json.dumps(box)))
    value = json.dumps(fields | {"crops": crops_by_size})
    database.execute("INSERT INTO corrections VALUES (NULL, ?, ?, ?)", (folder, folder, value))


def _insert_first_export(database: sqlite3.Connection, moment: datetime, records: list[Record]) -> None:
    """It was kept as a time, and is now the number of records that the project had then."""
    earlier = next((count for count, record in enumerate(records) if record.moment >= moment), len(records))
    database.execute("INSERT INTO settings VALUES ('first export', ?)", (str(earlier),))
