"""The window shows a visit's page, to check and then print or save."""

import base64
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QTextDocument
from PySide6.QtPrintSupport import QPrintDialog, QPrinter
from PySide6.QtWidgets import QWidget

from octreview.evaluation.predictions_model import is_from_file
from octreview.gui.actions.exports import Exports
from octreview.gui.common import dialogs
from octreview.gui.common.background import Background
from octreview.gui.common.page_dialog import PageDialog
from octreview.gui.common.theme import button
from octreview.gui.workspace import Workspace
from octreview.reports.pages import PAGE_SUFFIXES, style_sheet
from octreview.reports.pdf import WIDTH, draw_pages
from octreview.reports.visit_page.page import Sources, VisitPage, make_page, scans_with
from octreview.support.parallel import Progress

SMOOTHLY = Qt.TransformationMode.SmoothTransformation


def show_visit_page(space: Workspace, exports: Exports, notify: Callable[[str], object]) -> None:
    """Make the page of the current scan's patient and day."""
    session, current = space.session, space.state.scans.current
    everything = session.entries.copy()
    outliner = session.outlining.outliner if session.outlining else None
    predictors = [predictor for predictor in session.predictors if not is_from_file(predictor.model.card)]
    sources = Sources(session.folder, session.project, predictors, outliner, session.role.reader)

    def make(index: int, progress: Progress) -> VisitPage:
        entry = everything[index]
        return make_page(scans_with(entry, everything), entry.scan.date, sources, progress)

    def show(page: VisitPage) -> None:
        def write(path: Path, progress: Progress) -> str:
            page.write(path)
            return "the page"

        space.state.recorder.log_sightings(page.entries)
        save = partial(exports.ask_and_write, space, page.file_name, PAGE_SUFFIXES, write)
        dialogs.present(VisitPageDialog(space.window(), page, space.workers.other, save, notify))

    if current is None:
        dialogs.tell(space, "Which visit?", "Choose one of the patient's scans first.")
    elif space.is_listed():
        space.workers.long.run("The visit's page", partial(make, current), show, space)


class VisitPageDialog(PageDialog):
    def __init__(
        self,
        parent: QWidget,
        page: VisitPage,
        background: Background,
        save: Callable[[], object],
        notify: Callable[[str], object],
    ) -> None:
        html = f"<style>{style_sheet()}</style><body>{page.first_page}{''.join(page.further_blocks)}</body>"
        self.print = button("&Print…", self._find_printer, primary=True)
        self.save = button("&Save as PDF…", save)
        super().__init__(parent, page.title, html, (WIDTH + 80, 1200), self.print, self.save)
        self._visit_page = page
        self._background = background
        self._notify = notify
        self._show_error = partial(dialogs.tell, parent, "Nothing was printed")
        self.page.setStyleSheet("QTextBrowser { background: white }")
        self._smooth_pictures()
        self.print.setDefault(True)
        self.save.clicked.connect(self.accept)

    def _smooth_pictures(self) -> None:
        """Qt shrinks a document's pictures by dropping pixels, which would garble the maps' numbers."""
        document, kind = self.page.document(), QTextDocument.ResourceType.ImageResource
        for shown in (each.toImageFormat() for each in document.allFormats() if each.isImageFormat()):
            image = QImage.fromData(base64.b64decode(shown.name().partition(",")[2]))
            width = round(shown.width() * self.devicePixelRatioF())
            document.addResource(kind, shown.name(), image.scaledToWidth(width, SMOOTHLY))

    def _find_printer(self) -> None:
        # A printer on the network can be slow to answer.
        self._background.run(QPrinter, self._open_print_dialog, self._show_error, self)

    def _open_print_dialog(self, printer: QPrinter) -> None:
        def send(accepted: int) -> None:
            if not accepted:
                return
            page = self._visit_page
            draw = partial(draw_pages, printer, page.title, style_sheet(), page.further_blocks, page.first_page)
            self._background.run(draw, lambda _: self._notify("The page has gone to the printer."), self._show_error)
            self.accept()

        printer.setDocName("OCT visit")  # a shared printer's queue shows it to everyone
        dialog = QPrintDialog(printer, self)
        dialog.finished.connect(send)
        dialogs.present(dialog)
