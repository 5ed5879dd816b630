"""Outlines, the localizer and the measurements, through real events, with stand-ins for the models."""

from itertools import product

import numpy as np
import pytest
from drawn_eye import (
    SCANNER_CENTRE,
    call_everything_normal,
    read_outlines_off_pictures,
    save_stand_in,
    write_export,
    write_lone_scan,
)
from PIL import Image
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QColor

from octreview.errors import UserError
from octreview.gui.actions.report_dialog import ReportDialog
from octreview.gui.browser.folder_dialog import FolderDialog
from octreview.gui.common.page_dialog import PageDialog
from octreview.gui.eye.etdrs_grid import side_letters
from octreview.inference.outliner import Outliner
from octreview.inference.predictor import Predictor
from octreview.review.marks import Mark

LEFT = Qt.MouseButton.LeftButton
IN_THE_FLUID = (68, 162)  # on the middle slice


@pytest.fixture
def segmenter(tmp_path, monkeypatch):
    monkeypatch.setattr(Predictor, "predict", call_everything_normal)
    read_outlines_off_pictures(monkeypatch)
    return save_stand_in(tmp_path / "segmenter")


def colour_at(widget, place):
    return QColor(widget.grab().toImage().pixel(place.toPoint()))


def legend(viewer):
    return [item.text for item in viewer.canvas.outlines.legend]


def table(app):
    return {row.name: (row.value, row.scanner_value) for row in app.space.review.side.measurements.rows}


def remarks(app):
    return " ".join(remark.text for remark in app.space.review.side.measurements.remarks)


def test_a_volume_shows_its_outlines_map_and_numbers(launch, tmp_path, starter, segmenter):
    app = launch(write_export(tmp_path / "eye", in_doubt=[0]), [starter, segmenter]).measured()
    app.space.state.scans.go_to(0)
    app.measured()
    viewer, localizer = app.space.review.viewer, app.space.review.localizer
    view = localizer.view
    assert "Lines in doubt" in legend(viewer) and "in doubt (?) on slice 1." in remarks(app)
    assert viewer.height() > 480 and view.height() > 200

    app.click(view, pos=view.on_screen((4.55, 4.45)).toPoint())  # on the grid's centre, without a drag
    assert app.listed().space.state.on_screen.index == view.current == 6
    assert legend(viewer) == ["ILM", "RPE", "Bruch's membrane", "Scanner's own lines", "Subretinal fluid"]
    assert side_letters(view.orientation) == {"right": "N", "up": "S", "left": "T", "down": "I"}
    at_first = table(app)
    assert at_first["Central thickness"] == (f"{view.overlay.grid.zones['cst'].value:.0f} µm", "251 µm")
    assert at_first["Subretinal fluid"][0].endswith("nL?, 3 slices")
    assert "quality 26 dB · 500 µm between slices · raster scan" in app.space.review.facts.text()
    assert "scanner\xa08.40" in app.space.review.side.measurements.text()
    app.move_mouse(viewer.canvas.viewport(), viewer.canvas.on_screen((120.5, 50)))
    assert viewer.canvas.outlines.thickness_in_words() == "230 µm; scanner 220 µm"

    app.qtbot.mousePress(view, LEFT, pos=view.on_screen(SCANNER_CENTRE).toPoint())
    app.move_mouse(view, view.on_screen((5.6, 3.4)), LEFT)
    assert view.overlay.grid.centre == pytest.approx((5.6, 3.4), abs=0.03) and table(app) != at_first
    app.qtbot.mouseRelease(view, LEFT, pos=view.on_screen((5.6, 3.4)).toPoint())
    assert localizer.centre.text() == "Your centre" and app.space.state.scans.current == 6
    assert app.space.review.side.scanner_grid.switch.text() == "Scanner's own grid, at its own centre ▸"
    app.control(Qt.Key.Key_0)
    assert table(app) == at_first and "Scanner" in localizer.centre.text()
    app.press(Qt.Key.Key_Down, Qt.KeyboardModifier.AltModifier)
    assert view.overlay.grid.centre == pytest.approx((4.6, 4.45)) and app.space.state.scans.current == 6
    app.close()

    app = launch(tmp_path / "eye", [starter, segmenter]).measured()
    localizer = app.space.review.localizer
    assert localizer.view.overlay.grid.centre == pytest.approx((4.6, 4.45))
    app.click(localizer.reset)
    assert table(app) == at_first


