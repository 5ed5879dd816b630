"""Crops, corrections and grading classes are saved in the project, and the folder is then opened again with them."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from octreview.domain.scan import Scan
from octreview.domain.vocabulary import Vocabulary
from octreview.gui.common import dialogs
from octreview.gui.common.workers import Workers
from octreview.gui.viewer.crop_dialog import CropDialog
from octreview.gui.workspace import Workspace
from octreview.review.open_folder.session import Session
from octreview.review.project.corrections import save_corrections
from octreview.scans.corrections import Corrections

ASK_CLASSES = "The classes that readers of this project grade with, in the order of their keys:"


class ProjectEdits:
    def __init__(self, window: QWidget, workers: Workers, reopen: Callable[[], object]) -> None:
        self._window = window
        self._workers = workers
        self._reopen = reopen

    def ask_vocabulary(self, space: Workspace) -> None:
        project = space.session.project

        def on_answer(text: str) -> None:
            self._save_and_reopen(
                lambda: project.set_vocabulary(Vocabulary.parse(text)), "The classes were not changed"
            )

        current = ", ".join(space.state.vocabulary.classes)
        dialogs.ask_text(self._window, "Grading classes", ASK_CLASSES, current, on_answer)

    def ask_crop(self, space: Workspace) -> None:
        session, shown = space.session, space.state.on_screen.scan
        if shown is None:
            return
        _, reading = shown
        framing = session.cards[session.first_model].network.framing
        dialog = CropDialog(self._window, reading, session.folder.corrections, framing, self._workers.pictures)
        dialog.corrected.connect(lambda corrections: self.correct(session, corrections, reading.scan))
        dialogs.present(dialog)

    def correct(self, session: Session, corrections: Corrections, cropped: Scan | None = None) -> None:
        entries = session.entries.copy()

        def save() -> None:
            save_corrections(session.folder, session.project, corrections, [entry.scan for entry in entries], cropped)

        self._save_and_reopen(save, "The correction was not saved")

    def _save_and_reopen(self, save: Callable[[], None], title_on_failure: str) -> None:
        on_failure = partial(dialogs.tell, self._window, title_on_failure)
        self._workers.saving.run(save, lambda _: self._reopen(), on_failure)
