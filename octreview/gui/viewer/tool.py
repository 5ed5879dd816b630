"""A tool takes the viewer's mouse, wheel and pen, and paints over the scan."""

from dataclasses import dataclass

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QTransform

from octreview.domain.geometry import Point


@dataclass(frozen=True)
class Pointer:
    """It is the mouse or the pen at one event. Its lengths are in the scan's pixels."""

    point: Point
    reach: Point  # how far from a point a click still hits it, along each axis
    button: Qt.MouseButton  # the one that has just gone down or up
    buttons: Qt.MouseButton  # all that are down
    modifiers: Qt.KeyboardModifier
    pressure: float = 1  # from 0 to 1 for a pen
    is_eraser: bool = False  # the pen is turned round


class Tool:
    """A method returns True to take the event, which then reaches no other tool, mark or pan."""

    def press(self, pointer: Pointer) -> bool:
        return False

    def move(self, pointer: Pointer) -> bool:
        return False

    def release(self, pointer: Pointer) -> bool:
        return False

    def double_click(self, pointer: Pointer) -> bool:
        return False

    def wheel(self, pointer: Pointer, notches: float) -> bool:
        """The notches are positive away from the user, and a touchpad gives fractions of one."""
        return False

    def leave(self) -> None:
        """The pointer has left the viewer."""

    def paint(self, painter: QPainter, to_screen: QTransform) -> None:
        """Paint in the screen's pixels, over the outlines and under the marks."""