def test_keys_hide_each_layer_and_the_next_start_remembers(launch, tmp_path, starter, segmenter):
    app = launch(write_export(tmp_path / "eye"), [starter, segmenter]).measured()
    app.space.state.scans.go_to(6)
    viewer, view = app.listed().space.review.viewer, app.space.review.localizer.view

    def is_tinted(widget, place):
        return colour_at(widget, place).hsvSaturation() > 50

    assert is_tinted(viewer.canvas, viewer.canvas.on_screen(IN_THE_FLUID)) and is_tinted(view, view.on_screen((2, 2.2)))
    app.press("c")
    app.until(lambda: "Subretinal fluid" in legend(app.space.review.second.viewer))
    app.press(Qt.Key.Key_J, Qt.KeyboardModifier.ShiftModifier)
    assert "ILM" in legend(viewer) and "Scanner's own lines" not in legend(viewer)
    app.press("j")
    assert legend(viewer) == legend(app.space.review.second.viewer) == []
    app.press("c")
    app.control(Qt.Key.Key_J)
    assert not is_tinted(viewer.canvas, viewer.canvas.on_screen(IN_THE_FLUID))
    assert not is_tinted(view, view.on_screen((2, 2.25)))
    app.close()

    app = launch(tmp_path / "eye", [starter, segmenter]).measured()
    assert not app.action("Thickness map").isChecked() and app.space.review.localizer.view.overlay is None
    app.click(app.space.review.tools.outlines)
    assert legend(app.space.review.viewer) == ["ILM", "RPE", "Bruch's membrane", "Subretinal fluid"]


def test_a_lone_scan_has_pixels_until_its_protocol_is_stated(launch, tmp_path, starter, segmenter):
    write_lone_scan(tmp_path / "scans" / "a.png")
    Image.fromarray(np.full((200, 240), 99, np.uint8)).save(tmp_path / "scans" / "wall.png")
    app = launch(tmp_path / "scans", [starter, segmenter]).measured()
    assert not app.space.review.localizer.isVisible() and "No microns" in remarks(app)
    assert table(app)["Subretinal fluid"][0].endswith(" pixels") and table(app)["Drusen or PED"][0] == "none found"
    app.until(lambda: app.window.folder_strip.summary)
    panel, hovered = app.space.review.side.measurements, []
    panel.linkHovered.connect(hovered.append)
    for x, y in product(range(panel.width(), 0, -40), range(panel.height(), 0, -8)):
        app.move_mouse(panel, QPointF(x, y))
        if hovered:
            break
    app.click(panel, pos=QPoint(x, y))
    assert app.action("Scanner protocol…").isEnabled()
    dialog = app.dialog(FolderDialog)
    app.choose(dialog.protocol.choice, "Another…")
    app.choose(dialog.protocol.pattern, "Line")
    dialog.protocol.scan_depth.selectAll()
    app.qtbot.keyClicks(dialog.protocol.scan_depth, "1")
    app.reopening(lambda: app.click(dialog.apply)).measured()
    assert table(app)["Thickness at the fovea"][0] == "230 µm" and remarks(app).startswith("As stated: 6 mm line")
    assert table(app)["Subretinal fluid"][0] == "present, 100 µm high"
    caliper = Mark(shape="caliper", finding="", points=((0, 50), (120, 50)), size=(240, 200))
    assert caliper.caption(app.space.review.viewer.editor.spacing) == "3000 µm"

    app.press(Qt.Key.Key_Down)
    app.measured()
    assert legend(app.space.review.viewer) == [remarks(app)] and remarks(app).startswith("Unfamiliar picture")
    assert {value for value, _ in table(app).values()} == {"–"}


