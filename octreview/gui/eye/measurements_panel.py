"""This panel lists the thickness, fluid and drusen of the series on screen, with the scanner's own values beside."""

from collections.abc import Sequence
from html import escape

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLabel, QWidget

from octreview.gui.common.theme import MUTED, TEXT, WARNING
from octreview.gui.eye.wording import Remark, Row, remarks_on, rows_of
from octreview.reports.figures import shortened
from octreview.review.session import Session
from octreview.review.state.shown_series import ShownSeries

USUAL_LINES = 6  # it keeps room for so many, so that the list above it stays still from one lone scan to the next
PROTOCOL_LINK = "<a href='protocol'>Scanner&nbsp;protocol…</a>"


class MeasurementsPanel(QLabel):
    protocol_asked = Signal()

    def __init__(self, shown: ShownSeries, session: Session, parent: QWidget) -> None:
        super().__init__(parent)
        self._shown = shown
        self._session = session
        self._heights: dict[int, int] = {}  # by width
        self.rows: list[Row] = []
        self.remarks: list[Remark] = []
        self.setAccessibleName("Measurements")
        self.setTextFormat(Qt.TextFormat.RichText)
        self.setWordWrap(True)
        self.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setToolTip("Thickness is from the ILM to Bruch's membrane. Central thickness is its mean within 1 mm.")
        self.linkActivated.connect(self.protocol_asked)
        shown.changed.connect(self.refresh)
        self.refresh()

    def heightForWidth(self, width: int) -> int:
        """The layout asks several times for each slice, and laying out rich text is slow."""
        if width not in self._heights:
            least = USUAL_LINES * (self.fontMetrics().height() + 1) if self._session.outlining else 0
            self._heights[width] = max(least, super().heightForWidth(width))
        return self._heights[width]

    def refresh(self) -> None:
        outlining = self._session.outlining
        has_series = self._shown.series is not None
        self.rows = rows_of(self._shown, with_segmenter=outlining is not None) if has_series else []
        self.remarks = remarks_on(self._shown, self._session) if has_series else []
        if outlining is None:
            self.rows = [row for row in self.rows if row.scanner_value]
        self.setVisible(bool(self.rows))
        segmenter = shortened(outlining.card.name, 17) if outlining else ""
        text = _table(self.rows, segmenter) + "".join(map(_paragraph, self.remarks))
        if text != self.text():
            self._heights = {}
            self.setText(text)


def _table(rows: Sequence[Row], segmenter: str) -> str:
    scanner = "Scanner's own" if any(row.scanner_value for row in rows) else ""
    heading = (
        f"<td width='35%'><b>Measurements</b></td><td width='32%'>{_coloured(segmenter, MUTED)}</td>"
        f"<td>{_coloured(scanner, MUTED)}</td>"
    )
    lines = "".join(f"<tr>{_cells(row)}</tr>" for row in rows)
    return f"<table width='100%' cellspacing='1'><tr>{heading}</tr>{lines}</table>"


def _cells(row: Row) -> str:
    name = escape(row.name)
    if row.colour:
        name = f"{_coloured('■', row.colour)}&nbsp;{name}"
    value = _coloured(row.value, WARNING if row.in_doubt else TEXT)
    if not row.colour:
        value = f"<b>{value}</b>"
    if row.scanner_value:
        return f"<td>{name}</td><td>{value}</td><td>{escape(row.scanner_value)}</td>"
    return f"<td>{name}</td><td colspan='2'>{value}</td>"


def _paragraph(remark: Remark) -> str:
    text = _coloured(remark.text, WARNING if remark.is_warning else MUTED)
    if remark.offers_protocol:
        text += f" {PROTOCOL_LINK}"
    return f"<div style='margin-left: 1px'>{text}</div>"


def _coloured(text: str, colour: str) -> str:
    return f"<span style='color: {colour}'>{escape(text)}</span>"
