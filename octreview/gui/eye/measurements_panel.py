"""This panel lists the thickness, fluid and drusen of the series on screen, with the scanner's own values beside."""

from collections.abc import Sequence
from html import escape

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLabel, QWidget

from octreview.gui.common.theme import MUTED, TEXT, WARNING, make_small
from octreview.gui.eye.wording import CENTRAL_THICKNESS, Remark, Row, remarks_on, rows_of
from octreview.reports.eye.amounts import NO_VALUE
from octreview.review.open_folder.session import Session
from octreview.review.state.series.shown_series import ShownSeries

USUAL_LINES = 7  # it keeps room for so many, so that what is below it stays still from one lone scan to the next
PROTOCOL_LINK = "<a href='protocol'>Scanner&nbsp;protocol…</a>"


class MeasurementsPanel(QLabel):
    protocol_asked = Signal()

    def __init__(self, shown: ShownSeries, session: Session, parent: QWidget) -> None:
        super().__init__(parent)
        make_small(self)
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
        measurement = self._shown.numbers.measurement
        has_outlines = outlining is not None or bool(measurement and measurement.corrected_by)
        self.rows = rows_of(self._shown, has_outlines) if has_series else []
        self.remarks = remarks_on(self._shown, self._session) if has_series else []
        if not has_outlines:
            self.rows = [row for row in self.rows if row.scanner_value]
        self.setVisible(bool(self.rows))
        text = _table(self.rows) + "".join(map(_paragraph, self.remarks))
        if text != self.text():
            self._heights = {}
            self.setText(text)


def _table(rows: Sequence[Row]) -> str:
    lines = "".join(f"<tr valign='middle'>{_cells(row)}</tr>" for row in rows)
    return f"<table width='100%' cellspacing='1'>{lines}</table>"


def _cells(row: Row) -> str:
    name = escape(row.name)
    if row.colour:
        name = f"{_coloured('■', row.colour)}&nbsp;{name}"
    colour = WARNING if row.in_doubt else TEXT
    if row.is_finding:
        value = f"<b>{_coloured(row.value, colour)}</b>"
        if row.name == CENTRAL_THICKNESS:
            value = f"<big>{value}</big>"
    else:
        value = _coloured(row.value, WARNING if row.in_doubt else MUTED)
    if row.scanner_value:
        number, _, _ = row.scanner_value.partition(" ")
        has_own = row.value != NO_VALUE
        value += _coloured(f" scanner\N{NO-BREAK SPACE}{number if has_own else row.scanner_value}", MUTED)
    return f"<td width='42%' style='white-space: pre'>{name} </td><td>{value}</td>"


def _paragraph(remark: Remark) -> str:
    text = _coloured(remark.text, WARNING if remark.is_warning else MUTED)
    if remark.offers_protocol:
        text += f" {PROTOCOL_LINK}"
    return f"<div style='margin-left: 1px'>{text}</div>"


def _coloured(text: str, colour: str) -> str:
    return f"<span style='color: {colour}'>{escape(text)}</span>"
