"""Masks and lines are drawn, exchanged and offered for training, through real events."""

import numpy as np
import pytest
from drawn_eye import call_everything_normal, read_outlines_off_pictures, save_stand_in, write_export
from outlined import outlined_scan, write_outlined_folder
from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtGui import QInputDevice, QMouseEvent, QPointingDevice, QTabletEvent, QWheelEvent
from PySide6.QtWidgets import QApplication

from octreview.domain.outline import BM, ILM, Lesion
from octreview.gui.drawing.dialogs import DataSetDialog, ExportDialog, ImportDialog
from octreview.gui.drawing.findings_dialog import FindingsDialog
from octreview.gui.training.dialog import TrainingDialog
from octreview.inference.predictor import Predictor
from octreview.review.drawing.findings import findings_of
from octreview.review.project.file import Project

Key, Keys = Qt.Key, Qt.KeyboardModifier
LEFT, NO_BUTTON = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton
IRF = "intraretinal fluid"


class Hand:
    """It works the canvas in the scan's pixels."""

    def __init__(self, app):
        self.app = app
        self.marking = app.space.review.marking
        self.editor = self.marking.outline_editor
        self.canvas = app.space.review.viewer.canvas

    def send(self, kind, point, button=LEFT, buttons=LEFT, keys=Keys.NoModifier):
        place = self.canvas.on_screen(point)
        QApplication.sendEvent(self.canvas.viewport(), QMouseEvent(kind, place, place, button, buttons, keys))

    def drag(self, *points, keys=Keys.NoModifier):
        self.send(QEvent.Type.MouseButtonPress, points[0], keys=keys)
        for point in points[1:]:
            self.send(QEvent.Type.MouseMove, point, NO_BUTTON, keys=keys)
        self.send(QEvent.Type.MouseButtonRelease, points[-1], buttons=NO_BUTTON, keys=keys)
        self.app.until(lambda: self.app.space.state.grader.idle)

    def hold_pen(self, pressure, end=QPointingDevice.PointerType.Pen):
        """Qt follows a pen's event with the mouse's."""
        pen = QPointingDevice("pen", 1, QInputDevice.DeviceType.Stylus, end, QInputDevice.Capability.Pressure, 1, 1)
        place = self.canvas.on_screen((0, 0))
        event = QTabletEvent(
            QEvent.Type.TabletPress, pen, place, place, pressure, *[0] * 5, Keys.NoModifier, LEFT, LEFT
        )
        QApplication.sendEvent(self.canvas.viewport(), event)

    def turn_wheel(self, notches):
        place, phase = self.canvas.on_screen((0, 0)), Qt.ScrollPhase.NoScrollPhase
        turn = QWheelEvent(place, place, QPoint(), QPoint(0, 120 * notches), NO_BUTTON, Keys.NoModifier, phase, False)
        QApplication.sendEvent(self.canvas.viewport(), turn)

    def shift(self, key):
        self.app.press(key, Keys.ShiftModifier)

    def area(self, name=IRF):
        return self.editor.mask.region(name).sum()

    def height_at(self, column):
        return self.editor.mask.labels[:, column].astype(bool).sum()


@pytest.fixture(autouse=True)
def no_classifier_runs(monkeypatch):
    monkeypatch.setattr(Predictor, "predict", call_everything_normal)


@pytest.fixture
def data_set(tmp_path):
    return write_outlined_folder(tmp_path / "set", patients=3)


def test_masks_are_painted_filled_selected_and_undone(launch, data_set):
    app = launch(data_set / "images/eye a.png").listed()
    hand = Hand(app)
    hand.shift(Key.Key_B)
    hand.drag((10, 10), (30, 10))
    hand.turn_wheel(1)
    hand.drag((50, 10), (70, 10))
    hand.hold_pen(0.4)
    hand.drag((90, 10), (110, 10))
    assert [hand.height_at(column) for column in (20, 60, 100)] == [8, 10, 4]
    hand.hold_pen(1, QPointingDevice.PointerType.Eraser)
    hand.drag((80, 10), (120, 10))
    assert hand.height_at(100) == 0
    hand.hold_pen(1)

    app.press(Key.Key_2, Keys.AltModifier)
    hand.drag((20, 95), (60, 95), (60, 115), (20, 115), (20, 95))
    hand.shift(Key.Key_G)
    hand.drag((40, 105))
    assert hand.editor.mask.region("subretinal fluid")[95:115, 20:60].all()
    hand.drag((40, 105), keys=Keys.ShiftModifier)
    assert hand.area("subretinal fluid") == 0
    cyst = outlined_scan(0)[1]
    hand.shift(Key.Key_C)
    hand.drag(tuple(np.argwhere(cyst).mean(axis=0)[::-1]))
    assert hand.area("subretinal fluid") == pytest.approx(cyst.sum(), rel=0.15)

    hand.shift(Key.Key_E)
    app.press(Key.Key_Space)
    app.press(Key.Key_Right, Keys.ShiftModifier)
    app.press(Key.Key_Space)
    assert hand.area("subretinal fluid") < 0.8 * cyst.sum() and len(Project().history()) == 9
    for _ in range(9):
        app.control(Key.Key_Z)
    assert not hand.editor.mask.labels.any()


