"""A model is adapted to the reader's grades in one step."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PySide6.QtWidgets import QWidget

from octreview.domain.prediction import ModelId
from octreview.gui.common import dialogs
from octreview.gui.common.table_dialog import TableDialog
from octreview.gui.common.theme import button
from octreview.gui.common.workers import Workers
from octreview.gui.workspace import Workspace
from octreview.reports.adaptation import adapt_to, before_and_after
from octreview.reports.figures import Rows
from octreview.review.project.grade_book import GradeBook
from octreview.review.project.record import ADJUDICATED
from octreview.support.parallel import Progress
from octreview.support.storage import data_folder
from octreview.training.calibrate.adaptation import Adaptation
from octreview.training.data.split import PatientsUnknown

BY_SCAN = "Scans of one patient may then be on both sides of the test, which flatters the adapted model."


class Adapted(NamedTuple):
    """This is an adaptation, with the note and the table that compare it with the model before."""

    adaptation: Adaptation
    note: str
    rows: Rows


class Adapting:
    def __init__(self, window: QWidget, workers: Workers, use: Callable[[Path], object]) -> None:
        self._window = window
        self._workers = workers
        self._use = use

    def start(self, model: ModelId, space: Workspace, by_scan: bool = False) -> None:
        session = space.session
        predictor = session.jobs[model].predictor
        scans = [entry.scan for entry in session.entries]
        reference = ADJUDICATED if session.role.adjudicating else session.role.reader

        def work(progress: Progress) -> Adapted | PatientsUnknown:
            graded = GradeBook(session.project, session.folder, session.cache).as_labels(scans, reference)
            try:
                adaptation = adapt_to(predictor, session.folder, graded, session.cache, by_scan, progress)
            except PatientsUnknown as error:
                return error
            note, rows = before_and_after(adaptation)
            return Adapted(adaptation, note, rows)

        def show(result: Adapted | PatientsUnknown) -> None:
            if isinstance(result, PatientsUnknown):
                again = partial(self.start, model, space, by_scan=True)
                warning = f"{result.cause} {BY_SCAN}"
                dialogs.confirm(self._window, "Patients are unknown", warning, "&Adapt anyway", again)
                return
            switch = button("&Use the adapted model", partial(self._switch, result.adaptation))
            title = f"{result.adaptation.earlier.card.name}, adapted"
            dialogs.present(TableDialog(self._window, title, result.note, result.rows, switch))

        if space.is_listed():
            self._workers.long.run("Adapting", work, show, space)

    def _switch(self, adaptation: Adaptation) -> None:
        folder = data_folder() / "models" / f"adapted {datetime.now():%Y-%m-%d %H-%M-%S}"
        complain = partial(dialogs.tell, self._window, "The adapted model was not saved")
        self._workers.other.run(partial(adaptation.save, folder), lambda saved: self._use(saved.folder), complain)
