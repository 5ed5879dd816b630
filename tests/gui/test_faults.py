"""Each fault loses nothing, and gives a message that names its cause."""

import shutil
import subprocess
import sys
import threading

import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QMessageBox

from octreview.gui.actions.report_dialog import ReportDialog
from octreview.gui.shell.crashes import CrashNotices
from octreview.gui.training.dialog import TrainingDialog
from octreview.inference.predictor import Predictor
from octreview.models.saved import SavedModel, save_card
from octreview.review.project.file import Project
from octreview.scans.folder import ScanFolder
from octreview.support import crash_log

SHIFT = Qt.KeyboardModifier.ShiftModifier


def export_grades(app, path):
    app.control(Qt.Key.Key_E, SHIFT)
    app.answer_file_dialog(path)


@pytest.fixture
def hold(monkeypatch):
    """Make a function wait, once it has been entered, until the test lets it go."""
    entered, released = threading.Event(), threading.Event()

    def hold(target):
        module, _, name = target.rpartition(".")
        real = getattr(sys.modules[module], name)
        monkeypatch.setattr(target, lambda *a, **k: (entered.set(), released.wait(60), real(*a, **k))[-1])
        return entered, released

    yield hold
    released.set()


@pytest.mark.parametrize("mount_point_stays", [False, True])
def test_classifying_waits_for_a_folder_that_has_gone(launch, scans, gate, mount_point_stays):
    app = launch(scans).listed()
    app.press("1")
    away = scans.rename(scans.with_name("away"))
    if mount_point_stays:
        scans.mkdir()
    gate.set()
    app.until(lambda: "is gone" in app.space.progress.text.text())
    app.control(Qt.Key.Key_End)
    assert "is gone" in app.space.review.viewer.message.text()
    app.press("2")

    if mount_point_stays:
        scans.rmdir()
    session = app.reopening(lambda: away.rename(scans)).classified().space.session
    assert all(entry.call(app.model) for entry in session.entries) and not session.unreadable
    assert app.grades == ["CNV", *[""] * 7]


def test_exporting_from_a_folder_that_has_gone_leaves_the_earlier_export(launch, scans, tmp_path):
    app = launch(scans).classified()
    app.press("1")
    export_grades(app, out := tmp_path / "g.csv")
    app.until(out.exists)
    written = out.rename(tmp_path / "earlier.csv").read_text("utf-8")
    scans.rename(scans.with_name("away"))
    export_grades(app, out)
    assert "is gone" in app.dismiss_message() and "CNV" in written and not out.exists()


def test_reading_the_folder_again_shows_its_changes_and_keeps_the_grades(launch, scans, synthetic):
    app = launch(scans).classified()
    app.press("2")
    first, *_, last = (scans / entry.scan.path for entry in app.space.session.entries)
    first.rename(scans / "moved.png")
    last.unlink()
    shutil.copy(next(synthetic.glob("DME/*-2004-*")), scans / "new.png")
    app.reopening(lambda: app.press(Qt.Key.Key_F5)).classified()
    assert dict(zip(app.titles[:2], app.grades, strict=False)) == {"moved.png": "DME", "new.png": ""}
    assert len(app.titles) == 8


def test_a_folder_that_cannot_reopen_for_another_reader_is_closed(launch, scans):
    app = launch(scans).listed()
    scans.rename(scans.with_name("away"))
    app.press(Qt.Key.Key_F5)
    assert "does not exist" in app.dismiss_message() and len(app.titles) == 8
    app.window.reader.change(reader="Bo")
    assert "does not exist" in app.dismiss_message()
    assert app.space is None and app.window.welcome.isVisible()


def test_a_grade_that_meets_a_full_disk_stays_on_screen_to_be_given_again(launch, scans, full_disk):
    app = launch(scans).classified()
    app.press("1")
    with full_disk():
        app.press("2")
    assert "Cannot write to the project" in app.dismiss_message()
    assert (app.space.state.scans.row, app.grades[:2]) == (1, ["CNV", ""])
    app.press("2")
    assert [record.value for record in Project().history()] == ["CNV", "DME"]


def test_an_export_that_meets_a_full_disk_says_so(launch, scans, tmp_path, full_disk):
    app = launch(scans).classified()
    (folder := tmp_path / "out").mkdir()
    with full_disk():
        app.control(Qt.Key.Key_E)
        app.answer_file_dialog(folder / "p.csv")
        message = app.dismiss_message()
    assert "Cannot write" in message and "p.csv" in message and not list(folder.iterdir())


def test_a_damaged_model_is_refused_and_the_one_in_use_stays(launch, scans, starter, tmp_path):
    folder = shutil.copytree(starter.folder, tmp_path / "model")
    with (folder / "weights.safetensors").open("r+b") as file:
        file.seek(10**7)
        file.write(bytes(4096))
    app = launch(scans).listed()
    app.menu("Use another model…")
    app.answer_file_dialog(folder)
    assert "damaged" in app.dismiss_message() and app.window.in_use.models == [starter]


def test_switching_model_in_mid_prediction_gives_only_the_new_ones_answers(
    launch, scans, starter, tmp_path, gate, cache
):
    card = starter.card.model_copy(update={"name": "Other", "classes": starter.card.classes[::-1]})
    other = save_card(shutil.copytree(starter.folder, tmp_path / "other"), card)
    app = launch(scans).listed()
    app.menu("Use another model…")
    app.reopening(lambda: app.answer_file_dialog(other.folder))
    gate.set()
    entries, folder = app.classified().space.session.entries, ScanFolder(scans)
    new, old = (
        [each.prediction.call for each in Predictor(model, cache).predict_all(folder, folder.scans())]
        for model in (SavedModel.open(other.folder), starter)
    )
    assert [entry.call(app.model) for entry in entries] == new != old
    app.menu("Export Other predictions…")


