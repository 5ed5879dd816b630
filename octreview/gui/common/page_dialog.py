"""This dialog shows a page of rich text, with buttons below it."""

from html import escape

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QDialog, QPushButton, QTextBrowser, QVBoxLayout, QWidget

from octreview.gui.common.theme import RAISED, button, row
from octreview.reports.figures import Rows


class PageDialog(QDialog):
    def __init__(self, parent: QWidget, title: str, html: str, size: tuple[int, int], *buttons: QPushButton) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.page = QTextBrowser(openLinks=False)
        self.page.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.page.document().setDocumentMargin(14)
        self.page.setHtml(html)
        layout = QVBoxLayout(self)
        layout.addWidget(self.page)
        layout.addLayout(row(None, *buttons, button("Close", self.reject)))
        self.resize(QSize(*size).boundedTo(parent.window().size() - QSize(40, 40)))


def html_table(rows: Rows) -> str:
    header, *body = ("".join(f"<td>{escape(cell)}</td>" for cell in row) for row in rows)
    lines = "".join(f"<tr>{cells}</tr>" for cells in body)
    layout = "width='100%' cellspacing='0' cellpadding='3' style='margin-top: 10px'"
    return f"<table {layout}><tr bgcolor='{RAISED}'>{header}</tr>{lines}</table>"
