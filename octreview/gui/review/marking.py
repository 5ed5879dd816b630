"""This joins the tool bar and the viewer's marking tools to the reader's state."""

from PySide6.QtCore import QObject, Signal

from octreview.gui.common.shown_layers import Layer, ShownLayers
from octreview.gui.common.workers import Workers
from octreview.gui.viewer.scan_viewer import Viewer
from octreview.gui.viewer.tool_bar import ToolBar
from octreview.review.marks import mark_topic, marks_of
from octreview.review.state.review_state import ReviewState

TOOL_HINT = "Click, or Shift+arrows (finer with Ctrl) and Space. Enter ends a polygon; Esc ends marking."
SELECTED_HINT = "Drag a corner to reshape the mark. T changes its finding, and Delete removes it."


class Marking(QObject):
    """The methods that stand for a key return whether they had a use for it."""

    changed = Signal()  # the tool in hand, or the hint

    def __init__(self, state: ReviewState, viewer: Viewer, layers: ShownLayers, workers: Workers) -> None:
        super().__init__(viewer)
        self._state = state
        self._viewer = viewer
        self._editor = viewer.editor
        self._layers = layers
        self.bar = ToolBar(viewer.editor, state.session.cards)
        self._editor.edited.connect(self._save_mark)
        self._editor.changed.connect(self.changed)
        self.bar.outlines.clicked.connect(lambda: layers.toggle(Layer.OUTLINES))
        state.scans.leaving.connect(self.finish)  # a polygon in hand stays on its own scan
        state.series.changed.connect(self._show_switch)
        layers.changed.connect(self._show_switch)

    @property
    def has_tool(self) -> bool:
        return self._editor.tool is not None

    @property
    def hint(self) -> str:
        """This says what to do next, and is empty unless the reader is marking."""
        if self._editor.tool:
            return TOOL_HINT
        return SELECTED_HINT if self._editor.selected else ""

    def refresh(self) -> None:
        """Show the saved work on the scan that is on screen."""
        session = self._state.session
        if shown := self._state.on_screen.scan:
            index, _ = shown
            own, others = marks_of(session.entries[index].work, session.role.reader)
            self._editor.show_marks(own, others)
            for mark in own.values():
                self.bar.offer(mark.finding)
        self._show_switch()

    def finish(self) -> None:
        """Save what is in hand."""
        self._editor.finish()

    def put_down(self) -> None:
        self._editor.choose_tool(None)

    def back_out(self) -> bool:
        return self._editor.back_out()

    def delete(self) -> bool:
        return self._editor.delete()

    def undo(self) -> bool:
        if self._editor.undo_corner():
            return True
        self._editor.forget_undone_corners()
        return False

    def redo(self) -> bool:
        return self._editor.redo_corner()

    def nudge(self, right: int, down: int) -> None:
        """Move the marking cursor by so many screen pixels."""
        x, y = self._editor.cursor
        pixel_width, pixel_height = self._viewer.box.viewPixelSize()
        self._editor.move((x + right * pixel_width, y + down * pixel_height))

    def _save_mark(self, mark_id: str, value: str) -> None:
        if shown := self._state.on_screen.scan:
            self._state.grader.annotate(*shown, mark_topic(mark_id), value)

    def _show_switch(self) -> None:
        acquisition = self._state.series.localizer.acquisition
        has_scanner_lines = bool(acquisition and acquisition.lines)
        self.bar.outlines.setVisible(self._state.session.outlining is not None or has_scanner_lines)
        self.bar.outlines.setChecked(Layer.OUTLINES in self._layers)
