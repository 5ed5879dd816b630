"""This holds the readers' masks and lines for one series, with the edits that are on their way to the disk."""

from collections.abc import Sequence
from functools import partial

from octreview.domain.outline import NO_DRAWING, Drawing, Part, Provenance, Source
from octreview.review.drawing.store import (
    TOPICS,
    Whose,
    drawing_of,
    drawn_records,
    part_of,
    provenance_of,
    readers_who_drew,
)
from octreview.review.open_folder.session import Session
from octreview.review.project.record import Record, Topic, Work, attachment_digest
from octreview.review.state.plumbing import Event, LatestWork, Runner

KEPT_CONTENTS = 2000  # of a few kilobytes each, so that an undo need not wait for the project
UNPACKED_AT_ONCE = 6  # on the thread that owns the state
Key = tuple[str, Provenance]  # an attachment's digest, and whose it is


class SeriesDrawings:
    def __init__(self, session: Session, runner: Runner) -> None:
        self.changed = Event()
        self.failure = ""  # why they cannot be read
        self._session = session
        self._loading = LatestWork(runner)
        self._members: Sequence[int] = ()
        self._followed: object = None  # what the drawings were last made from
        self._contents: dict[str, bytes] = {}  # by digest, the oldest first
        self._parts: dict[Key, Part] = {}
        self._unsaved: dict[tuple[int, Topic], list[Key | None]] = {}  # None takes the reader's part back
        self._in_use: dict[int, Drawing] = {}

    @property
    def is_ready(self) -> bool:
        return self._loading.idle and not self.failure

    @property
    def readers(self) -> list[str]:
        return readers_who_drew(self._work(index) for index in self._members)

    def in_use(self, index: int) -> Drawing:
        """Return the corrections that the viewer shows and the numbers rest on."""
        return self._in_use.get(index, NO_DRAWING)

    def by_reader(self, index: int, reader: str) -> Drawing:
        return self._drawing(self._keys(index, Whose(reader, only=True)))

    def show(self, members: Sequence[int]) -> None:
        self._members = members
        self._in_use = {}
        self._followed = None
        self.follow()

    def follow(self) -> bool:
        """Catch up with the entries' work. Return whether anything has changed that is not announced later."""
        entries = self._session.entries
        latest = [entries[index].work.latest for index in self._members]
        if self._followed == (self._session.role.reader, latest):
            return False
        self._followed = (self._session.role.reader, latest)
        return self._update()

    def note_unsaved(self, index: int, topic: Topic, content: bytes, provenance: Provenance) -> None:
        """Show an edit before it is on disk. `note_ended` must follow, whether or not it gets there."""
        key = (self._keep(content), provenance) if content else None
        self._unsaved.setdefault((index, topic), []).append(key)

    def note_ended(self, index: int, topic: Topic) -> None:
        del self._unsaved[index, topic][0]
        if not self._unsaved[index, topic]:
            del self._unsaved[index, topic]

    def announce(self) -> None:
        if self._update():
            self.changed.emit()

    def _work(self, index: int) -> Work:
        return self._session.entries[index].work

    def _records(self, index: int) -> list[Record]:
        """A blinded reader does not get even their own outline if it began as somebody else's."""
        records = drawn_records(self._work(index))
        if self._session.role.blind:
            return [record for record in records if provenance_of(record).began_as == Source.NONE]
        return records

    def _keys(self, index: int, whose: Whose) -> list[Key]:
        records = self._records(index)
        unsaved = {}
        if whose.reader == self._session.role.reader:
            unsaved = {topic: self._unsaved[index, topic][-1] for topic in TOPICS if (index, topic) in self._unsaved}
        saved = [record for record in records if record.topic not in unsaved or record.reader != whose.reader]
        keys = {record.topic: _key(record) for record in whose.among(saved, self._work(index))}
        return list((keys | {topic: key for topic, key in unsaved.items() if key}).values())

    def _drawing(self, keys: Sequence[Key]) -> Drawing:
        return drawing_of(self._parts[key] for key in keys if key in self._parts)

    def _update(self) -> bool:
        was = (self._in_use, self.is_ready, set(self._parts))
        records = [record for index in self._members for record in self._records(index)]
        unsaved = [keys[-1] for (index, _), keys in self._unsaved.items() if index in self._members]
        wanted = {*map(_key, records), *filter(None, unsaved)}
        self._parts = {key: part for key, part in self._parts.items() if key in wanted}
        at_hand = [key for key in wanted if key not in self._parts and key[0] in self._contents]
        for key in at_hand:
            if len(at_hand) <= UNPACKED_AT_ONCE or key in unsaved:
                self._parts[key] = part_of(self._contents[key[0]], key[1])
        self.failure = ""
        if missing := [record for record in records if _key(record) not in self._parts]:
            self._loading.run(partial(self._read, missing), self._on_read, self._on_failure)
        else:
            self._loading.cancel()
        whose = Whose(self._session.role.reader)
        self._in_use = {index: self._drawing(keys) for index in self._members if (keys := self._keys(index, whose))}
        return was != (self._in_use, self.is_ready, set(self._parts))

    def _read(self, records: Sequence[Record]) -> list[tuple[Key, bytes, Part]]:
        stored = zip(records, self._session.project.attachments(records), strict=True)
        return [(_key(record), content, part_of(content, provenance_of(record))) for record, content in stored]

    def _on_read(self, found: list[tuple[Key, bytes, Part]]) -> None:
        for key, content, part in found:
            self._keep(content)
            self._parts[key] = part
        self._update()
        self.changed.emit()

    def _on_failure(self, cause: str) -> None:
        self.failure = cause
        self.changed.emit()

    def _keep(self, content: bytes) -> str:
        digest = attachment_digest(content)
        self._contents.pop(digest, None)
        self._contents[digest] = content
        if len(self._contents) > KEPT_CONTENTS:
            del self._contents[next(iter(self._contents))]
        return digest


def _key(record: Record) -> Key:
    return record.attachment, provenance_of(record)
