"""This asks who is reading, and changes the reader, blinding and adjudicating."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from octreview.gui.common import dialogs
from octreview.gui.common.preferences import Preferences
from octreview.gui.options import Options
from octreview.review.project.readers import known_spelling, reader_key
from octreview.review.state.review_state import ReviewState

WHO_IS_READING = "Who is reading? Grades, marks and notes are saved under this name."
NOBODY_NAMED = "Not saved, since nobody is named as the reader."
OTHER_ORDER = "That was not saved, since your own reading starts only now."
NOT_REMEMBERED = "The settings cannot be saved, so the next start may not know who is blinded. Is the disk full?"
UNBLINDING = (
    "Labels, predictions and other readers' grades will show. A grade that you change afterwards is not recorded as "
    "blind."
)


class CurrentReader(QObject):
    """It holds the window's role, which outlasts any one folder."""

    changed = Signal()  # the folder must be opened again for the new role
    confirmed = Signal()  # the reader has a name, and the folder stays open
    said = Signal(str)  # a line that must outlast the open folder

    def __init__(
        self, window: QWidget, options: Options, preferences: Preferences, once_saved: Callable[[Callable], object]
    ) -> None:
        super().__init__(window)
        self._window = window
        self._preferences = preferences
        self._roles = preferences.roles
        self._once_saved = once_saved
        self.role = self._roles.at_start(options.reader, preferences.last_reader(), options.blind)
        self._is_blind_for_another = self.role.blind and not (options.blind or self._roles.is_blinded(self.role.reader))
        self.state: ReviewState | None = None  # of the open folder

    def known_names(self) -> list[str]:
        """Return the project's readers and this computer's, each once."""
        in_project = self.state.session.work.readers if self.state else set()
        spellings = {reader_key(name): name for name in (self.role.reader, *self._roles.recent_readers, *in_project)}
        return [spellings[key] for key in sorted(spellings) if key]

    def spell_as_in(self, project_readers: list[str]) -> None:
        self.role = replace(self.role, reader=known_spelling(self.role.reader, project_readers))

    def ask(self, blind: bool = False) -> None:
        """Ask who is reading. With `blind`, blinded reading starts for whoever answers."""
        dialogs.ask_text(
            self._window,
            "Reader",
            WHO_IS_READING,
            self.role.reader,
            on_answer=partial(self.hand_over, blind=blind),
            offered=self.known_names(),
            on_cancel=partial(self._drop_waiting, NOBODY_NAMED),
        )

    def hand_over(self, typed: str, blind: bool = False) -> None:
        """Go on as the reader with this name."""
        name = known_spelling(typed, self.known_names())
        if not name:
            self._drop_waiting(NOBODY_NAMED)
            return
        stays_blind = self.role.blind and not self._is_blind_for_another
        blind = blind or stays_blind or self._roles.is_blinded(name)
        if self.role.confirmed and (name, blind) == (self.role.reader, self.role.blind):
            return
        # What is on screen stays right for another reader only in the open, and only before any work has been done.
        if blind or self.role.blind or self.role.confirmed:
            was_waiting = self._drop_waiting(OTHER_ORDER)
            self.change(reader=name, blind=blind, adjudicating=False, confirmed=True)
            if was_waiting:
                self.said.emit(OTHER_ORDER)  # after the change, which clears what was said before it
            return
        self.role = self._roles.take(name, blind, self.role.adjudicating)
        if self.state:
            self.state.confirm_reader(name)
        self.confirmed.emit()

    def toggle_blinding(self) -> None:
        if self.role.blind:
            unblind = partial(self.change, blind=False)
            dialogs.confirm(self._window, "End blinded reading", UNBLINDING, "&Show all", unblind)
        elif self.role.confirmed:
            self.change(blind=True)
        else:
            self.ask(blind=True)

    def toggle_adjudicating(self) -> None:
        self.change(adjudicating=not self.role.adjudicating)

    def change(self, **changes: Any) -> None:
        """Change these fields of the role, once all work under the present one is saved."""

        def apply() -> None:
            wanted = replace(self.role, **changes)
            self.role = self._roles.take(wanted.reader, wanted.blind, wanted.adjudicating, wanted.confirmed)
            self._is_blind_for_another = False
            self.changed.emit()
            if not self._preferences.save():
                self.said.emit(NOT_REMEMBERED)

        self._once_saved(apply)

    def _drop_waiting(self, message: str) -> bool:
        """Drop the commands that were waiting for a name, and return whether there were any."""
        if self.state is None or self.role.confirmed:
            return False
        return self.state.grader.drop_waiting(message)
