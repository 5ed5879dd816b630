"""The scan list knows where the reader is among its rows, and which scans they have selected."""

from collections.abc import Callable, Collection, Iterator
from functools import partial

from octreview.domain.patient import group_key
from octreview.review.groups import ListedVisit
from octreview.review.lists.filters import PATIENT_PREFIX
from octreview.review.lists.visits import ReadingState, reading_state
from octreview.review.lists.worklists import BY_PATIENT, EVERYTHING, RANDOM_SAMPLE, Keeps, Worklist
from octreview.review.open_folder.last_position import LastPosition
from octreview.review.open_folder.session import Session
from octreview.review.state.choice import ScanChoice
from octreview.review.state.plumbing import Event
from octreview.review.state.rows import Rows
from octreview.review.state.tree import steps
from octreview.review.state.tree.patient_tree import PatientTree
from octreview.support.parallel import batches

TREE_SCANS_A_STEP = 1000


class ScanList:
    """Scans are named by their index among the session's entries.

    `cursor` is the scan of the row that the reader has come to. `current` is the scan that they are looking at, which
    differs when they have stepped to a slice that the list does not hold.

    `rows` holds the list's scans one by one. For a worklist of patients, `tree` arranges the same scans, and the keys
    go by that unless the thumbnails are shown. Until the reader has begun, the cursor stays on the tree's first eye.
    """

    def __init__(self, session: Session, choice: ScanChoice, position: LastPosition) -> None:
        self.leaving = Event()  # the current scan is about to change
        self.current_changed = Event()
        self.moved = Event()  # the cursor, or the rows around it
        self.rows_changed = Event()  # of the tree, or of the flat list where there is none
        self.selection_changed = Event()
        self.steps_pending = Event()  # `take_step` is to be called until the list has settled
        self.rows = Rows(session.entries)
        self.tree: PatientTree | None = None
        self.cursor: int | None = None
        self.current: int | None = None
        self.selected: set[int] = set()
        self.last_scan: int | None = None  # where the reader stopped last time, once that has been found
        self.has_begun = False
        self.in_grid = False
        self._session, self._choice = session, choice
        self._last_scan_key = position.scan  # until that scan is back on screen, or given up
        self._passes_over_signed = not position.was_on_screen
        self._has_returned = False
        self._is_listed = False
        self._selection_start: int | None = None
        self._steps: Iterator[None] | None = None
        self._once_settled: Callable[[], object] = self.moved.emit
        self.rows.was_reset.connect(self._on_other_rows)
        self.rows.changed.connect(self._on_rows_changed)
        choice.changed.connect(self._on_choice)
        self._rebuild(self.moved.emit)

    @property
    def returning(self) -> bool:
        """Tell whether it is still looking for the scan where the reader stopped."""
        return self._last_scan_key is not None

    @property
    def settled(self) -> bool:
        return self._steps is None

    @property
    def row(self) -> int | None:
        """This is the cursor's place in `rows`."""
        return None if self.cursor is None else self.rows.row_of(self.cursor)

    @property
    def tree_row(self) -> int | None:
        return None if self.tree is None or self.cursor is None else self.tree.row_of(self.cursor)

    @property
    def visit(self) -> ListedVisit | None:
        """This is the visit of the current scan."""
        return None if self.current is None else self._session.groups.visit_around(self.current)

    @property
    def reads_slices(self) -> bool:
        """Tell whether the reader's row is one scan, and not a whole volume or visit."""
        place = self._place_in_tree()
        if place is None:
            return True
        tree, row = place
        return len(tree.rows[row].indices) == 1

    def position(self) -> LastPosition:
        scan = self._last_scan_key if self.current is None else self._session.entries[self.current].sample_key
        if self._follows_top and not self.returning:  # the reader did not choose this eye, so it is not returned to
            scan = None
        sample = (self._choice.sample_size, self._choice.seed)
        worklist = self.rows.worklist.term if self._choice.is_chosen else ()
        return LastPosition(scan=scan, worklist=worklist, sample=sample)

    def neighbour(self, step: int) -> int | None:
        """Return the scan so many rows from the cursor."""
        if place := self._place_in_tree():
            return steps.rows_away(*place, step)
        row = self.row
        if row is None or not 0 <= row + step < len(self.rows.indices):
            return None
        return self.rows.indices[row + step]

    def upcoming(self) -> list[int]:
        """Return the scans of the reader's visit and of the next few unread eyes, which they will soon want whole."""
        place = self._place_in_tree()
        return [index for visit in steps.upcoming(*place) for index in visit.indices] if place else []

    def begin(self) -> None:
        """The reader has touched the window, so from now on nothing moves under them, once there is anything."""
        if self.current is None:
            return
        self.has_begun = True
        if self.tree and self.cursor is not None:
            self.tree.note_opened(self.cursor)

    def go_to(self, index: int) -> None:
        """A scan that the list lacks is shown all the same, and the cursor stays."""
        self.has_begun = True
        self._go_to(index)

    def go_to_row(self, row: int) -> None:
        if 0 <= row < len(self.rows.indices):
            self.go_to(self.rows.indices[row])

    def step(self, step: int) -> bool:
        """Go to the next or the previous scan. Return False at either end of the list."""
        place = self._place_in_tree()
        if place and self.cursor is not None:
            return self._go_if_any(steps.next_scan(*place, self.cursor, step))
        return self._go_if_any(self.neighbour(step))

    def step_rows(self, count: int) -> None:
        """Go so many rows down or up, or as far as there are any."""
        if self.tree and steps.has_one_row(self.tree):
            self.step_slices(count)  # or the keys would do nothing in an opened volume
        elif place := self._place_in_tree():
            self._go_if_any(steps.rows_away(*place, count))
        elif self.row is None:
            self._go_if_any(self._first_scan())
        else:
            self.go_to_row(min(len(self.rows.indices) - 1, max(0, self.row + count)))

    def move_on(self, finished: Collection[int]) -> bool:
        """Go to what is read after these scans, which have been graded or signed. Return False at the list's end."""
        if place := self._place_in_tree():
            return self._go_if_any(steps.after_finishing(*place))
        next_row = max(self.rows.row_of(index) or 0 for index in finished) + 1
        self.go_to_row(next_row)
        return next_row < len(self.rows.indices)

    def next_unread(self) -> bool:
        """Go to the next eye that has not been read. Return False if there is none."""
        if place := self._place_in_tree():
            return self._go_if_any(steps.next_unread(*place))
        if self.row is None or self.cursor is None:
            return False
        groups = self._session.groups
        passed = set(groups.visit_members(self.cursor))
        for index in self.rows.indices[self.row :]:
            if index not in passed:
                members = groups.visit_members(index)
                if reading_state(self._session, members) < ReadingState.GRADED:
                    return self._go_if_any(index)
                passed.update(members)
        return False

    def step_group(self, direction: int) -> None:
        """Go to the nearest row of another eye, volume or patient."""
        if place := self._place_in_tree():
            self._go_if_any(steps.next_eye(*place, direction))
            return
        if self.current is None or self.row is None:
            return
        entries, indices = self._session.entries, self.rows.indices
        own_group = group_key(entries[self.current].scan)
        end = len(indices) if direction > 0 else -1
        for row in range(self.row + direction, end, direction):
            if own_group is None or group_key(entries[indices[row]].scan) != own_group:
                self.go_to_row(row)
                return

    def step_slices(self, steps: int) -> None:
        """Move within the volume, whatever the worklist holds, and never on into another patient."""
        if self.current is None:
            return
        members = self._session.groups.around(self._session.entries[self.current])
        if members:
            number = members.index(self.current) + steps
            self.go_to(members[min(len(members) - 1, max(0, number))])

    def toggle_fold(self, row: int | None = None) -> None:
        """Show the slices of a row of the tree, by default the reader's, or fold them away."""
        row = self.tree_row if row is None else row
        if self.tree and row is not None:
            self.begin()
            self.tree.toggle(self.tree.rows[row])

    def toggle_patient_filter(self) -> None:
        if self.current is None:
            return
        patient = self._session.entries[self.current].scan.patient
        if patient and self._choice.filters.search:
            self._choice.set_filters(search="")
        elif patient:
            self._choice.set_filters(search=f"{PATIENT_PREFIX} {patient}")

    def select(self, indices: set[int]) -> None:
        self.selected = indices
        self.selection_changed.emit()

    def toggle_selected(self, indices: Collection[int]) -> None:
        self.select(self.selected - {*indices} if self.selected.issuperset(indices) else self.selected | {*indices})

    def extend_selection(self, row: int) -> None:
        """Select the rows from where the selection began to this one, and go there."""
        if self._selection_start is None:
            self._selection_start = self.current
        first, last = sorted((row, self.rows.row_of(self._selection_start or 0) or 0))
        self.select(set(self.rows.indices[first : last + 1]))
        self.go_to_row(row)

    def deselect(self) -> bool:
        """Return whether anything was selected."""
        had_selection = bool(self.selected)
        self._selection_start = None
        self.select(set())
        return had_selection

    def take_step(self) -> None:
        if self._steps is None:
            return
        try:
            next(self._steps)
        except StopIteration:
            self._steps = None
            self._once_settled()

    def update_entries(self, changed: set[int]) -> None:
        if self.returning and self.last_scan is None:
            keys = {self._session.entries[index].sample_key: index for index in changed}
            self.last_scan = keys.get(self._last_scan_key or 0)
        if not (self.has_begun and self._is_listed) and self._choice.suit_folder():
            self._rebuild(partial(self.update_entries, set()))
        self.rows.admit(changed, self.cursor)
        if self.tree:
            self._update_tree(self.tree, changed)
        if self.current is not None and self.current in changed and self.current != self.cursor:
            self._go_to(self.current)  # a slice beside the list's scan may have joined the list
        if self.returning:
            self._return_to_last_scan()
        if self.returning or not self.settled:
            return
        if self.current is None or self._follows_top:
            self._go_to_first_scan()
        elif self.cursor is None and self.rows.row_of(self.current) is not None:
            self._go_to(self.current)

    def on_listed(self) -> None:
        """A random sample can be drawn only from the whole folder."""
        if self._choice.worklist is RANDOM_SAMPLE:
            self._rebuild(partial(self.update_entries, set()))
        else:
            self.update_entries(set())
        self._is_listed = True
        self.moved.emit()

    @property
    def _follows_top(self) -> bool:
        return self.tree is not None and not self.has_begun and not self._has_returned

    def _place_in_tree(self) -> tuple[PatientTree, int] | None:
        """Return the tree and the reader's row in it, if the keys go by that."""
        row = None if self.in_grid else self.tree_row
        return None if self.tree is None or row is None else (self.tree, row)

    def _first_scan(self) -> int | None:
        if self.tree and self.tree.rows:
            return self.tree.rows[0].visit.lead
        return self.rows.indices[0] if self.rows.indices else None

    def _go_to_first_scan(self) -> None:
        first = self._first_scan()
        if first is not None and (first != self.cursor or first != self.current):
            self._go_to(first)

    def _go_if_any(self, index: int | None) -> bool:
        if index is not None:
            self.go_to(index)
        return index is not None

    def _go_to(self, index: int) -> None:
        if self.rows.row_of(index) is not None:
            self.cursor = index
            if self.tree:
                self.tree.reveal(index)
            if self.has_begun:
                self.begin()
        self._set_current(index)

    def _update_tree(self, tree: PatientTree, changed: set[int]) -> None:
        """A scan that has left the folder loses its row, unless the reader is at its visit."""
        entries = self._session.entries
        at_hand = None if self.cursor is None else tree.visit_of(self.cursor)
        gone = {index for index in changed if entries[index].is_gone and tree.visit_of(index) is not at_hand}
        kept = [index for index in sorted(changed - gone) if self.rows.row_of(index) is not None]
        tree.update(kept, gone)
        if self.cursor is not None:
            tree.reveal(self.cursor)

    def _rebuild(self, once_settled: Callable[[], object]) -> None:
        """A short list is made at once. A later choice replaces one that is still being applied."""
        self._steps = self._build(*self._choice.resolve())
        self._once_settled = once_settled
        self.take_step()
        if not self.settled:
            self.steps_pending.emit()

    def _build(self, worklist: Worklist, keeps: Keeps) -> Iterator[None]:
        yield from self.rows.rebuild(worklist, keeps)
        if tree := self.tree:
            for number, batch in enumerate(batches(self.rows.indices, TREE_SCANS_A_STEP)):
                if number:
                    yield
                tree.update(batch)

    def _on_other_rows(self) -> None:
        self.cursor = None
        self.tree = PatientTree(self._session) if self.rows.worklist.is_tree else None
        if self.tree:
            self.tree.changed.connect(self.rows_changed.emit)
        self.rows_changed.emit()

    def _on_rows_changed(self) -> None:
        if self.tree is None:
            self.rows_changed.emit()

    def _on_choice(self) -> None:
        self._last_scan_key = None
        self.has_begun = True
        self.deselect()
        self._rebuild(partial(self._go_to_start, self.rows.worklist))

    def _go_to_start(self, worklist_before: Worklist) -> None:
        """Another worklist is read from its top. Under a filter, or in a list of all scans, the reader stays put."""
        worklist = self.rows.worklist
        stays_put = worklist.term == worklist_before.term or worklist in (EVERYTHING, BY_PATIENT)
        if not self.rows.indices:
            self._set_current(None)
        elif stays_put and self.current is not None and self.rows.row_of(self.current) is not None:
            self._go_to(self.current)
        else:
            self._go_to_first_scan()

    def _return_to_last_scan(self) -> None:
        """Nothing is current meanwhile, or the screen could change under a reader who had begun.

        A visit that is signed is finished, so a reader who comes back to the folder then starts from the top.
        """
        session = self._session
        if not self.settled:
            return
        is_signed = self.last_scan is not None and session.work.is_signed(self.last_scan)
        if is_signed and self.tree and self._passes_over_signed:
            self._last_scan_key = None
        elif self.last_scan is not None and self.rows.row_of(self.last_scan) is not None:
            self._has_returned = True
            self._go_to(self.last_scan)
        elif not session.finding and not self._may_yet_join_list(self.last_scan):
            self._last_scan_key = None

    def _may_yet_join_list(self, index: int | None) -> bool:
        """It may if a model has still to classify it."""
        answered = self._session.answered
        jobs = self._session.jobs.items()
        return index is not None and any(not job.paused and index not in answered[model] for model, job in jobs)

    def _set_current(self, index: int | None) -> None:
        changed = index != self.current or index is None
        if changed:
            self.leaving.emit()
        self.current = index
        self._last_scan_key = None
        self.moved.emit()
        if changed:
            self.current_changed.emit()
