"""What the Readers menu does with the open folder: agreement, history, and merging a grades file."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QMessageBox, QWidget

from octreview.gui.common import dialogs
from octreview.gui.common.table_dialog import TableDialog
from octreview.gui.common.theme import button
from octreview.gui.common.workers import Workers
from octreview.gui.workspace import Workspace
from octreview.reports.figures import Rows
from octreview.reports.readers import HISTORY_COLUMNS, agreement_notes, agreement_table, history_rows, merge_summary
from octreview.review.agreement import Agreement, measure_agreement
from octreview.review.exchange.merge import import_grades
from octreview.review.project.grade_book import GradeBook


class ReadersMenu:
    def __init__(self, parent: QWidget, workers: Workers, adjudicate: Callable[[], object]) -> None:
        self._parent, self._workers, self._adjudicate = parent, workers, adjudicate

    def agreement(self, space: Workspace) -> None:
        def show(result: Agreement) -> None:
            buttons = [button("&Adjudicate", self._adjudicate, primary=True)] if result.undecided else []
            dialogs.present(TableDialog(space, "Agreement", agreement_notes(result), agreement_table(result), *buttons))

        session = space.session
        if space.is_listed():
            measure = partial(measure_agreement, session.entries.copy(), session.cards, session.class_maps)
            self._workers.other.run(measure, show, self._complaint("Agreement"), space)

    def history(self, whole_folder: bool, space: Workspace) -> None:
        session, current = space.session, space.state.scans.current
        entries = []
        if whole_folder:
            entries = session.entries.copy()
        elif current is not None:
            entries = [session.entries[current]]

        def read() -> Rows:
            book = GradeBook(session.project, session.folder, session.cache)
            histories = [
                (entry.title, list(filter(session.work.may_see, found.history)))
                for entry, found in zip(entries, book.look_up([entry.scan for entry in entries]), strict=True)
            ]
            rows = [
                [f"{datetime.fromisoformat(time).astimezone():%Y-%m-%d %H:%M:%S}", *rest]
                for time, *rest in history_rows(histories)
            ]
            return [[name.capitalize() for name in HISTORY_COLUMNS], *rows]

        def show(rows: Rows) -> None:
            note = (
                "Every change, newest first, in local time." if rows[1:] else "Nothing has been graded or marked yet."
            )
            dialogs.present(TableDialog(space, "History", note, rows))

        self._workers.other.run(read, show, self._complaint("History"), space)

    def merge(self, space: Workspace) -> None:
        session = space.session

        def merge(path: Path) -> str:
            book = GradeBook(session.project, session.folder, session.cache)
            return merge_summary(import_grades(book, [entry.scan for entry in session.entries], path))

        def start(path: Path) -> None:
            done = partial(dialogs.tell, self._parent, "Merged", icon=QMessageBox.Icon.NoIcon)
            self._workers.saving.run(partial(merge, path), done, self._complaint("Nothing was merged"))

        if space.is_listed():
            dialogs.ask_file(self._parent, "Merge a grades file", Path.home(), "Tables (*.csv *.xlsx)", start)

    def _complaint(self, title: str) -> Callable[[str], object]:
        return partial(dialogs.tell, self._parent, title)
