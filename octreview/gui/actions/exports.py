"""The window exports predictions, grades and reports."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from octreview.analysis.cohort import Cohort, gather
from octreview.domain.prediction import ModelId
from octreview.gui.actions.report_dialog import ReportDialog
from octreview.gui.common.dialogs import ask_file_name, present, tell
from octreview.gui.common.workers import Workers
from octreview.gui.workspace import Workspace
from octreview.inference.answers import write_folder_predictions
from octreview.reports.errors.files import SUFFIXES, write_error_report
from octreview.reports.errors.pairs import errors_in
from octreview.reports.errors.report import Choices
from octreview.review.entry import Entry
from octreview.review.exchange.coco import write_coco
from octreview.review.exchange.export import export_grades
from octreview.review.project.grade_book import GradeBook
from octreview.review.project.pseudonyms import write_key
from octreview.scans.outputs import check_output
from octreview.support.parallel import Progress
from octreview.support.storage import check_destination
from octreview.support.text import counted


class Exports:
    """An export covers the whole folder, whatever the list is narrowed to. Only an error report follows the filter.

    Each `write` returns the words for what it wrote, such as "3 grades".
    """

    def __init__(self, parent: QWidget, workers: Workers, say: Callable[..., object]) -> None:
        self._parent = parent
        self._workers = workers
        self.say = say
        self._last_destination = Path.home()

    def predictions(self, model: ModelId, space: Workspace) -> None:
        card = space.session.cards[model]

        def write(entries: list[Entry], path: Path) -> str:
            outcomes = [entry.outcome(model) for entry in entries]
            write_folder_predictions(path, card, outcomes)
            waiting = sum(not (outcome.prediction or outcome.problem) for outcome in outcomes)
            scans = counted(len(outcomes), "scan")
            return f"{scans} ({waiting:,} not yet classified)" if waiting else scans

        self._table(space, "predictions", ".csv", write)

    def grades(self, space: Workspace) -> None:
        session = space.session
        blinded_reader = session.role.reader if session.role.blind else ""

        def write(entries: list[Entry], path: Path) -> str:
            book = GradeBook(session.project, session.folder, session.cache)
            scans = [entry.scan for entry in entries]
            return counted(export_grades(book, scans, path, blinded_reader), "grade")

        self._table(space, "grades", ".csv", write)

    def marks(self, space: Workspace) -> None:
        def write(entries: list[Entry], path: Path) -> str:
            return counted(write_coco(path, ((entry.scan, entry.work) for entry in entries)), "mark")

        self._table(space, "marks", ".json", write)

    def key(self, space: Workspace) -> None:
        def write(entries: list[Entry], path: Path) -> str:
            return counted(write_key(space.session.project, space.session.folder, path), "pseudonym")

        self._table(space, "key", ".csv", write)

    def report(self, space: Workspace) -> None:
        session, question = space.session, space.analysis.question()

        def write(cohort: Cohort, choices: Choices, path: Path, progress: Progress) -> str:
            outliner = session.outlining.outliner if session.outlining and choices.outlines else None
            report = write_error_report(
                path, cohort, choices, session.folder, session.project, session.predictors, outliner, progress
            )
            return counted(len(report.cases), "error")

        def ask_where(cohort: Cohort, choices: Choices) -> None:
            space.state.recorder.log_sightings(cohort.entries[index] for index in errors_in(cohort, choices.pair))
            self.ask_and_write(space, "errors", SUFFIXES, partial(write, cohort, choices))

        def ask(cohort: Cohort) -> None:
            if not cohort.entries:
                tell(self._parent, "Nothing to report", "No scan is scored yet. The Analysis tab says why.")
                return
            dialog = ReportDialog(self._parent, cohort, can_outline=session.outlining is not None)
            if errors_page := space.analysis.errors_in_sight:
                dialog.choose_pair(errors_page.pair)
            dialog.chosen.connect(partial(ask_where, cohort))
            present(dialog)

        if space.is_listed():
            on_error = partial(tell, self._parent, "Nothing to report")
            self._workers.other.run(lambda: gather(question()), ask, on_error, listener=space)

    def _table(self, space: Workspace, name: str, suffix: str, write: Callable[[list[Entry], Path], str]) -> None:
        entries = space.session.entries
        if space.is_listed():
            self.ask_and_write(space, name, [suffix], lambda path, progress: write(entries, path))

    def ask_and_write(
        self,
        space: Workspace,
        name: str,
        suffixes: Sequence[str],
        write: Callable[[Path, Progress], str],
        is_listing: bool = False,
    ) -> None:
        """Ask where to write, and then write in the background. A listing may replace an earlier, unedited one."""

        def check_and_write(path: Path, progress: Progress) -> str:
            checked = check_output(check_destination(path, suffixes), space.session.folder, is_listing)
            return write(checked, progress)

        def announce(path: Path, written: str) -> None:
            self.say(f"Exported {written} to {path.name}.", path)

        def start(path: Path) -> None:
            self._last_destination = path.parent
            self._workers.long.run("Export", partial(check_and_write, path), partial(announce, path))

        ask_file_name(self._parent, f"Export {name}", self._last_destination / name, suffixes, start)
