"""The Readers menu shows the open folder's history, and merges grades files."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QMessageBox, QWidget

from octreview.gui.common import dialogs
from octreview.gui.common.table_dialog import TableDialog
from octreview.gui.common.workers import Workers
from octreview.gui.workspace import Workspace
from octreview.reports.figures import Rows
from octreview.reports.readers import HISTORY_COLUMNS, history_rows, merge_summary
from octreview.review.entry import Entry
from octreview.review.exchange.merge import import_grades
from octreview.review.open_folder.session import Session
from octreview.review.project.grade_book import GradeBook
from octreview.review.project.record import Scope
from octreview.support.parallel import Progress

BLINDED_HISTORY = "While you are blinded, this lists only the changes that you made without a model's calls on show."


class ReadersMenu:
    def __init__(self, parent: QWidget, workers: Workers) -> None:
        self._parent = parent
        self._workers = workers

    def scan_history(self, space: Workspace) -> None:
        current = space.state.scans.current
        self._show_history(space, [] if current is None else [space.session.entries[current]])

    def visit_history(self, space: Workspace) -> None:
        session, current = space.session, space.state.scans.current
        members = [] if current is None else session.work.visits.members(current, Scope.VISIT)
        self._show_history(space, [session.entries[index] for index in members])

    def folder_history(self, space: Workspace) -> None:
        self._show_history(space, space.session.entries.copy())

    def _show_history(self, space: Workspace, entries: list[Entry]) -> None:
        def show(rows: Rows) -> None:
            note = "Every change, newest first, in local time." if rows else "Nothing has been graded or marked yet."
            if space.session.role.blind:
                note = BLINDED_HISTORY
            header = [name.capitalize() for name in HISTORY_COLUMNS]
            dialogs.present(TableDialog(space, "History", note, [header, *rows]))

        self._workers.other.run(partial(_read_history, space.session, entries), show, self._complaint("History"), space)

    def merge(self, space: Workspace) -> None:
        session = space.session

        def merge(path: Path, progress: Progress) -> str:
            book = GradeBook(session.project, session.folder, session.cache)
            return merge_summary(import_grades(book, [entry.scan for entry in session.entries], path, progress))

        def start(path: Path) -> None:
            done = partial(dialogs.tell, self._parent, "Merged", icon=QMessageBox.Icon.NoIcon)
            self._workers.long.run("Merge", partial(merge, path), done)

        if space.is_listed():
            dialogs.ask_file(self._parent, "Merge grades or answers", Path.home(), "Tables (*.csv *.xlsx)", start)

    def _complaint(self, title: str) -> Callable[[str], object]:
        return partial(dialogs.tell, self._parent, title)


def _read_history(session: Session, entries: list[Entry]) -> Rows:
    book = GradeBook(session.project, session.folder, session.cache)
    histories = []
    for entry, found in zip(entries, book.look_up([entry.scan for entry in entries]), strict=True):
        histories.append((entry.title, [record for record in found.history if session.work.may_see(record)]))
    return [[_local_time(time), *other_cells] for time, *other_cells in history_rows(histories)]


def _local_time(iso_time: str) -> str:
    return f"{datetime.fromisoformat(iso_time).astimezone():%Y-%m-%d %H:%M:%S}"
