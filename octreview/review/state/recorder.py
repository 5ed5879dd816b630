"""The recorder turns a reader's changes into records on disk, and can undo and redo them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from octreview.review.entry import Entry
from octreview.review.open_folder.session import Session
from octreview.review.project.circumstances import Calls
from octreview.review.project.contents import learn_pixels
from octreview.review.project.record import AMENDMENT, NOTE, SIGN_OFF, Record, Topic, attachment_digest, now
from octreview.review.readers.sightings import ANYONE, ScanIdentity, Sightings
from octreview.review.state.choice import ScanChoice
from octreview.review.state.plumbing import Runners
from octreview.scans.folder import Reading


@dataclass(frozen=True)
class Edit:
    """A reader gives a topic a value at one scan. The topic's scope says whether it is for the series or the visit."""

    index: int  # of the entry
    topic: Topic
    value: str  # empty takes it back
    reading: Reading | None = None  # the pixels that were on screen; without them, the file is identified first
    attachment: bytes = b""
    proposed_by: str = ""


@dataclass(frozen=True)
class Change:
    index: int  # of the entry under which it is filed
    before: Record
    after: Record
    made_at: int  # the entry to which an undo goes back
    attachment: bytes = b""  # until it is on disk


Step = list[Change]  # what one undo takes back


