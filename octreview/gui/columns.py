"""The list, the scan and the side panel share the window's width, and the scan gets most of it."""

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSplitter, QStackedWidget, QWidget

LIST_SHARE, SIDE_SHARE = 0.185, 0.199  # of the width
LEAST_DIGITS, MOST_DIGITS = 30, 60  # the width of either, in digits of the font
HANDLE_WIDTH = 4


class Columns(QSplitter):
    """A column that is out of the way has no width but is not hidden, so that it still takes its keys."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.left = QWidget()
        self.main = QStackedWidget()
        self._side: QWidget | None = None
        self._dragged_width: int | None = None
        self._is_comparing = False
        self._is_scan_alone = False
        self.left.setMinimumWidth(self._width_for(0))  # in place of whatever its contents ask for
        self.addWidget(self.left)
        self.addWidget(self.main)
        self.setCollapsible(1, False)
        self.setStretchFactor(1, 1)
        self.setHandleWidth(HANDLE_WIDTH)
        self.splitterMoved.connect(self._on_drag)

    def set_side(self, side: QWidget) -> None:
        """The side panel lies within the main column."""
        self._side = side

    def set_comparing(self, is_comparing: bool) -> None:
        """Two scans need the list's room."""
        self._is_comparing = is_comparing
        self._share_width()

    def set_scan_alone(self, is_alone: bool) -> None:
        self._is_scan_alone = is_alone
        self.setHandleWidth(0 if is_alone else HANDLE_WIDTH)
        self._share_width()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._share_width()

    def _on_drag(self, position: int) -> None:
        self._dragged_width = position

    def _share_width(self) -> None:
        if self._side:
            self._side.setFixedWidth(0 if self._is_scan_alone else self._width_for(SIDE_SHARE))
        left = self._width_for(LIST_SHARE) if self._dragged_width is None else self._dragged_width
        if self._is_comparing or self._is_scan_alone:
            left = 0
        self.setSizes([left, self.width() - left - self.handleWidth()])

    def _width_for(self, share: float) -> int:
        digit = self.fontMetrics().horizontalAdvance("0")
        return max(LEAST_DIGITS * digit, min(MOST_DIGITS * digit, round(share * self.width())))