def test_the_exported_table_is_the_commands_and_holds_the_numbers_on_screen(
    launch, tmp_path, starter, segmenter, octreview, read_csv
):
    app = launch(write_export(tmp_path / "eye"), [starter, segmenter]).measured()
    app.menu("Export measurements…")
    app.answer_file_dialog(exported := tmp_path / "window.csv")
    app.until(exported.exists)
    octreview("measure", tmp_path / "eye", "--model", segmenter.folder, "--out", tmp_path / "command.csv")
    (row,) = read_csv(exported)
    assert [row] == read_csv(tmp_path / "command.csv")
    assert table(app)["Central thickness"][0] == f"{float(row['cst_um']):.0f} µm"


def test_an_error_report_shows_outlines_if_they_are_ticked(launch, tmp_path, starter, segmenter):
    write_lone_scan(tmp_path / "scans" / "DME" / "DME-1-1.png")
    app = launch(tmp_path / "scans", [starter, segmenter]).measured()
    app.control(Qt.Key.Key_R)
    dialog = app.dialog(ReportDialog)
    app.choose(dialog.errors, "All errors")
    app.qtbot.keyClick(dialog.outlines, Qt.Key.Key_Space)
    app.click(dialog.export)
    app.answer_file_dialog(report := tmp_path / "errors.html")
    app.until(report.exists)
    assert "subretinal fluid" in report.read_text("utf-8")


def test_a_failing_segmenter_is_reported_and_can_be_replaced_or_turned_off(
    launch, tmp_path, starter, segmenter, monkeypatch
):
    working = Outliner._outline

    def outline(self, readings):
        if self.model is segmenter:
            raise UserError("Its weights are damaged.")
        return working(self, readings)

    monkeypatch.setattr(Outliner, "_outline", outline)
    app = launch(write_export(tmp_path / "eye"), [starter, segmenter]).classified()
    app.until(lambda: remarks(app) == "The segmenter has stopped. Its weights are damaged.")
    assert app.space.progress.text.text() == "Classified 13 scans  ·  Outlines: stopped at 0 of 13"
    app.until(lambda: table(app).get("Central thickness") == ("–", "251 µm"))

    app.menu("Use another model…")
    app.reopening(lambda: app.answer_file_dialog(save_stand_in(tmp_path / "mine", "Mine").folder)).measured()
    assert app.window.in_use.models == [starter] and "Mine" in app.space.review.side.measurements.text()
    app.menu("About the segmenter")
    card = app.dialog(PageDialog).page.toPlainText()
    assert card.startswith("Mine") and "dashed" in card
    app.dialog(PageDialog).reject()

    app.reopening(lambda: app.menu("Outline and measure the retina")).measured()
    assert app.space.session.outlining is None and table(app)["Central thickness"] == ("–", "251 µm")
    assert launch(outlining=True).window.in_use.segmenter is None
    app.reopening(lambda: app.menu("Outline and measure the retina"))
    assert launch(outlining=True).window.in_use.segmenter.card.name == "Mine"


def test_each_b_scan_of_a_printout_fills_the_viewer(launch, tmp_path, slices, segmenter):
    page = Image.new("L", (750, 1000), "white")
    for pixels, corner in zip(slices, [(50, 520), (390, 760)], strict=False):
        page.paste(Image.fromarray(pixels).resize((300, 200)), corner)
    page.save(tmp_path / "page.png")
    app = launch(tmp_path / "page.png").listed()
    review = app.space.review
    for title, middle in (("page.png", (200, 620)), ("page.png, B-scan 2", (540, 860))):
        in_view = review.viewer.box.viewRect()
        assert review.title.text() == title and in_view.width() < 350
        assert in_view.center().toTuple() == pytest.approx(middle, abs=30)
        app.press(Qt.Key.Key_Down)


def test_a_blinded_reader_sees_only_the_en_face_view(launch, tmp_path, starter, segmenter):
    app = launch(write_export(tmp_path / "eye"), [starter, segmenter], blind=True).measured()
    review = app.space.review
    assert review.localizer.heading.text() == "En face" and review.localizer.view.overlay is None
    assert not (review.side.measurements.isVisible() or review.side.scanner_grid.isVisible())
    assert legend(app.space.review.viewer) == [] and not app.space.review.tools.outlines.isVisible()
    app.click(review.localizer.view, pos=(review.localizer.view.on_screen((3, 7)) + QPointF(0, 1)).toPoint())
    assert app.listed().space.state.on_screen.index == 11
