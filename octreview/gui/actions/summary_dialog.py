"""This dialog shows a patient's summary, to check and then print or save."""

from collections.abc import Callable
from functools import partial

from PySide6.QtPrintSupport import QPrintDialog, QPrinter
from PySide6.QtWidgets import QWidget

from octreview.gui.common import dialogs
from octreview.gui.common.background import Background
from octreview.gui.common.page_dialog import PageDialog
from octreview.gui.common.theme import button
from octreview.reports.pages import style_sheet
from octreview.reports.patient_summary import Summary
from octreview.reports.pdf import WIDTH, draw_pages


class SummaryDialog(PageDialog):
    def __init__(
        self,
        parent: QWidget,
        summary: Summary,
        background: Background,
        save: Callable[[], object],
        notify: Callable[[str], object],
    ) -> None:
        html = f"<style>{style_sheet()}</style><body>{''.join(summary.blocks)}</body>"
        self.print = button("&Print…", self._find_printer, primary=True)
        self.save = button("&Save…", save)
        super().__init__(parent, summary.title, html, (WIDTH + 80, 900), self.print, self.save)
        self._summary = summary
        self._background = background
        self._notify = notify
        self._show_error = partial(dialogs.tell, parent, "Nothing was printed")
        self.page.setStyleSheet("QTextBrowser { background: white }")
        self.print.setDefault(True)
        self.save.clicked.connect(self.accept)

    def _find_printer(self) -> None:
        # A printer on the network can be slow to answer.
        self._background.run(QPrinter, self._open_print_dialog, self._show_error, self)

    def _open_print_dialog(self, printer: QPrinter) -> None:
        def send(accepted: int) -> None:
            if not accepted:
                return
            draw = partial(draw_pages, printer, self._summary.title, style_sheet(), self._summary.blocks)
            self._background.run(draw, lambda _: self._notify("The summary has gone to the printer."), self._show_error)
            self.accept()

        printer.setDocName("OCT summary")  # a shared printer's queue shows it to everyone
        dialog = QPrintDialog(printer, self)
        dialog.finished.connect(send)
        dialogs.present(dialog)
