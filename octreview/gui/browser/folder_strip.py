"""One line on what the open folder holds, which leads to the details."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QSizePolicy, QWidget

from octreview.gui.browser.folder_dialog import FolderDialog, foreign_labels
from octreview.gui.common.background import Background
from octreview.gui.common.dialogs import present
from octreview.gui.common.theme import RIGHT, label, link_button, row
from octreview.reports.figures import joined, shortened
from octreview.reports.folder_summary import FolderSummary, summarise_folder
from octreview.review.session import Session
from octreview.scans.corrections import Corrections


class FolderStrip(QWidget):
    corrected = Signal(Session, Corrections)

    def __init__(self, background: Background) -> None:
        super().__init__()
        self._background = background
        self._session: Session | None = None
        self.summary: FolderSummary | None = None
        self.text, self.warning = label(role="muted", wrap=False), label(role="warning", wrap=False)
        self.text.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.text.setAlignment(RIGHT)
        self.details = link_button("About this folder")
        self.details.clicked.connect(self.show_details)
        self.setLayout(line := row(self.text, self.warning, self.details, stretched=self.text))
        line.setContentsMargins(0, 0, 8, 0)
        line.setSpacing(10)
        self.clear()

    def clear(self) -> None:
        self._session = self.summary = None
        self.text.clear()
        self.warning.clear()
        self.details.hide()

    def show_session(self, session: Session) -> None:
        self._session, entries = session, session.entries
        self._background.run(
            lambda: summarise_folder([entry.scan for entry in entries], session.listing_notes),
            partial(self._show_summary, session),
            self.warning.setText,
        )

    def show_details(self) -> None:
        if self.summary and (session := self._session):
            dialog = FolderDialog(self, session.folder.root, self.summary, session.folder.corrections, session.cards)
            dialog.corrected.connect(partial(self.corrected.emit, session))
            present(dialog)

    def _show_summary(self, session: Session, summary: FolderSummary) -> None:
        if session is not self._session:
            return
        self.summary = summary
        unmapped = [
            name for name in foreign_labels(summary, session.cards) if name not in session.folder.corrections.mapping
        ]
        names = joined(*map(shortened, unmapped[:2]), len(unmapped) > 2 and "…", by=", ")
        self.text.setText(summary.headline)
        self.warning.setText(joined(summary.warnings and "A table needs a look.", unmapped and f"Not scored: {names}"))
        self.details.show()
