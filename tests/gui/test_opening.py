import shutil
import threading

import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QWheelEvent
from PySide6.QtWidgets import QApplication, QFileDialog

from octreview.gui.common.card_dialog import CardDialog
from octreview.inference.engine import Engine
from octreview.inference.predictor import Predictor
from octreview.scans.demo.patients import EYES
from octreview.scans.folder import ScanFolder

NO_BUTTON, NO_MODIFIER = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier


def test_a_dropped_folder_shows_the_scan_its_probabilities_and_its_path(launch, scans):
    app = launch()
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(scans))])
    details = (Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, NO_MODIFIER)
    QApplication.sendEvent(app.window, QDragEnterEvent(QPointF(600, 300), *details))
    QApplication.sendEvent(app.window, QDropEvent(QPointF(600, 300), *details))
    app.classified().press(Qt.Key.Key_Down)

    entry, review = app.space.session.entries[1], app.space.review
    prediction, panel = entry.predictions[app.model], review.side.panels[0]
    assert np.array_equal(review.viewer.image.image, ScanFolder(scans).read(entry.scan).pixels)
    assert review.title.text() == "CNV/CNV-1000-2-synthetic.png"
    assert list(panel.bars.values.values()) == prediction.probabilities.tolist()
    assert panel.explanation.heading.text().endswith(prediction.experts.replace("-", " → "))
    assert app.space.progress.text.text() == "Classified 8 scans"
    assert app.window.size().toTuple() == (1366, 730) and not app.space.banner.isVisible()


def test_the_first_scan_shows_while_the_rest_is_being_found(launch, scans, monkeypatch):
    rest, walk = threading.Event(), ScanFolder.walk

    def slow_walk(self, findings):
        for scan in walk(self, findings):
            yield scan
            rest.wait(60)

    monkeypatch.setattr(ScanFolder, "walk", slow_walk)
    app = launch(scans)
    app.until(lambda: app.space and app.space.review.viewer.image.image is not None)
    assert "Finding scans: 1 so far" in app.space.progress.text.text()
    rest.set()
    assert app.listed().space.list_panel.table.rowCount() == 8


def test_reopening_recomputes_nothing(launch, scans, monkeypatch):
    first = launch(scans).classified()
    first.close()
    monkeypatch.setattr(Engine, "__init__", lambda *_: pytest.fail("the network was loaded"))
    second = launch(scans).classified()
    calls = [[entry.call(app.model) for entry in app.space.session.entries] for app in (first, second)]
    assert calls[0] == calls[1] and all(calls[0])


def test_cancel_stops_the_work_and_resume_finishes_it(launch, synthetic, gate, monkeypatch):
    monkeypatch.setattr("octreview.inference.job.WORKERS", 1)
    app = launch(synthetic).listed()
    app.click(app.space.progress.button)
    gate.set()
    app.until(lambda: app.space.session.answered[app.model])
    app.qtbot.wait(500)
    assert len(app.space.session.answered[app.model]) <= 8 and "cancelled" in app.space.progress.text.text()
    app.click(app.space.progress.button)
    assert all(entry.predictions for entry in app.classified().space.session.entries)


def test_the_selected_scan_is_classified_before_those_above_it(launch, synthetic, gate, monkeypatch):
    monkeypatch.setattr("octreview.inference.job.WORKERS", 1)
    order, predict = [], Predictor.predict
    monkeypatch.setattr(Predictor, "predict", lambda self, *work: order.append(work[1]) or predict(self, *work))
    app = launch(synthetic).listed()
    app.until(lambda: order)
    app.control(Qt.Key.Key_End)
    gate.set()
    assert app.classified() and order[1][0] == app.space.session.entries[39].scan


def test_an_unreadable_file_shows_its_cause_and_stops_nothing(launch, scans):
    (scans / "a.jpg").write_text("no picture")
    app = launch(scans).classified()
    assert "cannot be read: not a JPEG" in app.space.review.viewer.message.text()
    assert app.space.progress.text.text() == "Classified 8 scans  ·  1 unreadable"
    app.press("1")
    assert not any(app.grades)


def test_a_file_replaced_while_open_gets_a_new_prediction_and_no_grade(launch, scans):
    app = launch(scans).classified()
    first, *_, last = app.space.session.entries
    app.press("2")
    (scans / first.scan.path).write_bytes((scans / last.scan.path).read_bytes())
    app.press(Qt.Key.Key_Up)
    app.classified()
    assert (first.grade, first.predictions[app.model].to_bytes()) == ("", last.predictions[app.model].to_bytes())


def test_switching_folder_in_mid_prediction_mixes_nothing(launch, scans, gate):
    app = launch(scans / "CNV").listed()
    app.control(Qt.Key.Key_O)
    app.answer_file_dialog(scans / "NORMAL")
    app.until(lambda: app.space.session.folder.root.name == "NORMAL")
    gate.set()
    session = app.classified().space.session
    assert [entry.digest for entry in session.entries] == [session.folder.read(e.scan).digest for e in session.entries]


