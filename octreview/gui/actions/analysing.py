"""The Analysis tab asks for more models, for labels to be mapped, and for its results to be exported."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from octreview.analysis.judging.label_table import write_corrected_labels
from octreview.analysis.validation.columns import TableColumns
from octreview.analysis.validation.run import validate
from octreview.evaluation.predictions_model import SUFFIXES as PREDICTIONS_SUFFIXES
from octreview.evaluation.predictions_model import FilePredictor
from octreview.gui.actions.exports import Exports
from octreview.gui.actions.project_edits import ProjectEdits
from octreview.gui.actions.validation_dialog import ValidationDialog
from octreview.gui.analysis.tab import Place
from octreview.gui.common import dialogs
from octreview.gui.common.models_in_use import ModelsInUse
from octreview.gui.common.workers import Workers
from octreview.gui.workspace import Workspace
from octreview.models.saved import STARTERS
from octreview.reports.validation.files import SUFFIXES, write_validation
from octreview.support.parallel import Progress
from octreview.support.text import counted

UNFINISHED = "The models have not yet answered for every scan, and the report would leave the others out."


class _Return(NamedTuple):
    folder: Path
    place: Place


class Analysing:
    """A change of models or labels opens the folder again. The user is then brought back to the page that they left."""

    def __init__(
        self, window: QWidget, workers: Workers, in_use: ModelsInUse, exports: Exports, edits: ProjectEdits
    ) -> None:
        self._window = window
        self._workers = workers
        self._in_use = in_use
        self._exports = exports
        self._edits = edits
        self._space: Workspace | None = None
        self._return: _Return | None = None
        self._remark = ""  # on the predictions file that has just been read
        in_use.changed.connect(self.note_place)

    def attach(self, space: Workspace, ask_about_folder: Callable[[], object]) -> None:
        self._space = space
        space.destroyed.connect(partial(self._forget, space))
        tab = space.analysis
        tab.report_asked.connect(partial(self._exports.report, space))
        tab.validation_asked.connect(partial(self.export_validation, space))
        tab.labels_asked.connect(partial(self.export_labels, space))
        tab.mapping_asked.connect(partial(self._map, space, ask_about_folder))
        tab.add_menu.addAction("A run or model folder…", self.ask_model)
        tab.add_menu.addAction("Another tool's predictions…", partial(self.ask_predictions, space))
        for name in STARTERS:
            if name not in [model.source for model in self._in_use.models]:
                tab.add_menu.addAction(f"The starter {name}", partial(self._in_use.use_beside, name))
        back, self._return = self._return, None
        if back and back.folder == space.session.folder.path and space.session.cards:
            QTimer.singleShot(0, space, partial(self._go_back, space, back.place))
        if remark := self._remark:
            self._remark = ""
            QTimer.singleShot(0, space, partial(self._exports.say, remark))

    def note_place(self) -> None:
        space = self._space
        if space and space.analysis.isVisible():
            self._return = _Return(space.session.folder.path, space.analysis.place)

    def ask_model(self) -> None:
        dialogs.ask_folder(self._window, "Choose a run or model folder", Path.home(), self._in_use.use_beside)

    def ask_predictions(self, space: Workspace) -> None:
        session = space.session
        complain = partial(dialogs.tell, self._window, "Cannot use these predictions")

        def read(path: Path) -> None:
            scans = [entry.scan for entry in session.entries]
            work = partial(FilePredictor.read, path, session.folder, scans, session.cache)
            self._workers.other.run(work, use, complain, space)

        def use(predictor: FilePredictor) -> None:
            self._remark = predictor.remark
            self._in_use.use_predictions(predictor, session.folder.root)

        if space.is_listed():
            kinds = f"Tables ({' '.join(f'*{suffix}' for suffix in PREDICTIONS_SUFFIXES)})"
            dialogs.ask_file(self._window, "Choose a predictions file", session.folder.root.parent, kinds, read)

    def export_validation(self, space: Workspace) -> None:
        session, page = space.session, space.analysis.validation_page
        make_question, operating = space.analysis.question(), page.point.operating
        every_figure = page.every_figure.isChecked()

        def write(by: list[str], identify: bool, path: Path, progress: Progress) -> str:
            question = make_question()
            columns = TableColumns(session.folder, [entry.scan for entry in question.everything])
            validation = validate(question, columns.groupings(by), operating, progress)
            write_validation(path, validation, session.project.vocabulary(), identify, every_figure)
            return f"the validation on {counted(len(validation.population.entries), 'scan')}"

        def ask_where(columns: list[str], identify: bool) -> None:
            by = list(map(page.request_for, columns))
            self._exports.ask_and_write(space, "validation", SUFFIXES, partial(write, by, identify))

        def ask() -> None:
            dialog = ValidationDialog(self._window, page.columns, page.viewed)
            dialog.chosen.connect(ask_where)
            dialogs.present(dialog)

        if not space.is_listed():
            return
        if any(job.busy for job in session.jobs.values()):
            dialogs.confirm(self._window, "Export now?", UNFINISHED, "&Export", ask)
        else:
            ask()

    def export_labels(self, space: Workspace) -> None:
        make_question = space.analysis.question()

        def write(path: Path, progress: Progress) -> str:
            changed = write_corrected_labels(path, make_question(), space.session.folder)
            return f"the labels, {changed:,} of them corrected,"

        if space.is_listed():
            self._exports.ask_and_write(space, "corrected labels", [".csv"], write, is_listing=True)

    def _map(self, space: Workspace, ask: Callable[[], object], mapping: Mapping[str, tuple[str, ...]]) -> None:
        if not mapping:
            ask()
            return
        self.note_place()
        before = space.session.folder.corrections
        self._edits.correct(space.session, before.model_copy(update={"mapping": {**before.mapping, **mapping}}))

    def _go_back(self, space: Workspace, place: Place) -> None:
        space.analysis.go_to(place)
        space.tabs.setCurrentWidget(space.analysis)

    def _forget(self, space: Workspace, *_: object) -> None:
        if self._space is space:
            self._space = None
