"""Drawing, choosing and reshaping marks, by mouse or keyboard. A mark shows only once it has been saved."""

import math

from PySide6.QtCore import QObject, QPointF, Signal
from PySide6.QtGui import QPainterPath, QPainterPathStroker, QPolygonF

from octreview.domain.geometry import Point, Spacing
from octreview.review.marks import FINDINGS, POINTS, Mark, Shape, new_mark_id


class MarkEditor(QObject):
    changed = Signal()
    edited = Signal(str, str)  # the mark's id, and the mark as JSON or else nothing

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.tool: Shape | None = None
        self.finding: str = FINDINGS[0]
        self.own: dict[str, Mark] = {}  # by id
        self.others: list[tuple[str, Mark]] = []  # with the reader
        self.selected = ""
        self.draft: list[Point] = []
        self._corners_taken_back: list[Point] = []
        self.cursor: Point = (0, 0)
        self.size = (0, 0)
        self.spacing: Spacing | None = None
        self._held: int | None = None  # the selected mark's point that is being dragged

    def show_scan(self, size: tuple[int, ...], spacing: Spacing | None) -> None:
        if size != self.size:
            self.cursor = (size[0] / 2, size[1] / 2)
        self.size, self.spacing = (size[0], size[1]), spacing
        self.selected, self._held = "", None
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
        self.tool, self.selected = tool, ""
        self._drop_draft()
        self.changed.emit()

    def back_out(self) -> bool:
        """Drop the draft, or else the tool and the selection. False if there was none."""
        busy = bool(self.tool or self.selected)
        self.choose_tool(self.tool if self.draft else None)
        return busy

    def move(self, point: Point) -> None:
        self.cursor = (round(min(max(point[0], 0), self.size[0]), 1), round(min(max(point[1], 0), self.size[1]), 1))
        if self._held is not None:
            points = list(self.own[self.selected].points)
            points[self._held] = self.cursor
            self.own = self.own | {self.selected: self.own[self.selected].model_copy(update={"points": tuple(points)})}
        if self.tool or self._held is not None:
            self.changed.emit()

    def place(self) -> None:
        """A point at the cursor."""
        if self.tool and self.cursor not in self.draft:
            self.draft.append(self.cursor)
            self._corners_taken_back = []
            if len(self.draft) == POINTS[self.tool][-1]:
                self.finish()
            self.changed.emit()

    def finish(self) -> None:
        if self.tool and len(self.draft) in POINTS[self.tool]:
            finding = "" if self.tool == "caliper" else self.finding
            mark = Mark(shape=self.tool, finding=finding, points=tuple(self.draft), size=self.size)
            self._drop_draft()
            self.edited.emit(new_mark_id(), mark.model_dump_json())
            self.changed.emit()

    def press(self, point: Point, reach: Point) -> bool:
        """False leaves the press to pan the view."""
        self.move(point)
        if self.tool == "polygon" and len(self.draft) > 2 and _near(point, self.draft[0], reach):
            self.finish()
        elif self.tool:
            self.place()
        else:
            before, self.selected = (
                self.selected,
                next((mark_id for mark_id, mark in self.own.items() if _hits(mark, point, reach)), ""),
            )
            if self.selected and self.selected == before:  # so that a click to select can never move a point
                self._held = next(
                    (at for at, own in enumerate(self.own[before].points) if _near(point, own, reach)), None
                )
            self.changed.emit()
        return bool(self.tool) or self._held is not None

    def release(self, point: Point, reach: Point) -> bool:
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

    def rename_selected(self) -> None:
        if (mark := self.own.get(self.selected)) and mark.shape != "caliper":
            self.edited.emit(self.selected, mark.model_copy(update={"finding": self.finding}).model_dump_json())

    def delete(self) -> bool:
        """The draft's last point, or the selected mark. False if there is neither, and no tool is in hand."""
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


def _near(one: Point, other: Point, reach: Point) -> bool:
    return math.hypot((one[0] - other[0]) / reach[0], (one[1] - other[1]) / reach[1]) <= 1


def _hits(mark: Mark, point: Point, reach: Point) -> bool:
    """On its outline, so that a mark within another can be reached."""
    path = QPainterPath()
    path.addPolygon(QPolygonF([QPointF(x / reach[0], y / reach[1]) for x, y in (*mark.outline, mark.outline[0])]))
    stroker = QPainterPathStroker()
    stroker.setWidth(2)
    on_outline = stroker.createStroke(path).contains(QPointF(point[0] / reach[0], point[1] / reach[1]))
    return on_outline or any(_near(point, own, reach) for own in mark.points)
