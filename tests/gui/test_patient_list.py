"""The list of patients, through real keys and clicks."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication

from octreview.gui.browser import first_touch
from octreview.gui.browser.identity_dialog import IdentityDialog

Key = Qt.Key


@pytest.fixture
def clinic(tmp_path, write_dicom):
    random = np.random.default_rng(0)
    for number in range(20):
        frames = random.integers(256, size=(3, 32, 32), dtype=np.uint8)
        write_dicom(tmp_path / "clinic" / f"{number}.dcm", frames, PatientID=f"P{number}")
    return tmp_path / "clinic"


@pytest.fixture
def app(launch, clinic, gate):
    app = launch(clinic).listed()
    yield app
    app.space.session.close()
    gate.set()


def current(app):
    scan = app.space.session.entries[app.space.state.scans.current].scan
    return scan.patient, scan.frame


def test_keys_and_clicks_move_unfold_and_select(app):
    panel, scans = app.space.list_panel, app.space.state.scans
    view = panel.view
    assert panel.controls.worklist.currentText() == "Patients, urgent first" and panel.minimumSizeHint().width() <= 240
    assert panel.count.text() == "● 20 of 20 eyes to read" and panel.in_view()[:3] == [0, 1, 2]
    for key in (Key.Key_Down, Key.Key_Space, Key.Key_Down):
        app.press(key)
    assert current(app) == ("P1", 2) and view.currentIndex().data() == "Slice 3"
    app.press(Key.Key_Space)
    app.control(Key.Key_Space)
    assert scans.selected == {3, 4, 5} and panel.table.rowCount() == 40
    patient_row = view.visualRect(panel.table.index(6))
    app.click(view.viewport(), stateKey=Qt.KeyboardModifier.ShiftModifier, pos=patient_row.center())
    assert scans.selected == set(range(3, 12)) and current(app) == ("P3", 1)
    app.click(view.viewport(), pos=view.visualRect(panel.table.index(1)).topLeft() + QPoint(5, 8))
    assert panel.table.rowCount() == 43 and current(app) == ("P3", 1)
    assert panel.count.text() == "9 scans selected"
    app.press(Key.Key_End)
    place = view.visualRect(view.currentIndex())
    assert current(app) == ("P19", 1) and view.viewport().rect().contains(place)
    scans.toggle_fold(3 + 3)
    assert panel.table.rowCount() == 46 and view.visualRect(view.currentIndex()) == place


def test_a_grade_key_that_comes_just_as_another_eye_opens_by_itself_is_ignored(app, monkeypatch):
    monkeypatch.setattr(first_touch, "JUDGING_S", 0)
    monkeypatch.setattr(first_touch, "REACTION_S", 60)
    app.space.state.scans._go_to(7)
    app.press("4")
    assert not app.space.session.project.history()
    app.press("4")
    assert len(app.space.session.project.history()) == 1


def test_the_patient_and_date_are_corrected_and_taken_back_from_the_keyboard(app):
    def correct(act):
        app.press(Key.Key_F2)
        app.reopening(lambda: act(app.dialog(IdentityDialog)))

    def type_in(dialog):
        app.qtbot.keyClicks(dialog.patient, "P5")
        assert dialog.joins.text() == "This patient already has 3 other scans here."
        for date in ("14/3/2025", "2025-3-14"):
            dialog.date.selectAll()
            app.qtbot.keyClicks(dialog.date, date)
            assert dialog.isVisible()
            app.qtbot.keyClick(dialog.date, Key.Key_Return)
            QApplication.processEvents()

    correct(type_in)
    assert current(app) == ("P5", 1) and app.space.list_panel.view.currentIndex().data().startswith("OS 2025-03-14")
    assert app.space.state.scans.tree.eyes == 19
    correct(lambda dialog: dialog.take_back.click())
    assert current(app) == ("P0", 1)
