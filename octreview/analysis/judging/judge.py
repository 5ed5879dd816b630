"""The judge takes a reader through one model's errors, with one key for each."""

from collections.abc import Sequence
from functools import partial

from octreview.analysis.cohort import Question
from octreview.analysis.judging.judgement import Judgement, topic_of, why_not_judged
from octreview.review.entry import Entry
from octreview.review.state.plumbing import Event
from octreview.review.state.recorder import Edit
from octreview.review.state.review_state import ReviewState

NOT_AN_ERROR = "This scan is not one of these errors."


class Judge:
    """It moves the folder's current scan, so the Review tab shows the same one, with all its tools."""

    def __init__(self, state: ReviewState) -> None:
        self.changed = Event()
        self.question: Question | None = None
        self.indices: Sequence[int] = ()  # of the errors' entries, in the order in which they are shown
        self._state = state
        self._positions: dict[int, int] = {}
        self._last_error: int | None = None  # from which the reader may have stepped to a slice beside it
        state.scans.current_changed.connect(self._note_current)

    @property
    def position(self) -> int | None:
        """This is the place among the errors of the scan on screen."""
        index = self._state.on_screen.index
        return None if index is None else self._positions.get(index)

    def own_judgement(self, entry: Entry) -> str:
        if self.question is None:
            return ""
        return entry.work.value(self._state.session.role.reader, topic_of(self.question, entry))

    def take(self, question: Question, indices: Sequence[int]) -> None:
        """The errors change as the model goes on, but the scan on screen stays."""
        self.question, self.indices = question, indices
        self._positions = {index: position for position, index in enumerate(indices)}
        self._note_current()
        self.changed.emit()

    def begin(self) -> None:
        """Go to the first error that the reader has not judged, or else to the first."""
        if self.indices and not self._go_to_unjudged(0):
            self._state.scans.go_to(self.indices[0])

    def resume(self) -> None:
        """Stay if the reader is at an error, as they are when they come back from looking at it in the Review tab."""
        if self._state.scans.current not in self._positions:
            self.begin()

    def step(self, step: int) -> None:
        if self._last_error not in self._positions:
            self.begin()
            return
        position = self._positions[self._last_error]
        if self._state.scans.current == self._last_error:
            position += step
        if 0 <= position < len(self.indices):
            self._state.scans.go_to(self.indices[position])

    def judge(self, judgement: Judgement | None) -> None:
        """Judge the error on screen and go to the next that is not judged. None clears, and stays."""
        self._state.grader.in_turn(partial(self._judge, judgement))

    def _judge(self, judgement: Judgement | None) -> None:
        grader, shown = self._state.grader, self._state.on_screen.scan
        if self.question is None or shown is None or self.position is None:
            grader.drop_keys(NOT_AN_ERROR)
            return
        index, reading = shown
        entry = self._state.session.entries[index]
        if judgement and (reason := why_not_judged(judgement, self.question, entry)):
            grader.drop_keys(reason)
            return
        edit = Edit(index, topic_of(self.question, entry), judgement.value if judgement else "", reading)
        grader.save_now([edit], partial(self._move_on, index, judgement))

    def _move_on(self, index: int, judgement: Judgement | None) -> None:
        grader = self._state.grader
        if judgement is None:
            grader.said.emit("Judgement cleared.")
        elif self._state.scans.current != index:  # the reader went elsewhere while it was being saved
            grader.said.emit(f"Saved: {judgement.words.lower()}.")
        elif self._go_to_unjudged(self._positions.get(index, 0)):
            grader.said.emit(f"Saved for the previous error: {judgement.words.lower()}.")
        else:
            grader.drop_keys(f"Saved: {judgement.words.lower()}. You have judged all of these errors.")
        self.changed.emit()

    def _go_to_unjudged(self, start: int) -> bool:
        for index in (*self.indices[start:], *self.indices[:start]):
            if not self.own_judgement(self._state.session.entries[index]):
                self._state.scans.go_to(index)
                return True
        return False

    def _note_current(self) -> None:
        if self._state.scans.current in self._positions:
            self._last_error = self._state.scans.current