def test_two_windows_and_a_command_share_a_cache_that_is_deleted_under_them(
    launch, synthetic, tmp_path, home, read_csv
):
    out = tmp_path / "p.csv"
    with subprocess.Popen([sys.executable, "-m", "octreview", "predict", synthetic, "--out", out]) as command:
        one = launch(synthetic).listed()
        one.until(lambda: one.space.session.answered[one.model])
        shutil.rmtree(home / "cache", ignore_errors=True)
        two = launch(synthetic, reader="Bo").listed()
        two.until(lambda: command.poll() is not None)
    calls = [[entry.call(app.model) for entry in app.classified().space.session.entries] for app in (one, two)]
    assert calls[0] == calls[1] == [row["prediction"] for row in read_csv(out)] and all(calls[0])


def open_map(app):
    app.control(Qt.Key.Key_2)
    app.space.analysis.show_page("Map")


def open_training_dialog(app):
    app.control(Qt.Key.Key_T)
    app.dialog(TrainingDialog)


@pytest.mark.parametrize(
    ("work", "start"),
    [
        ("octreview.scans.folder.read_frame", lambda app: app.press(Qt.Key.Key_G)),
        ("octreview.inference.runners.classifier_runner.class_activation", lambda app: app.press(Qt.Key.Key_H)),
        ("octreview.gui.analysis.map_page.map_of", open_map),
        ("octreview.training.runs.preview.survey", open_training_dialog),
        ("octreview.scans.listing.walk._listing", lambda app: app.press(Qt.Key.Key_F5, wait=False)),
        ("octreview.review.project.file.back_up", lambda app: app.press(Qt.Key.Key_F5, wait=False)),
        (
            "octreview.gui.common.download.fetch_weights",
            lambda app: app.window.workers.downloader.start("test_resnet.r160_in1k"),
        ),
    ],
)
def test_quitting_never_waits_on_screen_and_keeps_the_grades(launch, scans, hold, backbone, work, start):
    backbone("test_resnet.r160_in1k")
    app = launch(scans).classified()
    app.press("3")
    entered, released = hold(work)
    start(app)
    app.until(entered.is_set)
    assert app.window.close()
    released.set()
    app.window.join()
    assert [record.value for record in Project().history()] == ["DRUSEN"] and not crash_log.log_file().exists()


def start_report(app, folder):
    app.control(Qt.Key.Key_R)
    app.click(app.dialog(ReportDialog).export)
    app.answer_file_dialog(folder / "r.html")


def start_audit(app, folder):
    app.control(Qt.Key.Key_2)
    app.space.analysis.show_page("Audit")
    app.until(app.space.analysis.page.isVisible)
    app.click(app.space.analysis.page.start)


@pytest.mark.parametrize(
    ("work", "start", "title"),
    [
        ("octreview.gui.actions.exports.write_error_report", start_report, "Export"),
        ("octreview.gui.analysis.audit_page.audit", start_audit, "Audit"),
        ("octreview.gui.actions.adapting.adapt_to", lambda app, _: app.menu("Adapt MoE to my grades…"), "Adapting"),
    ],
)
def test_quitting_asks_before_it_cancels_what_the_user_ordered(launch, scans, tmp_path, hold, work, start, title):
    app = launch(scans).classified()
    app.press("3")
    entered, released = hold(work)
    (folder := tmp_path / "out").mkdir()
    start(app, folder)
    app.until(entered.is_set)
    assert not app.window.close()
    question = app.dialog(QMessageBox)
    assert f"Not finished: {title}" in question.text()
    app.click(next(each for each in question.buttons() if "Quit" in each.text()))
    assert not app.window.isVisible()
    released.set()
    app.window.join()
    assert not list(folder.iterdir()) and len(Project().history()) == 1


@pytest.mark.qt_no_exception_capture
def test_an_unexpected_error_gives_one_dialog_and_a_log_without_names(launch, scans, monkeypatch):
    app = launch(scans).listed()
    for owner, name in ((sys, "excepthook"), (threading, "excepthook")):
        monkeypatch.setattr(owner, name, getattr(owner, name))
    monkeypatch.setattr(crash_log, "listeners", [])
    CrashNotices(app.window)
    for _ in range(3):
        QTimer.singleShot(0, lambda: {}[app.titles[0]])
    assert "Unexpected KeyError" in (message := app.dismiss_message()) and str(crash_log.log_file()) in message
    app.press("1")
    assert not any(box.isVisible() for box in app.window.findChildren(QMessageBox)) and app.grades[0] == "CNV"
    assert "KeyError" in (log := crash_log.log_file().read_text("utf-8")) and "CNV" not in log and "1000" not in log


def test_a_backup_that_keeps_failing_is_reported_once(launch, scans):
    app = launch(scans).listed()
    app.press("1")
    Project().path.with_name("project.octreview.backups").write_text("a file where the folder should be")
    for _ in range(3):
        app.space.state.back_up()
    assert "no copy of it can be kept" in app.dismiss_message()
    app.press("2")
    assert app.grades[:2] == ["CNV", "DME"]
    assert not any(box.isVisible() for box in app.window.findChildren(QMessageBox))
