"""The rows of the scan list are the entries that a worklist keeps, in its order."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from heapq import merge
from itertools import chain, islice

from octreview.review.entry import Entry
from octreview.review.lists.worklists import EVERYTHING, Keeps, Worklist
from octreview.review.state.plumbing import Event

ENTRIES_A_STEP = 3000


class Rows:
    """An entry that starts to belong gains a row.

    One that stops keeps its row until the list is chosen again, so that grading never pulls the list from under the
    reader.
    """

    def __init__(self, entries: Sequence[Entry]) -> None:
        self.was_reset = Event()  # another list has taken the place of this one
        self.changed = Event()  # rows have come, gone or moved
        self.indices: list[int] = []  # into the entries, one for each row
        self.worklist = EVERYTHING
        self._entries = entries
        self._keeps = EVERYTHING.keeps
        self._ranks: dict[int, tuple] = {}  # of the rows, unless they are in the entries' own order
        self._changed_meanwhile: set[int] | None = None  # while another list is being made

    def row_of(self, index: int) -> int | None:
        if self.worklist.rank and index not in self._ranks:
            return None
        row = self._row_for(index)
        return row if self.indices[row : row + 1] == [index] else None

    def rebuild(self, worklist: Worklist, keeps: Keeps) -> Iterator[None]:
        """This yields after each step, so that a long list is made between events. The old rows stay meanwhile."""
        self._changed_meanwhile = set()
        ranks: dict[int, tuple] = {}
        runs = []
        for start in range(0, len(self._entries), ENTRIES_A_STEP):
            if start:
                yield
            part = self._entries[start : start + ENTRIES_A_STEP]
            run = [index for index, entry in enumerate(part, start) if keeps(entry) and not entry.is_gone]
            if worklist.rank:
                ranks |= {index: (*worklist.rank(self._entries[index]), index) for index in run}
                run.sort(key=ranks.__getitem__)
            runs.append(run)

        in_order = merge(*runs, key=ranks.__getitem__) if worklist.rank else chain(*runs)
        indices: list[int] = []
        while True:
            step = list(islice(in_order, ENTRIES_A_STEP))
            indices += step
            if len(step) < ENTRIES_A_STEP:
                break
            yield

        self.worklist, self._keeps = worklist, keeps
        self.indices, self._ranks = indices, ranks
        self.was_reset.emit()
        self.changed.emit()
        changed = self._changed_meanwhile or set()
        self._changed_meanwhile = None
        self.admit(changed, None)

    def admit(self, changed: set[int], cursor: int | None) -> None:
        """Give a row to each changed entry that now belongs. `cursor` is the entry that the reader has come to."""
        if self._changed_meanwhile is not None:
            self._changed_meanwhile |= changed
        if changed and not self.worklist.rank and (not self.indices or min(changed) > self.indices[-1]):
            self._append(changed)
            return
        count_before = len(self.indices)
        if self.worklist.by_priority:
            self._remove_misplaced(changed, cursor)
        new = sorted(index for index in changed if self.row_of(index) is None and self._belongs(index))
        if self.worklist.rank:
            self._ranks.update({index: self._rank_on_arrival(index, cursor) for index in new})
            new.sort(key=self._ranks.__getitem__)
        by_row = defaultdict(list)
        for index in new:
            by_row[self._row_for(index)].append(index)
        for row, indices in reversed(by_row.items()):
            self.indices[row:row] = indices
        if new or len(self.indices) != count_before:
            self.changed.emit()

    def _append(self, found: set[int]) -> None:
        """While a folder is being listed, all new rows come last, and none need be searched for."""
        new = list(filter(self._belongs, sorted(found)))
        if new:
            self.indices += new
            self.changed.emit()

    def _belongs(self, index: int) -> bool:
        entry = self._entries[index]
        return self._keeps(entry) and not entry.is_gone

    def _row_for(self, index: int) -> int:
        """Return the row that the entry has, or would get."""
        if self.worklist.rank:
            return bisect_left(self.indices, self._ranks[index], key=self._ranks.__getitem__)
        return bisect_left(self.indices, index)

    def _rank_on_arrival(self, index: int, cursor: int | None) -> tuple:
        assert self.worklist.rank
        entry = self._entries[index]
        rank = (*self.worklist.rank(entry), index)
        if self.worklist.by_priority and cursor is not None and not entry.grade:
            right_after_cursor = (*self._ranks[cursor], *rank)
            return max(rank, right_after_cursor)
        return rank

    def _remove_misplaced(self, changed: set[int], cursor: int | None) -> None:
        """A slower model can change a verdict. A row that is still to come then leaves, to be admitted in its place."""
        assert self.worklist.rank
        for index in changed & self._ranks.keys():
            if cursor is not None and self._ranks[index] <= self._ranks[cursor]:
                continue
            entry = self._entries[index]
            rank = (*self.worklist.rank(entry), index)
            if self._ranks[index][-len(rank) :] != rank or not self.worklist.keeps(entry):
                del self.indices[self._row_for(index)]
                del self._ranks[index]
