"""This joins the tool bar and the viewer's marking and drawing tools to the reader's state."""

from functools import partial
from importlib import import_module

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from octreview.domain.outline import MaskClass
from octreview.gui.common.background import BoundBackground
from octreview.gui.common.dialogs import present, tell
from octreview.gui.common.shown_layers import Layer, ShownLayers
from octreview.gui.common.workers import Workers
from octreview.gui.drawing.comparing import ComparisonPainter, ComparisonRow
from octreview.gui.drawing.data_set import DataSetOffer
from octreview.gui.drawing.findings_dialog import FindingsDialog
from octreview.gui.drawing.tool_row import ToolRow
from octreview.gui.drawing.toolbox import Toolbox
from octreview.gui.viewer.mark_editor import CornerRemover
from octreview.gui.viewer.mask_image import use_colours_of
from octreview.gui.viewer.scan_viewer import Viewer
from octreview.gui.viewer.tool_bar import ToolBar
from octreview.review.drawing.findings import DEFAULT_FINDINGS, Findings, add_findings, findings_of, save_findings
from octreview.review.marks import mark_topic, marks_of
from octreview.review.state.outline_comparison import IN_USE, OutlineComparison
from octreview.review.state.outline_editor import OutlineEditor
from octreview.review.state.review_state import ReviewState

TOOL_HINT = "Click, or Shift+arrows (finer with Ctrl) and Space. Enter ends a polygon; Esc ends marking."
SELECTED_HINT = "Drag a corner to reshape the mark. T changes its finding, and Delete removes it."
POLYGON_HINT = "Drag a corner, or a side to add one; double-click a corner to remove it. Delete removes the mark."


