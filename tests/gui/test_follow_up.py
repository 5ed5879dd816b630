import pytest
from clinic import write_visit
from drawn_eye import call_everything_normal, read_outlines_off_pictures, save_stand_in
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QInputDialog

from octreview.anatomy.motion import Motion
from octreview.gui.follow_up.care_dialog import CareDialog
from octreview.inference.predictor import Predictor
from octreview.review.project.file import Project

ENTER = Qt.Key.Key_Return


@pytest.fixture
def app(launch, tmp_path, monkeypatch, starter):
    read_outlines_off_pictures(monkeypatch)
    monkeypatch.setattr(Predictor, "predict", call_everything_normal)
    write_visit(tmp_path / "clinic", "p1", "OD", "2026-01-05", fluid_um=100, motion=Motion(shift=0.5 + 0.5j))
    write_visit(tmp_path / "clinic", "p1", "OD", "2026-03-02")
    app = launch(tmp_path / "clinic", [starter, save_stand_in(tmp_path / "segmenter")]).classified()
    app.space.state.scans.go_to(19)
    return app.listed()


def enter(app, key, text):
    app.press(key)
    dialog = app.dialog(CareDialog)
    app.qtbot.keyClicks(dialog.text, text)
    app.qtbot.keyClick(dialog.text, ENTER)
    app.activate()
    app.listed()


def test_completing_a_drugs_name_adds_no_dose(app):
    app.control(Qt.Key.Key_U)
    app.until(lambda: app.space.page.follow_up.settled)
    enter(app, Qt.Key.Key_I, "afli")
    assert [event.text for event in app.space.page.chart.time_line.injections] == ["aflibercept"]


def test_undo_stays_in_the_follow_up_only_for_what_that_shows(app):
    scans = app.space.state.scans
    app.press("x")
    flagged = scans.current
    app.control(Qt.Key.Key_U)
    page = app.space.page
    app.until(lambda: page.follow_up.settled)
    enter(app, Qt.Key.Key_I, "afli")
    for key, injections in ((Qt.Key.Key_Z, 0), (Qt.Key.Key_Y, 1), (Qt.Key.Key_Z, 0)):
        app.control(key)
        assert (app.space.page, scans.current, len(page.chart.time_line.injections)) == (page, flagged, injections)
    app.control(Qt.Key.Key_Z)
    assert app.space.page is None and not app.space.session.entries[flagged].work.flagged


def test_an_eye_is_followed_from_the_keyboard_and_its_patient_is_then_erased(app):
    size = app.window.size()
    app.control(Qt.Key.Key_U)
    page = app.space.page
    app.until(lambda: page.follow_up.settled and page.finding.text())
    assert page.finding.text().startswith("In 8 weeks: central thickness -") and page.change_map.picture
    app.press(Qt.Key.Key_Down)
    earlier, later = page.panes.panes
    app.until(lambda: (earlier.caption.text(), later.caption.text()) == ("Slice 9 of 13", "Slice 8 of 13"))
    for _ in range(3):
        app.press(Qt.Key.Key_Plus)
    assert later.viewer.area.width() < 130
    assert earlier.viewer.area.left() == pytest.approx(later.viewer.area.left() + 20, abs=1.5)
    enter(app, Qt.Key.Key_A, "6/12")
    enter(app, Qt.Key.Key_I, "far")
    time_line = page.chart.time_line
    assert [event.text for event in (*time_line.acuities, *time_line.injections)] == ["6/12", "faricimab"]
    assert app.window.size() == size
    app.press(Qt.Key.Key_Escape)
    app.control(Qt.Key.Key_U, Qt.KeyboardModifier.ShiftModifier)
    assert "no scan of this patient's other eye" in app.space.page.panes.panes[1].viewer.message.text()

    app.menu("Erase this patient…")
    question = app.dialog(QInputDialog)
    assert "patient p1 (26 scans here)" in question.labelText() and "2 records" in question.labelText()
    for key in "p1":
        app.qtbot.keyClick(question.focusWidget(), ENTER)
        assert question.isVisible()
        app.qtbot.keyClicks(question.focusWidget(), key)
    app.qtbot.keyClick(question.focusWidget(), ENTER)
    assert app.dismiss_message().startswith("The patient is erased.")
    assert app.space is None and not Project().history() and not app.window.recent_folders()
