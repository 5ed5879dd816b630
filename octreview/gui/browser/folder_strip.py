"""The strip beside the tabs says in one line what the open folder holds, and leads to the details."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from octreview.gui.browser.folder_dialog import FolderDialog, labels_unknown_to_models
from octreview.gui.common.background import Background
from octreview.gui.common.dialogs import present, tell_still_finding
from octreview.gui.common.theme import RIGHT, ElidedLabel, label, link_button, row
from octreview.reports.figures import shortened
from octreview.reports.folder_summary import FolderSummary, listed, summarise_folder
from octreview.review.open_folder.session import Session
from octreview.scans.corrections import Corrections


class FolderStrip(QWidget):
    corrected = Signal(Session, Corrections)

    def __init__(self, background: Background) -> None:
        super().__init__()
        self._background = background
        self._session: Session | None = None
        self.summary: FolderSummary | None = None
        self.text = ElidedLabel(role="muted")
        self.warning = label(role="warning", wrap=False)
        self.text.setAlignment(RIGHT)
        self.details = link_button("About this folder")
        self.details.clicked.connect(self.show_details)
        line = row(self.text, self.warning, self.details, stretched=self.text)
        line.setContentsMargins(0, 0, 8, 0)
        line.setSpacing(10)
        self.setLayout(line)
        self.clear()

    def clear(self) -> None:
        self._session = None
        self.summary = None
        self.text.clear()
        self.warning.clear()
        self.details.hide()

    def show_session(self, session: Session) -> None:
        self._session = session
        entries = session.entries
        self._background.run(
            lambda: summarise_folder([entry.scan for entry in entries if not entry.is_gone], session.listing_notes),
            partial(self._show_summary, session),
            self.warning.setText,
        )

    def show_details(self) -> None:
        self._open_dialog()

    def ask_protocol(self) -> None:
        if dialog := self._open_dialog():
            dialog.protocol.choice.setFocus()
        else:
            tell_still_finding(self)

    def _open_dialog(self) -> FolderDialog | None:
        session = self._session
        if self.summary is None or session is None:
            return None
        folder = session.folder
        dialog = FolderDialog(self, folder.root, self.summary, folder.corrections, list(session.cards.values()))
        dialog.corrected.connect(partial(self.corrected.emit, session))
        present(dialog)
        return dialog

    def _show_summary(self, session: Session, summary: FolderSummary) -> None:
        if session is not self._session:
            return
        self.summary = summary
        self.text.setText(summary.headline)
        self.warning.setText(_warning(session, summary))
        self.details.show()


def _warning(session: Session, summary: FolderSummary) -> str:
    sentences = []
    if summary.warnings:
        sentences.append("A table or date needs a look.")
    unknown = labels_unknown_to_models(summary, list(session.cards.values()))
    unmapped = [name for name in unknown if name not in session.folder.corrections.mapping]
    if unmapped:
        sentences.append(f"Not scored: {listed([shortened(name) for name in unmapped[:2]], len(unmapped))}")
    return " ".join(sentences)