class Recorder:
    """An entry changes only once its record is on disk."""

    def __init__(self, session: Session, choice: ScanChoice, runners: Runners, sightings: Sightings) -> None:
        self.done: list[Step] = []
        self.undone: list[Step] = []
        self._session = session
        self._choice = choice
        self._runners = runners
        self._sightings = sightings
        self._next_draft: Callable[[], None] | None = None
        self._writing_draft = False

    def unidentified(self, edits: Sequence[Edit]) -> list[int]:
        """Return the scans whose files must be identified before these edits can become records."""
        on_screen = {edit.index for edit in edits if edit.reading}
        holders = {index for edit in edits for index in self._session.work.filed_under(edit.index, edit.topic)}
        return sorted(holders - on_screen)

    def changes(self, edits: Sequence[Edit], identified: Mapping[int, Reading]) -> Step:
        """Return what the edits would change. A value that is already there keeps its first record."""
        readings = {**identified, **{edit.index: edit.reading for edit in edits if edit.reading}}
        step = {}
        for edit in edits:
            for index in self._session.work.filed_under(edit.index, edit.topic):
                if index not in readings:
                    continue
                after = self._new_record(index, readings[index], edit.topic, edit.value, edit.index)
                after = replace(after, attachment=attachment_digest(edit.attachment), proposed_by=edit.proposed_by)
                before = self._session.entries[index].work.record(after.reader, edit.topic)
                before = before or replace(after, value="", attachment="", proposed_by="")
                # A signature stays as it was given when a series that came later is signed.
                is_signed_again = edit.topic == SIGN_OFF and before.value and after.value
                if edit.topic == AMENDMENT or (before.substance != after.substance and not is_signed_again):
                    step[index, edit.topic] = Change(index, before, after, edit.index, edit.attachment)
        return list(step.values())

    def reversal(self, step: Step) -> Step:
        """Return the step that takes this one back, less whatever has since been changed elsewhere."""
        reversed_changes = []
        for change in step:
            before, after = change.before, change.after
            entry = self._session.entries[change.index]
            standing = entry.work.record(after.reader, after.topic)  # a file with new pixels has none
            if standing is None or standing.substance != after.substance:
                continue
            # An adjudication that is put back may be someone else's, but putting it back is this reader's act.
            restored = replace(
                after,
                value=before.value,
                attachment=before.attachment,
                proposed_by=before.proposed_by,
                digest=entry.digest,
                time=now(),
                shown=before.shown,
                selection=before.selection,
                blind=before.blind,
                blind_period=before.blind_period,
            )
            reversed_changes.append(Change(change.index, after, restored, change.made_at))
        return reversed_changes

    def write(self, step: Step, on_saved: Callable[[Step], object], on_failure: Callable[[str], object]) -> None:
        """`on_saved` gets the step as it was written."""
        session = self._session
        identities = [self._identity(session.entries[change.index], change.after.digest) for change in step]
        notes = [change.after.value for change in step if change.after.topic == NOTE]
        if notes:
            self._next_draft = None

        def add() -> Step:
            written = self._not_blind_if_seen(step, identities) if session.role.blind else step
            attachments = [change.attachment for change in written if change.attachment]
            session.project.add(*(change.after for change in written), attachments=attachments)
            return [replace(change, attachment=b"") for change in written]

        def saved(written: Step) -> None:
            for change in written:
                session.work.note_saved(change.index, change.after)
            self._learn_pixels(written)
            on_saved(written)

        def failed(message: str) -> None:
            on_failure("\n\nYour note was: ".join([message, *notes]))

        self._runners.saving.run(add, saved, failed)

    def keep_draft(self, index: int, reading: Reading, text: str) -> None:
        """Put a note that is being typed where it outlasts a kill. Keys that come faster than the disk are merged."""
        if self._session.work.is_locked(index, NOTE):
            return
        note = self._new_record(index, reading, NOTE, text, index)
        differs = text != self._session.entries[index].work.value(note.reader, NOTE)
        self._next_draft = partial(self._session.project.keep_draft, note, differs)
        if not self._writing_draft:
            self._write_next_draft()

    def log_sightings(self, entries: Iterable[Entry]) -> None:
        """Note that the reader has seen these scans, if that was in the open."""
        session = self._session
        if session.role.blind:
            return
        identities = [self._identity(entry, entry.digest) for entry in entries]
        self._log([name for identity in identities for name in identity.file_names()])

        def pixel_names() -> list[str]:
            return [name for identity in identities for name in identity.pixel_names(session.cache)]

        self._runners.other.run(pixel_names, self._log)  # this decodes files, for which no grade should wait

    def _log(self, names: list[str]) -> None:
        role = self._session.role
        reader = role.reader if role.confirmed else ANYONE
        if names:
            self._runners.saving.run(partial(self._sightings.log, reader, names))

    def _write_next_draft(self, _: object = None) -> None:
        """A draft that cannot be written is not reported, since the note itself will be."""
        write, self._next_draft = self._next_draft, None
        self._writing_draft = write is not None
        if write is not None:
            self._runners.saving.run(write, self._write_next_draft, self._write_next_draft)

    def _new_record(self, index: int, reading: Reading, topic: Topic, value: str, made_at: int) -> Record:
        record = self._session.work.new_record(index, reading, topic, value)
        return replace(record, shown=self._calls_on_show(made_at), selection=self._choice.selection)

    def _calls_on_show(self, index: int) -> Calls:
        """An answer of another disease counts, since it pulls a grade as a class does."""
        calls = []
        for model, card in self._session.cards.items():
            answer = self._session.entries[index].answer(model)
            if answer and (answer.call or answer.is_other_disease):
                calls.append((card.name, answer.call or answer.status))
        return tuple(calls)

    def _identity(self, entry: Entry, digest: str) -> ScanIdentity:
        session = self._session
        members = session.groups.around(entry) if entry.scan.volume else []
        first = session.entries[members[0]].scan if members else entry.scan
        return ScanIdentity(digest, session.folder.root / first.path, first.frame, is_volume=bool(members))

    def _not_blind_if_seen(self, step: Step, identities: list[ScanIdentity]) -> Step:
        session = self._session
        names = [identity.file_names() + identity.pixel_names(session.cache) for identity in identities]
        seen = self._sightings.were_seen(session.role.reader, names)
        return [
            replace(change, after=replace(change.after, blind=False)) if was_seen else change
            for change, was_seen in zip(step, seen, strict=True)
        ]

    def _learn_pixels(self, step: Step) -> None:
        """This comes after the save, so that no grade waits for it. If it fails, the next opening does it."""
        session = self._session
        files = [
            (session.folder.root / session.entries[change.index].scan.path, change.after.digest, change.after.frame)
            for change in step
            if not change.after.pixels
        ]
        if files:
            self._runners.other.run(partial(learn_pixels, session.project, session.cache, files))