def test_lines_are_corrected_and_the_numbers_say_so(launch, tmp_path, starter, monkeypatch):
    read_outlines_off_pictures(monkeypatch)
    app = launch(write_export(tmp_path / "eye"), [starter, save_stand_in(tmp_path / "segmenter")]).measured()
    app.space.state.scans.go_to(app.space.state.series.members[6])
    hand, numbers = Hand(app.measured()), app.space.state.series.numbers
    before, thickness = hand.editor.lines.heights, numbers.grid.zones["cst"].value
    assert hand.canvas.outlines.authors == "Model's proposal"
    width = app.window.width()
    hand.shift(Key.Key_D)
    hand.drag((120, before[ILM, 120]), (120, 100))
    hand.drag((200, before[ILM, 200]), (200, 190))
    heights = hand.editor.lines.heights
    assert heights[ILM, 120] == pytest.approx(100, abs=0.1) and heights[BM, 200] == heights[ILM, 200] > 189
    assert app.measured().space.state.series.numbers.grid.zones["cst"].value > thickness + 30
    assert "Corrected by tester on slice 7." in [remark.text for remark in app.space.review.side.measurements.remarks]
    assert hand.canvas.outlines.authors == "Mask: model's proposal; lines: by tester"

    hand.shift(Key.Key_P)
    for x in (85, 155):
        hand.drag((x + 0.5, before[ILM, x]))
    app.press(Key.Key_Return)
    assert np.abs(hand.editor.lines.heights - before)[ILM, 85:155].mean() < 1
    hand.shift(Key.Key_O)
    assert hand.marking.comparison_painter.captions[0].startswith("This scan: lines apart: ILM ")
    assert app.window.width() == width


def test_a_polygon_gains_and_loses_corners_and_a_caliper_has_a_projects_finding(launch, data_set):
    app = launch(data_set / "images/eye a.png").listed()
    hand, editor = Hand(app), app.space.review.viewer.editor
    app.menu("The project's findings…")
    dialog = app.dialog(FindingsDialog)
    dialog.add("<b>scar")
    app.click(dialog.save)
    app.activate()
    app.until(lambda: hand.marking.findings.named("<b>scar"))
    assert findings_of(Project()).items[-1].key == "6"
    app.press("m")
    app.press(Key.Key_6, Keys.AltModifier)
    hand.drag((140, 10), (140, 40))
    app.press("y")
    for corner in ((20, 20), (100, 20), (100, 100), (20, 100), (20, 20)):
        hand.drag(corner)
    app.press(Key.Key_Escape)
    hand.drag((60, 20))
    hand.drag((60, 20), (60, 5))
    hand.send(QEvent.Type.MouseButtonDblClick, (100, 100))
    caliper, polygon = app.listed().space.review.viewer.editor.own.values()
    assert caliper.caption(editor.spacing) == "<b>scar, 30 pixels"
    assert polygon.points == ((20, 20), (60, 5), (100, 20), (20, 100))


def test_a_data_sets_masks_are_offered_imported_exported_and_trained_on(launch, data_set, tmp_path):
    app = launch(data_set).listed()
    hand = Hand(app)
    app.click(hand.marking.data_set.link)
    dialog = app.dialog(DataSetDialog)
    assert not dialog.confirm.isEnabled()
    dialog.legend.boxes[Lesion.IRF].setCurrentText(IRF)
    app.click(dialog.confirm)
    app.until(lambda: hand.marking.comparison.second.mask)
    assert hand.editor.shown.parts == [] and not Project().history()

    app.activate()
    app.menu("Import a folder of outlines…")
    app.answer_file_dialog(data_set)
    dialog = app.dialog(ImportDialog)
    dialog.legend.boxes[Lesion.IRF].setCurrentText(IRF)
    app.click(dialog.confirm)
    assert app.dismiss_message() == "Imported 3 masks, the lines of 3 scans and 0 marks."
    app.until(lambda: hand.editor.shown.parts)
    assert hand.area() == outlined_scan(0)[1].sum()

    app.menu("Export outlines and marks…")
    app.click(app.dialog(ExportDialog).confirm)
    app.answer_file_dialog(tmp_path)
    app.until((tmp_path / "outlines-1/outlines.json").exists)

    app.window.ask_training()
    dialog = app.dialog(TrainingDialog)
    app.until(lambda: dialog.form.reference.findText("Outlines by tester") > 0)
    app.choose(dialog.form.reference, "Outlines by tester")
    app.until(lambda: dialog.settled and dialog.preview)
    assert "--recipe segmenter --reference tester" in dialog.command.toPlainText()
    app.choose(dialog.form.method, "default")
    app.until(lambda: dialog.form.reference.currentIndex() == 0)
    dialog.reject()
