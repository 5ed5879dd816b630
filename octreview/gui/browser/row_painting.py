"""This paints the rows of the list, which has to say much in little width."""

from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QPainter, QPen

from octreview.domain.verdict import Urgency
from octreview.gui.browser.row_text import UNREADABLE, RowText
from octreview.gui.common.theme import ACCENT, BASE, LEFT, LINE, MUTED, RIGHT, TEXT, WARNING, class_colour
from octreview.review.lists.visits import ReadingState
from octreview.review.state.tree.nodes import Level, Row

GAP = 4
URGENCY_WORDS = {
    Urgency.FIRST: "first",
    Urgency.SOON: "soon",
    Urgency.ROUTINE: "routine",
    Urgency.IN_DOUBT: "doubt",
    Urgency.LAST: "last",
}
FADED = 0.65  # the opacity of what is not final
ROOM_FOR_STATE_WORD = 55  # letters


def paint_scan_row(painter: QPainter, rect: QRect, text: RowText, has_two_lines: bool) -> None:
    free = rect.adjusted(GAP, 2, -GAP, -2)
    if has_two_lines:
        second_line = free.adjusted(0, free.height() // 2, 0, 0)
        free.setBottom(second_line.top())
        painter.save()
        _paint_answers(painter, second_line, text)
        painter.restore()
    if text.grade:
        _write_right(painter, free, f"✓ {text.grade}", class_colour(text.grade))
    if not has_two_lines and text.answers:
        _write_right(painter, free, UNREADABLE, QColor(WARNING))
    _paint_title(painter, free, text, QColor(TEXT), Qt.TextElideMode.ElideLeft)  # the end of a path tells scans apart


def paint_tree_row(painter: QPainter, rect: QRect, row: Row, text: RowText) -> None:
    metrics = painter.fontMetrics()
    free = rect.adjusted(GAP, 0, -GAP // 2, 0)
    is_heading = row.level == Level.PATIENT
    if is_heading or (row.level == Level.EYE and not row.visit.patient.id):
        painter.setPen(QColor(LINE))
        painter.drawLine(rect.topLeft(), rect.topRight())
    if not is_heading:
        arrow = fold_arrow_rect(rect, row)
        free.setLeft(arrow.right())
        if row.can_unfold:
            _paint_fold_arrow(painter, arrow, row.is_unfolded)

    if row.level == Level.SCAN:
        if text.grade:
            _write_right(painter, free, f"✓ {text.grade}", class_colour(text.grade))
        _write_right(painter, free, text.verdict, _colour_of(text.verdict))
    elif row.level != Level.EARLIER_VISITS:
        if rect.width() > ROOM_FOR_STATE_WORD * metrics.averageCharWidth():
            words = "" if text.state is None else text.state.words
            _write(painter, _take_right(free, metrics.horizontalAdvance("unread")), words, QColor(MUTED))
        _paint_state(painter, _take_right(free, metrics.height() * 2 // 3), text.state)
        _paint_verdict(painter, free, text, is_past=row.level == Level.VISIT)

    if is_heading:
        painter.setFont(_weighted(painter.font(), QFont.Weight.DemiBold))
    is_earlier = row.level in (Level.VISIT, Level.EARLIER_VISITS)
    _paint_title(painter, free, text, QColor(MUTED if is_earlier else TEXT), Qt.TextElideMode.ElideMiddle)


def fold_arrow_rect(row_rect: QRect, row: Row) -> QRect:
    width = row_rect.height() * 2 // 3
    return QRect(row_rect.left() + row.depth * width, row_rect.top(), width, row_rect.height())


def _paint_verdict(painter: QPainter, free: QRect, text: RowText, is_past: bool) -> None:
    """The reader's own conclusion takes its place, so that no tick stands beside what they did not conclude."""
    painter.save()
    painter.setFont(_scaled(painter.font(), 0.9))
    urgency_width = painter.fontMetrics().horizontalAdvance("routine")
    if text.is_provisional and not text.grade:
        painter.setOpacity(FADED)
    if text.grade:
        _write(painter, _take_right(free, urgency_width), "yours", QColor(MUTED), Qt.AlignmentFlag.AlignCenter)
        _paint_class(painter, free, text.grade, class_colour(text.grade))
    elif text.urgency is None:
        _write_right(painter, free, text.verdict, _colour_of(text.verdict))
    else:
        _paint_urgency(painter, _take_right(free, urgency_width), text.urgency, is_past)
        _paint_class(painter, free, text.verdict, _colour_of(text.verdict))
    painter.restore()


def _paint_class(painter: QPainter, free: QRect, name: str, colour: QColor) -> None:
    """The usual names get one width, so that they form a column."""
    metrics = painter.fontMetrics()
    width = max(metrics.horizontalAdvance("NORMAL"), min(metrics.horizontalAdvance(name), free.width() // 2))
    _write(painter, _take_right(free, width + GAP // 2), name, colour)


def _paint_urgency(painter: QPainter, rect: QRect, urgency: Urgency, is_past: bool) -> None:
    """An earlier visit was urgent then, and must not catch the eye now."""
    colour = QColor(WARNING if urgency <= Urgency.SOON and not is_past else MUTED)
    if urgency == Urgency.FIRST and not is_past:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour)
        painter.drawRoundedRect(rect.adjusted(0, 4, 0, -3), 3, 3)
        colour = QColor(BASE)
    painter.setPen(colour)
    painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, URGENCY_WORDS[urgency])


def _paint_state(painter: QPainter, rect: QRect, state: ReadingState | None) -> None:
    """Unread is a dot, begun a ring, graded a tick, and signed a tick on a seal."""
    if state is None:
        return
    painter.save()
    centre, radius = QRectF(rect).center(), rect.width() / 2
    painter.setPen(QPen(QColor(ACCENT), 1.3))
    if state <= ReadingState.BEGUN:
        painter.setBrush(QColor(ACCENT if state == ReadingState.UNREAD else Qt.GlobalColor.transparent))
        painter.drawEllipse(centre, 0.6 * radius, 0.6 * radius)
    else:
        if state == ReadingState.SIGNED:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(TEXT))
            painter.drawEllipse(centre, 1.25 * radius, 1.25 * radius)
        painter.setPen(QPen(QColor(BASE if state == ReadingState.SIGNED else TEXT), 1.6))
        painter.drawPolyline([centre + QPointF(x, y) * radius for x, y in ((-0.65, 0), (-0.15, 0.5), (0.7, -0.55))])
    painter.restore()


def _paint_fold_arrow(painter: QPainter, rect: QRect, is_unfolded: bool) -> None:
    corners = ((-1, -0.5), (0, 0.5), (1, -0.5)) if is_unfolded else ((-0.5, -1), (0.5, 0), (-0.5, 1))
    painter.setPen(QPen(QColor(MUTED), 1.3))
    painter.drawPolyline([QRectF(rect).center() + QPointF(x, y) * (rect.width() / 4.5) for x, y in corners])


def _paint_answers(painter: QPainter, free: QRect, text: RowText) -> None:
    painter.setFont(_scaled(painter.font(), 0.85))
    for answer in text.answers:
        for words, colour in ((f"{answer.source} ".lstrip(), QColor(MUTED)), (answer.text, _colour_of(answer.text))):
            _write(painter, free, words, colour)
            free.setLeft(free.left() + painter.fontMetrics().horizontalAdvance(words))
        free.setLeft(free.left() + 2 * GAP)


def _paint_title(painter: QPainter, free: QRect, text: RowText, colour: QColor, mode: Qt.TextElideMode) -> None:
    if text.is_flagged:
        _write_right(painter, free, "⚑", QColor(WARNING))
    painter.setPen(colour)
    painter.drawText(free, LEFT, painter.fontMetrics().elidedText(text.title, mode, free.width()))


def _colour_of(answer: str) -> QColor:
    """Classes are written in capitals, and any other answer is no class."""
    if answer == UNREADABLE:
        return QColor(WARNING)
    return class_colour(answer.rstrip("?")) if answer.isupper() else QColor(MUTED)


def _take_right(free: QRect, width: int) -> QRect:
    """Cut a cell from the right of the free room."""
    cell = QRect(free.right() - width, free.top(), width + 1, free.height())
    free.setRight(cell.left() - GAP)
    return cell


def _write_right(painter: QPainter, free: QRect, words: str, colour: QColor) -> None:
    if words:
        width = min(painter.fontMetrics().horizontalAdvance(words), free.width() * 2 // 3)
        _write(painter, _take_right(free, width), words, colour, RIGHT)


def _write(painter: QPainter, cell: QRect, words: str, colour: QColor, side: Qt.AlignmentFlag = LEFT) -> None:
    painter.setPen(colour)
    painter.drawText(cell, side, painter.fontMetrics().elidedText(words, Qt.TextElideMode.ElideRight, cell.width()))


def _scaled(font: QFont, factor: float) -> QFont:
    scaled = QFont(font)
    scaled.setPointSizeF(font.pointSizeF() * factor)
    return scaled


def _weighted(font: QFont, weight: QFont.Weight) -> QFont:
    weighted = QFont(font)
    weighted.setWeight(weight)
    return weighted
