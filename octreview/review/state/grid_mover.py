"""The ETDRS grid follows the reader's hand at once, and otherwise the centre that the project holds."""

from octreview.domain.geometry import Point
from octreview.review.measuring.grid_centres import centre_topic, centre_value, moved_centre
from octreview.review.open_folder.session import Session
from octreview.review.state.grader import Grader
from octreview.review.state.on_screen import OnScreen
from octreview.review.state.recorder import Edit
from octreview.review.state.series.shown_series import ShownSeries


class GridMover:
    def __init__(self, session: Session, series: ShownSeries, on_screen: OnScreen, grader: Grader) -> None:
        self._session = session
        self._numbers = series.numbers
        self._on_screen = on_screen
        self._grader = grader
        self._is_held = False
        self._unsaved = 0
        self._numbers.measured.connect(self._on_measured)

    def drag(self, centre: Point) -> None:
        self._is_held = True
        self._numbers.move_grid(centre)

    def drop(self) -> None:
        if self._is_held:
            self._is_held = False
            self._save()

    def nudge(self, right_mm: float, down_mm: float) -> None:
        self._numbers.nudge_grid(right_mm, down_mm)
        if self._numbers.is_moved:
            self._save()

    def reset(self) -> None:
        if self._numbers.is_moved:
            self._numbers.reset_grid()
            self._save()

    def tick(self, changed: set[int]) -> None:
        """An undo, a merge or another window may have moved the centre."""
        if self._on_screen.index in changed:
            self.show_saved_centre()

    def show_saved_centre(self) -> None:
        numbers, index = self._numbers, self._on_screen.index
        if self._is_held or self._unsaved or index is None or numbers.measurement is None:
            return
        centre = moved_centre(self._session.entries[index].work, self._session.role.reader, numbers.measurement)
        if centre is None:
            numbers.reset_grid()
        elif not numbers.is_moved or (numbers.grid and numbers.grid.centre != centre):
            numbers.move_grid(centre)

    def _on_measured(self) -> None:
        self._is_held = False
        self.show_saved_centre()

    def _save(self) -> None:
        numbers, shown = self._numbers, self._on_screen.scan
        if shown is None or numbers.measurement is None or numbers.grid is None:
            return
        index, reading = shown
        value = centre_value(numbers.grid.centre) if numbers.is_moved else ""
        self._unsaved += 1
        edit = Edit(index, centre_topic(numbers.measurement), value, reading)
        message = "Saved the grid's centre." if value else "The grid is back at its default centre."
        self._grader.store([edit], message, self._on_answer, self._on_answer)

    def _on_answer(self) -> None:
        """If the save was refused, as on a signed visit, this puts the grid back."""
        self._unsaved -= 1
        self.show_saved_centre()
