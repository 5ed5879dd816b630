"""Marks are drawn, selected and reshaped by mouse or keyboard. A mark shows only once it has been saved."""

import math
from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QObject, QPointF, Signal
from PySide6.QtGui import QPainterPath, QPainterPathStroker, QPolygonF

from octreview.domain.geometry import Point, Spacing
from octreview.gui.viewer.tool import Pointer, Tool
from octreview.review.marks import FINDINGS, POINTS, Mark, Shape, new_mark_id


class MarkEditor(QObject):
    """Points are in the scan's pixels. A `reach` is how far from a point a click still hits it, along each axis."""

    changed = Signal()
    edited = Signal(str, str)  # the mark's id, and the mark as JSON or else nothing

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.tool: Shape | None = None
        self.finding: str = FINDINGS[0]
        self._caliper_finding = ""  # a caliper has none until one is chosen for it
        self.own: dict[str, Mark] = {}  # by id
        self.others: list[tuple[str, Mark]] = []  # with the reader
        self.selected = ""
        self.draft: list[Point] = []  # the points so far of the mark that is being drawn
        self._corners_taken_back: list[Point] = []
        self.cursor: Point = (0, 0)
        self.size = (0, 0)
        self.spacing: Spacing | None = None
        self._held: int | None = None  # the selected mark's point that is being dragged

    @property
    def finding_in_hand(self) -> str:
        """Return that of the selected mark, or else the one that the next mark gets."""
        if mark := self.own.get(self.selected):
            return mark.finding
        return self._caliper_finding if self.tool == "caliper" else self.finding

    def show_scan(self, width: int, height: int) -> None:
        if (width, height) != self.size:
            self.cursor = (width / 2, height / 2)
        self.size = (width, height)
        self.selected = ""
        self._held = None
        self._drop_draft()
        self.show_marks({}, [])

    def show_marks(self, own: dict[str, Mark], others: list[tuple[str, Mark]]) -> None:
        if self._held is None and (own, others) != (self.own, self.others):
            self.own, self.others = own, others
            if self.selected not in own:
                self.selected = ""
            self.changed.emit()

    def choose_tool(self, tool: Shape | None) -> None:
        if tool != self.tool:
            self.finish()
        self.tool = tool
        self.selected = ""
        self._drop_draft()
        self.changed.emit()

    def back_out(self) -> bool:
        """Drop the draft, or else the tool and the selection. Return whether there was anything to drop."""
        busy = bool(self.tool or self.selected)
        self.choose_tool(self.tool if self.draft else None)
        return busy

    def move(self, point: Point) -> None:
        """Move the cursor, and with it any point that is being dragged."""
        x, y = point
        width, height = self.size
        self.cursor = (_within(x, width), _within(y, height))
        if self._held is not None:
            mark = self.own[self.selected]
            points = list(mark.points)
            points[self._held] = self.cursor
            self.own = self.own | {self.selected: mark.model_copy(update={"points": tuple(points)})}
        if self.tool or self._held is not None:
            self.changed.emit()

    def place(self) -> None:
        """Add a point at the cursor. The last point that the shape can have finishes the mark."""
        if self.tool and self.cursor not in self.draft:
            self.draft.append(self.cursor)
            self._corners_taken_back = []
            if len(self.draft) == POINTS[self.tool][-1]:
                self.finish()
            self.changed.emit()

    def finish(self) -> None:
        """Turn the draft into a mark, if it has enough points."""
        if self.tool and len(self.draft) in POINTS[self.tool]:
            mark = Mark(shape=self.tool, finding=self.finding_in_hand, points=tuple(self.draft), size=self.size)
            self._drop_draft()
            self.edited.emit(new_mark_id(), mark.model_dump_json())
            self.changed.emit()

    def press(self, point: Point, reach: Point) -> bool:
        """Return False if the press is of no use here, which leaves it to pan the view."""
        self.move(point)
        if self.tool == "polygon" and len(self.draft) > 2 and _near(point, self.draft[0], reach):
            self.finish()
        elif self.tool:
            self.place()
        else:
            self._select_or_hold(point, reach)
        return bool(self.tool) or self._held is not None

    def _select_or_hold(self, point: Point, reach: Point) -> None:
        """Only a mark that is selected already can be reshaped, so that a click to select never moves a point."""
        clicked = next((mark_id for mark_id, mark in self.own.items() if _hits(mark, point, reach)), "")
        if clicked and clicked == self.selected:
            self._hold(point, reach)
        self.selected = clicked
        self.changed.emit()

    def _hold(self, point: Point, reach: Point) -> None:
        """A press on a polygon's side adds a corner there."""
        mark = self.own[self.selected]
        self._held = _corner_at(mark, point, reach)
        if self._held is None and mark.shape == "polygon" and len(mark.points) < POINTS["polygon"][-1]:
            self._held = _nearest_side(mark.points, point, reach) + 1
            points = (*mark.points[: self._held], self.cursor, *mark.points[self._held :])
            self.own = self.own | {self.selected: mark.model_copy(update={"points": points})}

    def release(self, point: Point, reach: Point) -> bool:
        """End a drag. Return False if it was one that panned the view."""
        if self._held is not None:
            self._held = None
            self.edited.emit(self.selected, self.own[self.selected].model_dump_json())
            return True
        if self.tool in ("box", "caliper") and self.draft and not _near(point, self.draft[0], reach):
            self.move(point)
            self.place()
        return bool(self.tool)

    def select_next(self) -> None:
        mark_ids = [*self.own, ""]
        self.tool = None
        self.selected = mark_ids[(mark_ids.index(self.selected) + 1) % len(mark_ids)]
        self._drop_draft()
        self.changed.emit()

    def choose_finding(self, finding: str) -> None:
        """It goes to the selected mark, and to the next. Only a caliper can have none."""
        mark = self.own.get(self.selected)
        is_caliper = (mark.shape if mark else self.tool) == "caliper"
        if is_caliper:
            self._caliper_finding = finding
        elif finding:
            self.finding = finding
        if mark and (finding or is_caliper):
            self.edited.emit(self.selected, mark.model_copy(update={"finding": finding}).model_dump_json())

    def remove_corner(self, point: Point, reach: Point) -> bool:
        """Remove the selected polygon's corner at the point. Return False if there is none."""
        mark = self.own.get(self.selected)
        number = _corner_at(mark, point, reach) if mark and mark.shape == "polygon" else None
        if mark is None or number is None:
            return False
        if len(mark.points) > POINTS["polygon"][0]:
            points = mark.points[:number] + mark.points[number + 1 :]
            self.edited.emit(self.selected, mark.model_copy(update={"points": points}).model_dump_json())
        return True

    def delete(self) -> bool:
        """Delete the draft's last point, or else the selected mark. Return False if the reader is not marking."""
        if not self.undo_corner() and self.selected:
            self.edited.emit(self.selected, "")
        return bool(self.tool or self.selected)

    def undo_corner(self) -> bool:
        """Take back the last corner of the mark that is being drawn. Return False if there is none."""
        if not self.draft:
            return False
        self._corners_taken_back.append(self.draft.pop())
        self.changed.emit()
        return True

    def redo_corner(self) -> bool:
        """Return False if no mark is being drawn."""
        if self._corners_taken_back:
            self.draft.append(self._corners_taken_back.pop())
            self.changed.emit()
        return bool(self.draft)

    def forget_undone_corners(self) -> None:
        """Undo has gone on to saved work, so that is what redo must bring back first."""
        self._corners_taken_back = []

    def _drop_draft(self) -> None:
        self.draft = []
        self._corners_taken_back = []


