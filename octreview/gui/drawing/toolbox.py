"""The toolbox holds the drawing tool that is in hand, and gives it the viewer's events."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QTransform

from octreview.domain.outline import LESION_CLASSES, LINES, Drawing
from octreview.gui.drawing.tools import Brush, Cyst, DrawingTool, Eraser, Fill, LineDrag, LinePoints, Settings
from octreview.gui.viewer.scan_viewer import Viewer
from octreview.gui.viewer.tool import Pointer, Tool
from octreview.review.drawing.store import MASK
from octreview.review.project.record import Topic
from octreview.review.state.outline_editor import OutlineEditor
from octreview.review.state.plumbing import Event

SIZE_STEP = 1.25
KEYBOARD_REACH = 8  # screen pixels, which is one step of the cursor
LEFT = Qt.MouseButton.LeftButton
NO_BUTTON = Qt.MouseButton.NoButton
NO_KEYS = Qt.KeyboardModifier.NoModifier


class ToolEntry(NamedTuple):
    kind: type[DrawingTool]
    title: str
    key: str


TOOLS = {
    "Brush": ToolEntry(Brush, "Brush", "Shift+B"),
    "Eraser": ToolEntry(Eraser, "Eraser", "Shift+E"),
    "Fill": ToolEntry(Fill, "Fill", "Shift+G"),
    "Cyst": ToolEntry(Cyst, "Select a cyst", "Shift+C"),
    "Line": ToolEntry(LineDrag, "Drag a layer line", "Shift+D"),
    "Points": ToolEntry(LinePoints, "Layer line by points", "Shift+P"),
}


class Toolbox(Tool):
    """`reveal` brings the outlines in use into sight, and returns whether they were there already."""

    def __init__(self, editor: OutlineEditor, viewer: Viewer, reveal: Callable[[], bool]) -> None:
        self.changed = Event()  # the tool, its size or its line
        self.settings = Settings(LESION_CLASSES[0])
        self.name = ""  # of the tool in hand
        self._editor = editor
        self._viewer = viewer
        self._reveal = reveal
        self._tools = {name: entry.kind(editor, viewer.canvas.outlines, self.settings) for name, entry in TOOLS.items()}
        self._pointer: Pointer | None = None
        self._is_pressed = False

    @property
    def tool(self) -> DrawingTool | None:
        return self._tools.get(self.name)

    @property
    def topic(self) -> Topic:
        """Copying and interpolating work on what the tool in hand draws."""
        return self.tool.topic if self.tool else MASK

    def choose(self, name: str) -> None:
        if name != self.name:
            self.finish()
            self.name = name
            if name:
                self._reveal()
            self._announce()

    def choose_line(self, line: int) -> None:
        self.finish()
        self.settings.line = line % len(LINES)
        self._announce()

    def resize(self, steps: float) -> None:
        if self.tool and self.tool.sizes:
            least, greatest = self.tool.sizes
            self.tool.resize(min(max(self.tool.size * SIZE_STEP**steps, least), greatest))
            self._announce()

    def finish(self) -> None:
        if self.tool:
            self.tool.finish()
            self._repaint()

    def cancel(self) -> bool:
        self._repaint()
        return bool(self.tool and self.tool.cancel())

    def accept(self) -> None:
        self._run(self._editor.accept)

    def copy_to_next(self) -> None:
        self._run(partial(self._editor.copy_to_next, self.topic))

    def interpolate(self) -> None:
        self._run(partial(self._editor.interpolate, self.topic))

    def clear_mask(self) -> None:
        self._run(self._editor.clear_mask)

    def discard(self) -> None:
        self._run(self._editor.discard)

    def start_from(self, drawing: Drawing) -> None:
        self._reveal()
        self._run(partial(self._editor.start_from, drawing))

    def _run(self, command: Callable[[], None]) -> None:
        self.finish()
        if self._reveal():
            command()

    def nudge(self, right: float, down: float) -> None:
        """Move the cursor by so many screen pixels, as the mouse would."""
        pointer = self._keyboard_pointer()
        (x, y), (across, rows) = pointer.point, self._viewer.box.viewPixelSize()
        self.move(replace(pointer, point=(x + right * across, y + down * rows)))

    def click(self) -> None:
        """Space is the button: it puts a tool that drags down, and lifts it the next time."""
        if self.tool and self.tool.is_dragging:
            self.release(replace(self._keyboard_pointer(), button=LEFT))
        else:
            self.press(replace(self._keyboard_pointer(), button=LEFT))

    def press(self, pointer: Pointer) -> bool:
        if self.tool is None or pointer.button != LEFT:
            return False
        self._pointer = pointer
        self._is_pressed = True
        if self.tool.is_dragging:  # the keyboard has left it down
            self.tool.finish()
        if self._reveal() and self._editor.may_edit():
            self.tool.press(pointer)
        self._announce()
        return True

    def move(self, pointer: Pointer) -> bool:
        if self.tool is None or pointer.buttons & ~LEFT:  # the middle button pans
            return False
        self._pointer = pointer
        self.tool.move(pointer)
        self._repaint()
        return True

    def release(self, pointer: Pointer) -> bool:
        if self.tool is None or pointer.button != LEFT or not self._is_pressed:
            return False
        self._is_pressed = False
        self.tool.release()
        self._repaint()
        return True

    def double_click(self, pointer: Pointer) -> bool:
        """Two quick dabs arrive as a double click, which only ends a line of points."""
        if isinstance(self.tool, LinePoints):
            self.finish()
            return True
        return self.press(pointer)

    def wheel(self, pointer: Pointer, notches: float) -> bool:
        if self.tool is None or self.tool.sizes is None or pointer.modifiers != NO_KEYS:
            return False
        self.resize(notches)
        return True

    def leave(self) -> None:
        self._pointer = None
        self._repaint()

    def paint(self, painter: QPainter, to_screen: QTransform) -> None:
        if self.tool and self._pointer:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self.tool.paint_cursor(painter, to_screen, self._pointer.point)

    def _keyboard_pointer(self) -> Pointer:
        middle = self._viewer.area.center()
        point = self._pointer.point if self._pointer else (middle.x(), middle.y())
        across, down = self._viewer.box.viewPixelSize()
        return Pointer(point, (KEYBOARD_REACH * across, KEYBOARD_REACH * down), NO_BUTTON, NO_BUTTON, NO_KEYS)

    def _announce(self) -> None:
        self._repaint()
        self.changed.emit()

    def _repaint(self) -> None:
        self._viewer.canvas.viewport().update()
