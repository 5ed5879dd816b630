"""The listing finds a folder's scans in background threads: first all that are there, and then any that arrive."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from octreview.cache import Cache
from octreview.domain.scan import GONE, Scan
from octreview.errors import UserError
from octreview.review.entry import Entry
from octreview.review.open_folder.arrivals import Arrivals, Differences
from octreview.review.project.contents import learn_pixels
from octreview.review.project.corrections import follow_folder
from octreview.review.project.file import Project
from octreview.review.project.grade_book import GradeBook
from octreview.review.readers.blinding import causes_hidden, hidden, shuffled
from octreview.review.readers.readers_work import ReadersWork
from octreview.scans.corrections import ListingNotes
from octreview.scans.folder import Reading, ScanFolder
from octreview.support.crash_log import as_user_error
from octreview.support.parallel import QUICK_ITEMS, batches, giving_way

FOUND_AT_ONCE = 500
FOUND_EVERY_S = 0.05
DECODED_AT_ONCE = 50
LOOK_EVERY_S = 2.0
REST_PER_LOOK = 30  # a huge folder is looked at less often, so that watching it takes little of the processor


class Found(NamedTuple):
    """The listing calls these from its threads."""

    book: Callable[[GradeBook], object]
    entries: Callable[[Sequence[tuple[int, Entry]]], object]  # each with its index, which may be a listed scan's
    files: Callable[[Sequence[tuple[int, Reading]]], object]  # listed scans whose files have been written to
    end: Callable[[UserError | None], object]  # of the first walk, with what cut it short
    more: Callable[[], object]  # the entries since then are all there are for now


class Listing:
    """It numbers the scans in the order in which it reports them."""

    def __init__(self, folder: ScanFolder, project: Project, work: ReadersWork, cache: Cache, found: Found) -> None:
        self.notes = ListingNotes(tolerant=True, quick=True)  # whole once the first walk has ended
        self._folder, self._project, self._work, self._cache = folder, project, work, cache
        self._found = found
        self._scans: list[Scan] = []  # as they are before any blinding
        self._closed = threading.Event()
        self._began_at_ns = time.time_ns()
        self._is_whole = False
        self.threads = [
            threading.Thread(target=self._find, name="octreview-find"),
            threading.Thread(target=self._watch, name="octreview-watch", daemon=True),
        ]

    def start(self) -> None:
        for thread in self.threads:
            thread.start()

    def close(self) -> None:
        self._closed.set()

    def _find(self) -> None:
        try:
            book = GradeBook(self._project, self._folder, self._cache)
            self._found.book(book)
            with causes_hidden(self._work.role.blind):
                entries = self._list_folder(book)
        except Exception as error:
            self._found.end(as_user_error(error))
            return
        if not self._closed.is_set():
            self._found.end(None)
            self._is_whole = True
            with suppress(UserError):  # a project that cannot be written is reported by the first grade
                self._tie_project_to_contents(entries + self._add_overlooked(book))

    def _list_folder(self, book: GradeBook) -> list[Entry]:
        """Report the entries in parts as they are found. A blinded list is shuffled, and so must be whole first."""
        entries: list[Entry] = []
        scans: list[Scan] = []
        is_blind = self._work.role.blind
        due = 0.0
        for scan in giving_way(self._folder.walk(self.notes), QUICK_ITEMS):
            if self._closed.is_set():
                return entries
            scans.append(scan)
            if not is_blind and time.monotonic() >= due:
                entries += self._report(scans, book)
                scans = []
                due = time.monotonic() + FOUND_EVERY_S
        return entries + self._report(scans, book)

    def _add_overlooked(self, book: GradeBook) -> list[Entry]:
        """A large folder is listed without opening its pictures, so the further B-scans of its printouts come last."""
        if not self.notes.has_unopened_pictures:
            return []
        entries = self._report(self._folder.overlooked(self._scans, lambda: not self._closed.is_set()), book)
        self._found.more()
        return entries

    def _report(
        self, scans: list[Scan], book: GradeBook, listed: dict[tuple[str, int], int] | None = None
    ) -> list[Entry]:
        """A scan that is among those `listed`, by its path and frame, keeps its index."""
        role = self._work.role
        entries = self._work.entries_for(scans, book)
        if role.blind:
            entries = shuffled(entries, role.reader, book.form)
        numbered = self._numbered(entries, listed)
        if role.blind:
            numbered = [
                (index, hidden(entry, index + 1, role.reader, book.form)) for index, entry in giving_way(numbered)
            ]
        for batch in batches(numbered, FOUND_AT_ONCE):
            self._found.entries(batch)
        return [entry for _, entry in numbered]

    def _numbered(self, entries: list[Entry], listed: dict[tuple[str, int], int] | None) -> list[tuple[int, Entry]]:
        if not listed:
            numbered = list(enumerate(entries, len(self._scans)))
            self._scans += [entry.scan for entry in entries]
            return numbered
        numbered = []
        for entry in entries:
            index = listed.get((entry.scan.path, entry.scan.frame), len(self._scans))
            self._scans[index : index + 1] = [entry.scan]
            numbered.append((index, entry))
        return numbered

    def _tie_project_to_contents(self, entries: list[Entry]) -> None:
        """Earlier releases, and a window that was killed, leave work that knows its files but not their pixels."""
        follow_folder(self._project, self._folder, [entry.scan for entry in entries])
        untied = [entry for entry in entries if entry.work.latest and not entry.work.pixels]
        for batch in batches(untied, DECODED_AT_ONCE):
            if self._closed.is_set():
                return
            files = [(self._folder.root / entry.scan.path, entry.digest, entry.scan.frame) for entry in batch]
            learn_pixels(self._project, self._cache, files)

    def _watch(self) -> None:
        self.threads[0].join()
        if not self._is_whole or self._folder.path != self._folder.root or self._closed.wait(LOOK_EVERY_S):
            return
        arrivals = Arrivals(self._folder, self._cache, self._scans, self.notes, self._began_at_ns)
        while True:
            start = time.thread_time()
            changes = arrivals.watch.look()
            rest = max(LOOK_EVERY_S, REST_PER_LOOK * (time.thread_time() - start))
            try:
                if changes:
                    self._report_differences(arrivals.differences(changes, self._closed.is_set))
            except Exception as error:  # such as a project that is locked for now
                as_user_error(error)
                arrivals.try_again(changes)
            if self._closed.wait(rest):
                return

    def _report_differences(self, differences: Differences) -> None:
        if self._closed.is_set():
            return
        if differences.scans or differences.gone:
            book = GradeBook(self._project, self._folder, self._cache, recover_drafts=False)
            gone = [replace(scan, problem=GONE) for scan in differences.gone]
            self._report([*gone, *differences.scans], book, differences.indices)
        for batch in batches(differences.rewritten, FOUND_AT_ONCE):
            self._found.files(batch)
        self._found.more()
