"""A patient's summary on screen, to check and then print or save."""

from collections.abc import Callable
from functools import partial

from PySide6.QtPrintSupport import QPrintDialog, QPrinter
from PySide6.QtWidgets import QWidget

from octreview.gui.common import dialogs
from octreview.gui.common.background import Background
from octreview.gui.common.page_dialog import PageDialog
from octreview.gui.common.theme import button
from octreview.reports.pages import blocks
from octreview.reports.patient_summary import Summary
from octreview.reports.pdf import WIDTH, draw_pages


class SummaryDialog(PageDialog):
    def __init__(
        self,
        parent: QWidget,
        summary: Summary,
        background: Background,
        save: Callable[[], object],
        say: Callable[[str], object],
    ) -> None:
        html = f"<style>{blocks().style()}</style><body>{summary.html}</body>"
        self.print, self.save = button("&Print…", self._find_printer, primary=True), button("&Save…", save)
        super().__init__(parent, summary.title, html, (WIDTH + 80, 900), self.print, self.save)
        self._summary, self._background, self._say = summary, background, say
        self._complain = partial(dialogs.tell, parent, "Nothing was printed")
        self.page.setStyleSheet("QTextBrowser { background: white }")
        self.print.setDefault(True)
        self.save.clicked.connect(self.accept)

    def _find_printer(self) -> None:
        self._background.run(QPrinter, self._ask, self._complain, self)  # one on the network can be slow to answer

    def _ask(self, printer: QPrinter) -> None:
        def send(accepted: int) -> None:
            if accepted:
                draw = partial(draw_pages, printer, str(blocks().style()), self._summary.html, ())
                self._background.run(draw, lambda _: self._say("The summary has gone to the printer."), self._complain)
                self.accept()

        printer.setDocName("OCT summary")  # a shared printer's queue shows it to everyone
        dialog = QPrintDialog(printer, self)
        dialog.finished.connect(send)
        dialogs.present(dialog)