def test_closing_in_mid_work_leaves_no_thread(launch, synthetic, gate):
    app = launch(synthetic).listed()
    app.window.close()
    gate.set()
    app.window.join()
    assert not any(thread.is_alive() for thread in app.space.session.threads) and not app.space.session.complete


def test_an_empty_folder_and_a_missing_one_say_so(launch, tmp_path):
    (tmp_path / "empty").mkdir()
    app = launch(tmp_path / "empty").listed()
    assert "holds no B-scans" in app.space.review.viewer.message.text()
    app.window.open_folder(tmp_path / "gone")
    assert "does not exist" in app.dismiss_message()


def test_a_model_that_cannot_run_says_why_and_grading_goes_on(launch, scans):
    app = launch(scans, device="tpu").listed()
    app.until(lambda: "no device 'tpu'" in app.space.review.side.panels[0].remark.text())
    app.press("1")
    assert app.grades[0] == "CNV"


def test_the_demo_is_marked_and_keeps_its_grades_apart(launch, home, monkeypatch):
    monkeypatch.setattr("octreview.scans.demo.export.EYES", EYES[:1])
    monkeypatch.setattr("octreview.scans.demo.export.SLICES", 3)
    app = launch(demo=True).listed()
    app.press("1")
    assert app.space.banner.isVisible() and app.space.session.entries[0].scan.volume
    app.reopening(lambda: app.menu("Open a synthetic data set"))
    assert app.space.session.labels
    assert app.space.banner.isVisible() and "Synthetic" in app.space.banner.text()
    assert [path.name for path in (home / "data").glob("*.octreview")] == ["demo.octreview"]


def test_zoom_by_wheel_and_keys_pan_and_fit(launch, scans):
    app = launch(scans).listed()
    viewer = app.space.review.viewer
    app.until(lambda: viewer.box.viewRect().width() >= 511)
    fitted, centre = viewer.box.viewRect(), QPointF(viewer.canvas.rect().center())
    place = (centre, viewer.canvas.mapToGlobal(centre))
    wheel = QWheelEvent(*place, QPoint(), QPoint(0, 240), NO_BUTTON, NO_MODIFIER, Qt.ScrollPhase.NoScrollPhase, False)
    QApplication.sendEvent(viewer.canvas.viewport(), wheel)
    wheeled = viewer.box.viewRect()
    app.press("=")
    app.press(Qt.Key.Key_Right, Qt.KeyboardModifier.ShiftModifier)
    assert viewer.box.viewRect().width() < wheeled.width() < fitted.width()
    assert viewer.box.viewRect().center().x() > wheeled.center().x()
    app.press("f")
    app.until(lambda: viewer.box.viewRect().width() == pytest.approx(fitted.width()))


def test_the_card_gives_the_data_the_figures_and_the_caveat(launch, scans, starter):
    app = launch(scans).listed()
    app.click(app.space.review.side.panels[0].about)
    text, figure = app.dialog(CardDialog).page.toPlainText(), starter.card.test["balanced_accuracy"]
    words = ("Kermany", "takes drusen and CNV for each other", "Cirrus")
    assert all(part in text for part in (*words, f"{figure.value:.1%}", f"{figure.low:.1%}"))


def test_work_that_ends_after_the_window_has_closed_opens_no_folder(launch, scans):
    app = launch(scans).listed()
    before, loaded = app.space, []
    app.window.close()
    app.window.opener.reopen()
    app.window.workers.saving.run(lambda: None, loaded.append)
    app.until(lambda: loaded)
    assert app.space is before


def test_clearing_the_recent_folders_also_clears_those_of_the_file_dialog(launch, scans, qt_settings):
    app = launch()
    app.control(Qt.Key.Key_O)
    app.dialog(QFileDialog).setDirectory(str(scans))
    app.answer_file_dialog(scans / "CNV")
    app.listed().until(lambda: qt_settings.exists() and str(scans) in qt_settings.read_text())
    app.menus.recent.aboutToShow.emit()
    app.menus.recent.actions()[-1].trigger()
    assert str(scans) not in qt_settings.read_text()


def test_recent_folders_reopen_from_the_menu_and_the_welcome_page_but_not_for_a_blinded_reader(launch, scans):
    app = launch(scans / "CNV").listed()
    app.reopening(lambda: app.window.open_folder(scans / "DME"))
    menu = app.menus.recent
    menu.aboutToShow.emit()
    assert [action.text()[-3:] for action in menu.actions()[:2]] == ["DME", "CNV"]
    app.reopening(menu.actions()[1].trigger)
    assert app.titles[0].startswith("CNV")
    app.close()

    shutil.rmtree(scans / "CNV")
    app = launch()
    app.click(app.window.welcome.recent[1])
    assert app.listed().titles[0].startswith("DME")
    app.reopening(lambda: app.menu("Blinded reading"))
    assert not app.window.recent_folders() and not app.menus.recent.menuAction().isEnabled()


def test_the_last_folder_asked_for_wins_over_a_change_of_reader(launch, scans):
    app = launch(scans / "CNV").listed()
    app.window.open_folder(scans / "DME")
    app.reopening(lambda: app.window.reader.change(reader="Bo"))
    assert (app.space.session.folder.path.name, app.space.session.role.reader) == ("DME", "Bo")
