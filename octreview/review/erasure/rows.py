"""This finds and deletes a patient's rows in one database, which is a project or a backup of one."""

import json
import sqlite3
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from octreview.review.erasure.traces import Frame, Traces
from octreview.review.project.folders import Sample
from octreview.review.project.pseudonyms import PATIENT, SCAN
from octreview.review.project.record import Kind

FREE_TEXT_KINDS = (Kind.NOTE, Kind.AMENDMENT, Kind.JUDGEMENT)


class RecordRow(NamedTuple):
    id: int
    place: str
    kind: str
    value: str


def with_known_frames(traces: Traces, database: sqlite3.Connection) -> Traces:
    """Add the scans elsewhere that readers have said are the patient's, and every file with any of their pixels."""
    stated = database.execute("SELECT pixels, frame, value FROM identities ORDER BY id")
    latest = {(pixels, frame): value for pixels, frame, value in stated}
    frames = traces.frames | {frame for frame, value in latest.items() if _states_patient(value, traces)}
    files = database.execute("SELECT digest, frame, pixels FROM contents").fetchall()
    frames |= {(pixels, frame) for digest, frame, pixels in files if (digest, frame) in frames}
    frames |= {(digest, frame) for digest, frame, pixels in files if (pixels, frame) in frames}
    return replace(traces, frames=frames)


def sorted_records(
    database: sqlite3.Connection, traces: Traces, table: str = "records"
) -> tuple[list[RecordRow], list[RecordRow]]:
    """Return the patient's records, and everyone else's."""
    theirs, others = [], []
    query = f"SELECT id, folder, path, origin, digest, frame, kind, value FROM {table}"
    for number, folder, path, origin, digest, frame, kind, value in database.execute(query):
        row = RecordRow(number, f"{folder}/{path}", kind, value)
        is_of_their_scan = (digest, frame) in traces.frames or traces.held_their_scan(row.place)
        if is_of_their_scan and (origin, digest, frame) not in traces.spared:
            theirs.append(row)
        else:
            others.append(row)
    return theirs, others


def count_mentions(others: Iterable[RecordRow], traces: Traces) -> int:
    """Count other scans' notes that have the patient's id in them."""
    return sum(row.kind in FREE_TEXT_KINDS and traces.is_named_in(row.value) for row in others)


def delete_rows(database: sqlite3.Connection, traces: Traces) -> None:
    """The caller holds a transaction."""
    traces = with_known_frames(traces, database)
    for table in ("records", "drafts"):
        theirs, _ = sorted_records(database, traces, table)
        _delete(database, table, (row.id for row in theirs))
    database.execute("DELETE FROM attachments WHERE digest NOT IN (SELECT attachment FROM records)")
    _delete_contents(database, traces.frames)
    _delete_identities(database, traces)
    _delete_crops(database, traces.frames)
    _delete_pseudonyms(database, traces)
    _forget_folders(database, traces)


def _delete(database: sqlite3.Connection, table: str, ids: Iterable[int]) -> None:
    database.executemany(f"DELETE FROM {table} WHERE id = ?", [(number,) for number in ids])


def _states_patient(identity: str, traces: Traces) -> bool:
    return bool(identity and traces.patient) and json.loads(identity).get("patient") == traces.patient


def _delete_contents(database: sqlite3.Connection, frames: frozenset[Frame]) -> None:
    """A file's first frame is stored whichever frame was worked on, so a file's rows go together or not at all."""
    in_use = {digest for (digest,) in database.execute("SELECT digest FROM records UNION SELECT digest FROM drafts")}
    unused = {digest for digest, _ in frames} - in_use
    database.executemany("DELETE FROM contents WHERE digest = ?", [(digest,) for digest in unused])


def _delete_identities(database: sqlite3.Connection, traces: Traces) -> None:
    """Another patient's scan may once have been given their id by mistake."""
    rows = database.execute("SELECT id, pixels, frame, value FROM identities")
    ids = [
        number
        for number, pixels, frame, value in rows
        if (pixels, frame) in traces.frames or _states_patient(value, traces)
    ]
    _delete(database, "identities", ids)


def _delete_crops(database: sqlite3.Connection, frames: frozenset[Frame]) -> None:
    ids = []
    for number, key, sample in database.execute("SELECT id, digest, sample FROM crops"):
        digest, _, frame = key.partition(" ")
        if (digest, int(frame or 0)) in frames or (sample and _is_theirs(json.loads(sample), frames)):
            ids.append(number)
    _delete(database, "crops", ids)


def _is_theirs(stored_sample: list, frames: frozenset[Frame]) -> bool:
    sample = Sample(*stored_sample)
    return (sample.pixels, sample.frame) in frames


def _delete_pseudonyms(database: sqlite3.Connection, traces: Traces) -> None:
    """A report may also have been made with a folder above or below this one open."""
    titles = {root / title for root in traces.roots for title in traces.titles}
    folders = set(traces.roots)
    query = "SELECT id, folder, name FROM pseudonyms WHERE kind = ?"
    for number, folder, name in database.execute(query, (SCAN,)).fetchall():
        files = {Path(folder, name), Path(folder, name.rpartition(", ")[0])}  # a title may end in its slice's number
        if Path(folder, name) in titles or files & traces.elsewhere:
            _delete(database, "pseudonyms", [number])
            folders.add(Path(folder))
    for number, folder, name in database.execute(query, (PATIENT,)).fetchall():
        if name == traces.patient and Path(folder) in folders:
            _delete(database, "pseudonyms", [number])


def _forget_folders(database: sqlite3.Connection, traces: Traces) -> None:
    """A folder of their own goes whole, since it may bear their name. Any other is no longer known by their scans."""
    for table in ("folders", "corrections"):
        rows = database.execute(f"SELECT id, path FROM {table}")
        _delete(database, table, [number for number, path in rows if Path(path) in traces.own_folders])
    for number, stored in database.execute("SELECT id, samples FROM folders").fetchall():
        samples = json.loads(stored)
        kept = [sample for sample in samples if not _is_theirs(sample, traces.frames)]
        if kept != samples:
            database.execute("UPDATE folders SET samples = ? WHERE id = ?", (json.dumps(kept), number))
