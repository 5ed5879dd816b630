"""Exporting predictions and grades from the window."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from octreview.gui.background import Background
from octreview.gui.dialogs import ask_file_name, tell
from octreview.gui.workspace import Workspace
from octreview.inference.prediction import write_predictions
from octreview.reports.figures import counted
from octreview.review.entry import Entry
from octreview.review.exchange import export_grades
from octreview.review.grades import GradeBook
from octreview.review.marks import write_coco
from octreview.tables import check_destination


class Exports:
    """Always the whole folder, whatever the list is narrowed to."""

    def __init__(self, parent: QWidget, background: Background, say: Callable[[str], object]) -> None:
        self._parent, self._background, self._say = parent, background, say
        self._folder = Path.home()

    def predictions(self, model: int, space: Workspace) -> None:
        card = space.session.cards[model]

        def write(entries: list[Entry], path: Path) -> str:
            outcomes = [entry.outcome(model) for entry in entries]
            write_predictions(check_destination(path), card, outcomes)
            waiting = sum(not (outcome.prediction or outcome.problem) for outcome in outcomes)
            return counted(len(outcomes), "scan") + (f" ({waiting:,} not yet classified)" if waiting else "")

        self._export(space, "predictions.csv", write)

    def grades(self, space: Workspace) -> None:
        session = space.session
        only = session.role.reader if session.role.blind else ""  # the file must not unblind its own reader

        def write(entries: list[Entry], path: Path) -> str:
            book = GradeBook(session.project, session.folder, session.cache)
            return counted(
                export_grades(book, [entry.scan for entry in entries], check_destination(path), only), "grade"
            )

        self._export(space, "grades.csv", write)

    def marks(self, space: Workspace) -> None:
        def write(entries: list[Entry], path: Path) -> str:
            return counted(write_coco(path, ((entry.scan, entry.work) for entry in entries)), "mark")

        self._export(space, "marks.json", write)

    def _export(self, space: Workspace, what: str, write: Callable[[list[Entry], Path], str]) -> None:
        def start(path: Path) -> None:
            self._folder = path.parent
            entries = space.session.entries.copy()
            self._background.run(
                lambda: write(entries, path),
                lambda written: self._say(f"Exported {written} to {path.name}."),
                partial(tell, self._parent, "Nothing was exported"),
            )

        if space.session.finding:
            tell(self._parent, "Nothing was exported", "Scans are still being found. Export once the list is whole.")
        else:
            ask_file_name(self._parent, f"Export {Path(what).stem}", self._folder / what, start)
