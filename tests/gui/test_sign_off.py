from dataclasses import replace
from threading import Event

import pytest
from clinic import write_visit
from drawn_eye import call_everything_normal
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication, QInputDialog

from octreview.domain.prediction import OTHER_DISEASE
from octreview.gui.browser.identity_dialog import IdentityDialog
from octreview.gui.sign_off.sheet import SignOffSheet
from octreview.inference.predictor import Predictor
from octreview.review.project.file import Project
from octreview.review.project.record import AMENDMENT, EYE_GRADE

ENTER = Qt.Key.Key_Return


@pytest.fixture
def app(launch, tmp_path, monkeypatch):
    monkeypatch.setattr(Predictor, "predict", call_everything_normal)
    for patient in ("p1", "p2"):
        write_visit(tmp_path / "clinic", patient, "OD", "2026-01-05", slices=3)
    app = launch(tmp_path / "clinic").classified()
    app.space.state.scans.go_to(1)
    return app.listed()


def test_two_keys_sign_a_normal_eye_and_amending_needs_a_reason(app):
    state, entries = app.space.state, app.space.session.entries
    app.press(ENTER)
    sheet = app.dialog(SignOffSheet)
    assert "accepts the models' verdict: NORMAL" in sheet.remark.text()
    QApplication.sendEvent(sheet, QKeyEvent(QEvent.Type.KeyPress, ENTER, Qt.KeyboardModifier.NoModifier, autorep=True))
    assert sheet.isVisible()
    disk = Event()
    app.window.workers.saving.run(disk.wait)
    app.qtbot.keyClick(sheet, ENTER)
    app.menu("Accept and sign…")  # by a reader who thinks that nothing has happened
    disk.set()
    app.until(lambda: entries[state.scans.current].scan.patient == "p2")
    app.listed().qtbot.wait(60)
    assert QApplication.activeModalWidget() is None and app.window.notice.text.text().startswith("Signed p1")
    assert state.session.work.is_signed(0) and not state.session.work.is_signed(3)
    assert entries[0].work.value("tester", EYE_GRADE) == "NORMAL"

    state.scans.go_to(0)
    app.activate()
    app.listed().control(ENTER)
    reason = app.dialog(QInputDialog)
    app.qtbot.keyClick(reason.focusWidget(), ENTER)
    assert reason.isVisible()
    app.qtbot.keyClicks(reason.focusWidget(), "a cyst")
    app.qtbot.keyClick(reason.focusWidget(), ENTER)
    app.until(lambda: not state.session.work.is_signed(0))
    assert entries[0].work.value("tester", AMENDMENT) == "a cyst"


def test_a_signed_eye_stays_on_screen_when_the_folder_is_read_again(app):
    app.press(ENTER)
    app.qtbot.keyClick(app.dialog(SignOffSheet), ENTER)
    app.until(lambda: app.space.state.scans.current > 2)
    app.space.state.scans.go_to(1)
    app.activate()
    app.listed().reopening(lambda: app.press(Qt.Key.Key_F5))
    assert app.space.state.scans.current == 1


def test_blinding_takes_away_the_notice_of_who_was_signed(app):
    app.press(ENTER)
    app.qtbot.keyClick(app.dialog(SignOffSheet), ENTER)
    notice = app.window.notice.text
    app.until(lambda: notice.isVisible() and notice.text().startswith("Signed p1"))
    app.reopening(lambda: app.menu("Blinded reading"))
    assert not notice.isVisible()


def test_a_grade_records_that_another_disease_was_on_show(app):
    entry = app.space.session.entries[1]
    entry.set_answer(app.model, replace(entry.predictions.pop(app.model), call="", status=OTHER_DISEASE))
    app.press("o")
    (record,) = Project().history()
    assert record.shown == (("MoE", "other"),)


def test_enter_in_a_field_signs_nothing(app):
    app.control(Qt.Key.Key_F)
    app.press(ENTER)
    QApplication.processEvents()
    assert not app.window.findChildren(SignOffSheet)


def test_a_visit_that_another_reader_has_signed_cannot_be_moved_to_another_patient(app, launch, tmp_path):
    app.press(ENTER)
    app.qtbot.keyClick(app.dialog(SignOffSheet), ENTER)
    app.until(lambda: app.space.session.work.is_signed(0))
    app.close()
    app = launch(tmp_path / "clinic", reader="Other").classified()
    app.space.state.scans.go_to(1)
    app.listed().press(Qt.Key.Key_F2)
    dialog = app.dialog(IdentityDialog)
    app.qtbot.keyClicks(dialog.patient, "p2")
    app.qtbot.keyClick(dialog.patient, ENTER)
    assert dialog.isVisible() and "signed by tester" in dialog.problem.text()
    dialog.reject()