class Marking(QObject):
    """The methods that stand for a key return whether they had a use for it."""

    changed = Signal()  # the tool in hand, or the hint

    def __init__(
        self, state: ReviewState, viewer: Viewer, layers: ShownLayers, workers: Workers, bar_parent: QWidget
    ) -> None:
        super().__init__(viewer)
        self._state = state
        self._viewer = viewer
        self._editor = viewer.editor
        self._layers = layers
        self._workers = workers
        self._saving = BoundBackground(workers.saving, self)
        self.findings = DEFAULT_FINDINGS
        self.outline_editor = OutlineEditor(state, BoundBackground(workers.reading, self))
        self.toolbox = Toolbox(self.outline_editor, viewer, self._reveal_outlines)
        self.comparison = OutlineComparison(state, BoundBackground(workers.overlays, self))
        self.comparison_painter = ComparisonPainter(self.comparison, viewer)
        viewer.canvas.tools += [self.comparison_painter, self.toolbox, CornerRemover(viewer.editor)]
        self.bar = ToolBar(viewer.editor, state.session.cards, bar_parent)
        self.tool_row = ToolRow(self.toolbox)
        self.bar.add_row(self.tool_row)
        self.comparison_row = ComparisonRow(self.comparison, self.toolbox)
        self.bar.add_row(self.comparison_row)
        self.data_set = DataSetOffer(state, self.comparison, self.bar, workers)
        self.bar.add_beside_outlines(self.data_set.link)
        self._connect()
        self._use_findings(DEFAULT_FINDINGS)
        self.load_findings()

    def _connect(self) -> None:
        self._editor.edited.connect(self._save_mark)
        self._editor.changed.connect(self._on_marks_changed)
        self.toolbox.changed.connect(self._on_toolbox_changed)
        self.bar.outlines.clicked.connect(lambda: self._layers.toggle(Layer.OUTLINES))
        self.bar.draw.clicked.connect(lambda: self.toggle_tool(self.toolbox.name or "Brush"))
        self.bar.finding_chosen.connect(self.choose_finding)
        self._state.scans.leaving.connect(self.finish)  # a polygon or a stroke in hand stays on its own scan
        self._state.on_screen.changed.connect(self.toolbox.finish)
        self._state.series.changed.connect(self._show_switch)
        self._layers.changed.connect(self._show_switch)

    @property
    def has_tool(self) -> bool:
        return bool(self._editor.tool or self.toolbox.tool)

    @property
    def hint(self) -> str:
        """This says what to do next, and is empty unless the reader is marking."""
        if self.toolbox.tool:
            return self.toolbox.tool.hint
        if self._editor.tool:
            return TOOL_HINT
        if mark := self._editor.own.get(self._editor.selected):
            return POLYGON_HINT if mark.shape == "polygon" else SELECTED_HINT
        return ""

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

    def toggle_tool(self, name: str) -> None:
        """Take a drawing tool, or put it down if it is in hand."""
        self._editor.choose_tool(None)
        self.toolbox.choose("" if name == self.toolbox.name else name)
        self._workers.other.run(partial(import_module, "scipy.ndimage"))  # or the first click would wait for it

    def toggle_comparison(self) -> None:
        if self.comparison.pair:
            self.comparison.stop()
        elif not self.comparison.start():
            self._state.grader.said.emit("Nobody else has outlined this series, so there is nothing to compare.")
        elif self.comparison.pair and self.comparison.pair[0] != IN_USE:
            self.toolbox.choose("")

    def place(self) -> None:
        if self.toolbox.tool:
            self.toolbox.click()
        else:
            self._editor.place()

    def finish(self) -> None:
        """Save what is in hand."""
        self._editor.finish()
        self.toolbox.finish()

    def put_down(self) -> None:
        self._editor.choose_tool(None)
        self.toolbox.choose("")

    def back_out(self) -> bool:
        if self.toolbox.cancel() or self._editor.back_out():
            return True
        if self.toolbox.tool:
            self.toolbox.choose("")
        elif self.comparison.pair:
            self.comparison.stop()
        else:
            return False
        return True

    def delete(self) -> bool:
        """With a drawing tool in hand, the key must not clear the grade."""
        return bool(self.toolbox.tool) or self._editor.delete()

    def undo(self) -> bool:
        was_dragging = bool(self.toolbox.tool and self.toolbox.tool.is_dragging)
        self.toolbox.cancel()
        if was_dragging or self._editor.undo_corner():
            return True
        self._editor.forget_undone_corners()
        return False

    def redo(self) -> bool:
        self.toolbox.finish()
        return self._editor.redo_corner()

    def nudge(self, right: int, down: int) -> None:
        """Move the marking cursor by so many screen pixels."""
        if self.toolbox.tool:
            self.toolbox.nudge(right, down)
            return
        x, y = self._editor.cursor
        pixel_width, pixel_height = self._viewer.box.viewPixelSize()
        self._editor.move((x + right * pixel_width, y + down * pixel_height))

    def choose_finding(self, name: str) -> None:
        """A name that the project lacks becomes one of its findings."""
        known = self.findings.named(name)
        mask_class = known.mask_class if known else MaskClass(name)
        if name and not known:
            self._saving.run(partial(add_findings, self._state.session.project, [mask_class]), self._use_findings)
        if name:
            self.toolbox.settings.finding = mask_class
        self._editor.choose_finding(mask_class.name)
        self._show_finding()

    def choose_finding_by_key(self, key: str) -> None:
        for finding in self.findings.items:
            if finding.key == key:
                self.choose_finding(finding.name)

    def load_findings(self) -> None:
        self._saving.run(partial(findings_of, self._state.session.project), self._use_findings)

    def edit_findings(self) -> None:
        def save(findings: Findings) -> None:
            complain = partial(tell, self.bar, "The findings were not saved")
            work = partial(save_findings, self._state.session.project, findings)
            self._saving.run(work, lambda _: self._use_findings(findings), complain)

        def show(findings: Findings) -> None:
            present(FindingsDialog(self.bar, findings, save))

        self._saving.run(partial(findings_of, self._state.session.project), show)

    def _use_findings(self, findings: Findings) -> None:
        self.findings = findings
        use_colours_of(findings.items)
        self.bar.show_findings(findings)
        settings = self.toolbox.settings
        settings.finding = (findings.named(settings.finding.name) or findings.items[0]).mask_class
        if findings.named(self._editor.finding) is None:
            self._editor.finding = findings.items[0].name
        self._viewer.show_outline(self._viewer.canvas.outlines.outlined)
        self._show_finding()

    def _show_finding(self) -> None:
        name = self.toolbox.settings.finding.name if self.toolbox.tool else self._editor.finding_in_hand
        self.bar.show_finding(name)

    def _on_marks_changed(self) -> None:
        if self._editor.tool or self._editor.selected:
            self.toolbox.choose("")
        self._show_finding()
        self.changed.emit()

    def _on_toolbox_changed(self) -> None:
        self.bar.draw.setChecked(self.toolbox.tool is not None)
        self._show_finding()
        self.changed.emit()

    def _reveal_outlines(self) -> bool:
        """Nothing is edited unseen, or a reader would take over a proposal without knowing."""
        were_in_sight = True
        if Layer.OUTLINES not in self._layers:
            self._layers.toggle(Layer.OUTLINES)
            were_in_sight = False
        if (pair := self.comparison.pair) and pair[0] != IN_USE:
            self.comparison.choose(IN_USE, pair[1])
            were_in_sight = False
        return were_in_sight

    def _save_mark(self, mark_id: str, value: str) -> None:
        if shown := self._state.on_screen.scan:
            self._state.grader.annotate(*shown, mark_topic(mark_id), value)

    def _show_switch(self) -> None:
        series = self._state.series
        acquisition = series.localizer.acquisition
        has_outlines = self._state.session.outlining or (acquisition and acquisition.lines)
        self.bar.outlines.setVisible(bool(has_outlines or series.outlines.drawings.readers))
        self.bar.outlines.setChecked(Layer.OUTLINES in self._layers)