def _within(coordinate: float, limit: int) -> float:
    return round(min(max(coordinate, 0), limit), 1)


def _near(one: Point, other: Point, reach: Point) -> bool:
    return math.hypot((one[0] - other[0]) / reach[0], (one[1] - other[1]) / reach[1]) <= 1


def _corner_at(mark: Mark, point: Point, reach: Point) -> int | None:
    """Of corners that lie close together, it is the nearest."""
    distances = np.linalg.norm((np.array(mark.points) - point) / reach, axis=1)
    return int(distances.argmin()) if distances.min() <= 1 else None


def _nearest_side(corners: Sequence[Point], point: Point, reach: Point) -> int:
    """Return the number of the corner at which that side starts."""
    starts = (np.array(corners) - point) / reach
    sides = np.roll(starts, -1, axis=0) - starts
    along = np.clip(-(starts * sides).sum(axis=1) / np.maximum((sides**2).sum(axis=1), 1e-9), 0, 1)
    return int(np.linalg.norm(starts + along[:, None] * sides, axis=1).argmin())


def _hits(mark: Mark, point: Point, reach: Point) -> bool:
    """Tell whether the point is on the mark's outline. The inside is left out, so a mark within it can be reached."""
    path = QPainterPath()
    path.addPolygon(QPolygonF([QPointF(x / reach[0], y / reach[1]) for x, y in (*mark.outline, mark.outline[0])]))
    stroker = QPainterPathStroker()
    stroker.setWidth(2)
    on_outline = stroker.createStroke(path).contains(QPointF(point[0] / reach[0], point[1] / reach[1]))
    return on_outline or any(_near(point, corner, reach) for corner in mark.points)


class CornerRemover(Tool):
    """A double click on a corner of the selected polygon removes it."""

    def __init__(self, editor: MarkEditor) -> None:
        self._editor = editor

    def double_click(self, pointer: Pointer) -> bool:
        return self._editor.remove_corner(pointer.point, pointer.reach)
