"""This keeps a session's entries in step with the project, and shows a blinded reader only what they may know."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from octreview.cache import Cache
from octreview.domain.form import DEFAULT_FORM, Form
from octreview.domain.question import DIAGNOSIS, TAKES_ONE_CHOICE, Question
from octreview.domain.scan import Scan
from octreview.review.entry import Entry
from octreview.review.forms.progress import is_complete, missing_answers
from octreview.review.project.file import Project
from octreview.review.project.grade_book import GradeBook, ScanRecords, blank_record
from octreview.review.project.readers import known_spelling, reader_key
from octreview.review.project.record import (
    ADJUDICATED,
    ANSWER_KINDS,
    EYE_GRADE,
    GRADE,
    NO_WORK,
    SIGN_OFF,
    UNBLINDING_KINDS,
    UNLOCKED_KINDS,
    Kind,
    Record,
    Scope,
    Topic,
    Work,
)
from octreview.review.project.references import reference_to
from octreview.review.project.visits import FOR_EACH_SERIES, Visits, has_shared_records, reach_of
from octreview.review.readers.roles import Role
from octreview.scans.folder import Reading, ScanFolder
from octreview.support.parallel import QUICK_ITEMS, giving_way

NEWS_AT_ONCE = 1000  # records; a large merge arrives in parts, so that the window never stops for it


@dataclass(frozen=True)
class News:
    """This is what the project has gained since it was last read."""

    records: list[tuple[int, Record]]  # each with its entry's index, whichever window or command added it
    rewritten: dict[int, ScanRecords]  # by entry, for files that have changed but kept their pixels
    has_more: bool
    form: Form


class ReadersWork:
    """It alone changes an entry's `work` and `grade`."""

    def __init__(
        self,
        folder: ScanFolder,
        project: Project,
        role: Role,
        entries: Sequence[Entry],
        cache: Cache,
        on_change: Callable[[int], None],
    ) -> None:
        self.role = role
        self.form = DEFAULT_FORM  # the project's, by the time that there is any entry
        self.form_is_outdated = False  # a key keeps its meaning until the folder is opened again
        self.readers: set[str] = set()  # anywhere in the project
        self.graded = 0  # entries
        self.visits = Visits(lambda index: entries[index].work)
        self._folder = folder
        self._project = project
        self._entries = entries
        self._cache = cache
        self._on_change = on_change
        self._indices: dict[tuple[str, int], int] = {}  # by path and frame, made only once there is news
        self._indexed = 0  # entries
        self._known_openly: set[tuple[str, int]] = set()  # scans to which this reader cannot be blind again
        self._replaced: set[int] = set()  # entries whose file has changed under their work
        self._before_blinding: dict[tuple[str, int], Scan] = {}  # which alone tell a blinded scan's visit
        self._answered: dict[str, tuple[Question, set[str]]] = {}  # by item: each question, and who has answered it
        self._last_id = 0  # how far the project has been read

    def start_from(self, book: GradeBook) -> None:
        self._last_id = book.last_id
        self.form = book.form
        self.readers.update(book.all_readers)

    def entries_for(self, scans: list[Scan], book: GradeBook) -> list[Entry]:
        """Make an entry for each scan, with its work. This runs on the thread that lists the folder."""
        entries = []
        for scan, found in giving_way(zip(scans, book.look_up(scans), strict=True), QUICK_ITEMS):
            entries.append(Entry(scan, found.digest, found.origin, self._work_from(scan, found)))
            if self.role.blind:
                self._before_blinding[scan.path, scan.frame] = scan
        return entries

    def note_appended(self, index: int) -> None:
        entry = self._entries[index]
        self.visits.add(self._unblinded(entry.scan) if self.role.blind else entry.scan)
        if entry.work.latest and has_shared_records(entry.work):
            self._share(index)
        elif shared := self.visits.shared(index):
            entry.work = Work(entry.work.latest, shared)
        if entry.work.latest:
            self._update_grade(entry)
            self._note_answers(entry.work.latest.values())

    def note_relisted(self, index: int) -> None:
        """The entry's scan has been described again, and may now belong to another series or visit."""
        self._take_shared(self.visits.replace(index, self._unblinded(self._entries[index].scan)))

    def _unblinded(self, scan: Scan) -> Scan:
        return self._before_blinding.pop((scan.path, scan.frame), scan)

    def note_replaced(self, index: int) -> None:
        """The work leaves the entry at once, and comes back with the next news if only a header has changed."""
        entry = self._entries[index]
        if entry.work.latest:
            self._replaced.add(index)
        entry.origin = ""
        self._set_work(index, NO_WORK)

    def confirm_reader(self, reader: str) -> None:
        """Name the reader. A blinded session must be opened again instead, since it holds only one reader's work."""
        self.role = replace(self.role, reader=known_spelling(reader, self.readers), confirmed=True)
        for index, entry in enumerate(self._entries):
            if entry.work.latest or entry.work.shared:
                self._update_grade(entry)
                self._on_change(index)

    @property
    def references(self) -> list[str]:
        """Name each reader's grades, and then their answers to any other question that can be a reference."""
        references = sorted(self.readers)
        for _, (question, names) in sorted(self._answered.items()):
            adjudicated = [ADJUDICATED] if len(names) > 1 or ADJUDICATED in names else []
            references += [reference_to(name, question) for name in adjudicated + sorted(names - {ADJUDICATED})]
        return references

    def _note_answers(self, records: Iterable[Record]) -> None:
        for record in records:
            kind, item, _ = record.topic
            if kind in ANSWER_KINDS and item != DIAGNOSIS and record.value and record.asked.type in TAKES_ONE_CHOICE:
                _, names = self._answered.setdefault(item, (record.asked, set()))
                names.add(ADJUDICATED if kind == Kind.ADJUDICATION else record.reader)

    def stands_for_a_dispute(self, index: int) -> bool:
        """A series on which the readers differ is adjudicated once, at its middle slice, and so is a visit."""
        work = self._entries[index].work
        if not work.latest and (not work.shared or index != self.visits.middle(index)):
            return False
        scopes = {question.asked_of for question in work.differences()}
        if not scopes or Scope.SCAN in scopes:
            return bool(scopes)
        first = index if Scope.SERIES in scopes else self.visits.members(index, Scope.VISIT)[0]
        return index == self.visits.middle(first)

    def is_answered(self, index: int) -> bool:
        """Tell whether the reader has finished the form at this scan, or the adjudicator every difference."""
        work = self._entries[index].work
        if self.role.adjudicating:
            return bool(work.of_kind(Kind.ADJUDICATION)) and not work.undecided
        return is_complete(self.form, work, self.role.reader)

    def is_graded(self, index: int) -> bool:
        """Tell the same of every readable scan of this scan's visit."""
        members = self._readable_of_visit(index)
        if self.role.adjudicating:
            is_undecided = any(self._entries[member].work.undecided for member in members)
            return not is_undecided and any(map(self.is_answered, members))
        return bool(members) and all(map(self.is_answered, members))

    def unanswered(self, index: int) -> list[str]:
        """Name the required questions that are still open in this scan's visit, other than the diagnosis."""
        works = [self._entries[member].work for member in self._readable_of_visit(index)]
        missing = [question for work in works for question in missing_answers(self.form, work, self.role.reader)]
        return list(dict.fromkeys(question.text for question in missing if not question.is_diagnosis))

    def conclusion(self, index: int) -> str:
        """Return the reader's grade of the eye. Where a visit is one scan, that scan's grade is the eye's."""
        work = self._entries[index].work
        grade = work.value(self.role.reader, EYE_GRADE)
        if not grade and len(self.visits.members(index, Scope.VISIT)) == 1:
            return work.value(self.role.reader, GRADE)
        return grade

    def _readable_of_visit(self, index: int) -> list[int]:
        return [member for member in self.visits.members(index, Scope.VISIT) if not self._entries[member].problem]

    def filed_under(self, index: int, topic: Topic) -> list[int]:
        """Return the scans that get a record on this topic, when it is given at this scan."""
        if topic.scope == Scope.SCAN:
            return [index]
        starts = self.visits.series_of_visit(index) if topic in FOR_EACH_SERIES else [index]
        holders = [self._holder(start, topic) for start in starts]
        return [holder for holder in holders if holder is not None]

    def _holder(self, index: int, topic: Topic) -> int | None:
        """It is the scan that has the standing record, or else the first readable one by name."""
        entries = self._entries
        standing = entries[index].work.record(self.role.reader, topic)
        members = [member for member in self.visits.members(index, reach_of(topic)) if not entries[member].problem]
        for member in members:
            if standing and entries[member].work.latest.get(standing.slot) is standing:
                return member
        return min(members, key=lambda member: (entries[member].scan.path, entries[member].scan.frame), default=None)

    def is_signed(self, index: int) -> bool:
        """Tell whether the reader has signed every readable series of this scan's visit."""
        if not self._entries[index].work.shared and not self._entries[index].problem:
            return False
        holders = self.filed_under(index, SIGN_OFF)
        return bool(holders) and all(map(self._has_sign_off, holders))

    def is_locked(self, index: int, topic: Topic) -> bool:
        """Tell whether the reader's sign-off keeps them from changing this."""
        if topic.kind in UNLOCKED_KINDS:
            return False
        if topic == SIGN_OFF:
            return self.is_signed(index)
        if topic.scope == Scope.VISIT:
            return any(map(self._has_sign_off, self.visits.series_of_visit(index)))
        return self._has_sign_off(index)

    def _has_sign_off(self, index: int) -> bool:
        return bool(self._entries[index].work.value(self.role.reader, SIGN_OFF))

    def new_record(self, index: int, reading: Reading, topic: Topic, value: str) -> Record:
        """Make a record for the very pixels that were on screen."""
        entry, role = self._entries[index], self.role
        scans = [self._entries[member].scan for member in self.visits.members(index, topic.scope)]
        is_known = any((scan.path, scan.frame) in self._known_openly for scan in scans)
        blank = blank_record(self._folder.root, entry.scan, reading.digest, reading.size, entry.origin, role.reader)
        return replace(
            blank,
            topic=topic,
            value=value,
            question=self._question(entry, topic),
            blind=role.blind and not is_known,
            blind_period=role.blind_period,
            pixels=entry.work.pixels if entry.digest == reading.digest else "",
        )

    def _question(self, entry: Entry, topic: Topic) -> Question | None:
        """An adjudicator may answer a question of another project's form."""
        if topic.kind not in ANSWER_KINDS:
            return None
        return self.form.by_item.get(topic.item) or entry.work.questions.get(topic.item)

    def note_saved(self, index: int, record: Record) -> None:
        entry = self._entries[index]
        if self.role.has_been_open_to(record):
            self._known_openly.add((entry.scan.path, entry.scan.frame))
        if entry.digest in ("", record.digest) and self._may_know(record):
            entry.digest, entry.origin = record.digest, record.origin
            entry.work = entry.work.after([record])
            if record.topic.scope != Scope.SCAN:
                self._share(index)
            self._update_grade(entry)
            self._note_answers([record])
            self.readers.add(record.reader)
            self._on_change(index)

    def fetch_news(self) -> News:
        """Call this in turn with the session's saves, or it could bring back a value that one of them has replaced."""
        records = self._project.history(self._last_id, NEWS_AT_ONCE)
        if records:
            self._last_id = records[-1].id
        indexed = [(self._index_of(record), record) for record in records]
        in_folder = [(index, record) for index, record in indexed if index is not None]
        return News(in_folder, self._look_up_replaced(), len(records) == NEWS_AT_ONCE, self._project.form())

    def _index_of(self, record: Record) -> int | None:
        place, root = record.place, self._folder.root
        if not place.is_relative_to(root):
            return None
        for entry in giving_way(self._entries[self._indexed :], QUICK_ITEMS):
            self._indices[entry.scan.path, entry.scan.frame] = self._indexed
            self._indexed += 1
        return self._indices.get((place.relative_to(root).as_posix(), record.frame))

    def _look_up_replaced(self) -> dict[int, ScanRecords]:
        replaced = [self._replaced.pop() for _ in range(len(self._replaced))]  # the owner's thread may be adding more
        if not replaced:
            return {}
        book = GradeBook(self._project, self._folder, self._cache, recover_drafts=False)
        found = book.look_up([self._entries[index].scan for index in replaced])
        return dict(zip(replaced, found, strict=True))

    def note_news(self, news: News) -> None:
        self.form_is_outdated = news.form != self.form
        for index, record in news.records:
            if reader_key(record.reader) == reader_key(self.role.reader):  # another window may have named them first
                record = replace(record, reader=self.role.reader)
            self.note_saved(index, record)
        for index, found in news.rewritten.items():
            entry = self._entries[index]
            if found.history and found.digest == entry.digest:
                entry.origin = found.origin
                self._set_work(index, self._work_from(entry.scan, found))
                self._on_change(index)

    def may_see(self, record: Record) -> bool:
        """Tell whether the record may show in the history."""
        if not self.role.blind:
            return True
        return self._is_own(record) and not record.shown and record.topic.kind not in UNBLINDING_KINDS

    def _is_own(self, record: Record) -> bool:
        """Until the person at the window has given their name, the last reader's work may be someone else's."""
        return self.role.confirmed and record.reader == self.role.reader

    def _may_know(self, record: Record) -> bool:
        if not self.role.blind:
            return True
        # A blinded adjudicator's list is made from the readers' grades, though it does not show them.
        if self.role.adjudicating and record.topic.kind in ANSWER_KINDS:
            return True
        return self._is_own(record) and record.topic.kind not in (Kind.ADJUDICATION, *UNBLINDING_KINDS)

    def _work_from(self, scan: Scan, found: ScanRecords) -> Work:
        if not found.history:
            return NO_WORK
        if any(map(self.role.has_been_open_to, found.history)):
            self._known_openly.add((scan.path, scan.frame))
        return NO_WORK.after(filter(self._may_know, found.history))

    def _set_work(self, index: int, work: Work) -> None:
        entry = self._entries[index]
        had_shared_records = has_shared_records(entry.work)
        entry.work = Work(work.latest, entry.work.shared) if entry.work.shared else work
        if had_shared_records or has_shared_records(work):
            self._share(index)
        self._update_grade(entry)

    def _share(self, index: int) -> None:
        """Give the records of a series or a visit that are filed under this scan to all the others."""
        self.visits.gather(index)
        self._take_shared(self.visits.members(index, Scope.VISIT))

    def _take_shared(self, members: list[int]) -> None:
        for member in members:
            entry = self._entries[member]
            entry.work = Work(entry.work.latest, self.visits.shared(member))
            self._on_change(member)

    def _update_grade(self, entry: Entry) -> None:
        if entry.grade:
            self.graded -= 1
        entry.grade = entry.work.value(self.role.reader, self.role.topic)
        if entry.grade:
            self.graded += 1
