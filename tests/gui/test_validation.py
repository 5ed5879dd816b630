"""Another tool's predictions are validated in the window, and their errors are judged and reported."""

import threading
from types import SimpleNamespace

import pytest
from other_tool import write_other_tools_predictions
from PySide6.QtCore import Qt

from octreview.analysis.validation.operating_point import OperatingPoint
from octreview.evaluation.estimates import Resampled
from octreview.gui.actions.report_dialog import ReportDialog
from octreview.gui.actions.validation_dialog import ValidationDialog


def page(app):
    tab = app.space.analysis
    app.until(lambda: tab.up_to_date and tab.page.isVisible())
    return tab.page


def exported(app, path):
    app.answer_file_dialog(path)
    app.until(lambda: path.exists() and not app.window.workers.long.titles)
    app.activate()
    return path.read_text("utf-8-sig")


def test_a_predictions_file_is_a_model_in_every_view(launch, scans, tmp_path):
    theirs = write_other_tools_predictions(scans, tmp_path / "theirs.csv")
    app = launch(scans).classified()
    app.control(Qt.Key.Key_R, Qt.KeyboardModifier.ShiftModifier)
    page(app)
    app.menu("Use another tool's predictions…")
    app.reopening(lambda: app.answer_file_dialog(theirs)).classified()
    tab, validation = app.space.analysis, page(app)
    assert validation is tab.validation_page and "1 not in the predictions file" in tab.basis.text()

    app.choose(validation.view, "For each label")
    app.choose(validation.point.choice, "For any disease")
    rows = page(app).tables.views[0].rows
    assert [(row[0], len(row[1].entries), row[-1][-3:]) for row in rows[1:4]] == [
        (label, 2, "2/2") for label in ("CNV", "DME", "DRUSEN")
    ]
    app.click(tab.report)
    app.click(app.dialog(ValidationDialog).export)
    figures = exported(app, tmp_path / "v.csv")
    assert ",label,DME," in figures and ",operating point," in figures and "theirs" not in figures

    app.choose(tab.model, "theirs.csv")
    tab.show_page("Compare")
    assert page(app).tables.views[0].rows[0][:2] == ["Accuracy", "57.1%"]
    tab.show_page("Confusion")
    assert page(app).matrix.full_counts[1:3].tolist() == [[0, 1, 0, 0, 1, 0], [2, 0, 0, 0, 0, 0]]

    app.control(Qt.Key.Key_Tab)
    errors = page(app)
    app.until(lambda: errors.heading.text() == "1 of 2: label DRUSEN, called CNV")
    app.press("n")
    app.qtbot.keyClicks(app.window.focusWidget(), "1 cyst")
    for key in (Qt.Key.Key_Return, "2", "4"):
        app.press(key)
    for key, ambiguous in ((Qt.Key.Key_Z, "0"), (Qt.Key.Key_Y, "1"), (Qt.Key.Key_Z, "0")):
        app.control(key)
        assert page(app).panel.counts[3].text() == ambiguous
    app.press("3")
    app.press(Qt.Key.Key_Left)
    assert page(app) is errors and not any(app.grades)
    assert [count.text() for count in errors.panel.counts] == list("01100")
    assert errors.notes.note.text() == "1 cyst" and "Corrected label: CNV" in errors.panel.outcome.text()

    app.click(errors.export_labels)
    assert exported(app, tmp_path / "l.csv").count(",CNV,DRUSEN,,label wrong") == 1
    app.click(tab.report)
    dialog = app.dialog(ReportDialog)
    app.click(dialog.tick_all)
    app.click(dialog.export)
    report = exported(app, tmp_path / "r.html")
    assert "Judged by tester: both are present" in report and "Note by tester: 1 cyst" in report

    choice = app.space.state.choice
    choice.choose(next(each for each in choice.worklists if each.name == "theirs.csv differs from the label"))
    assert sorted(title.partition("/")[0] for title in app.titles) == ["DME", "DRUSEN", "DRUSEN"]


def test_one_click_maps_a_usual_label_and_a_mistake_leaves_the_controls_at_hand(launch, scans):
    (scans / "DRUSEN").rename(scans / "AMD")
    app = launch(scans).classified()
    app.menu("Validate the models here")
    app.reopening(lambda: app.click(page(app).usual_mapping)).classified()
    validation = page(app)
    assert app.space.session.folder.corrections.mapping == {"AMD": ("CNV", "DRUSEN")}
    assert validation is app.space.analysis.validation_page and validation.usual_mapping.isHidden()
    app.choose(validation.view, "For each label")
    app.qtbot.keyClicks(validation.bands, "50")
    app.qtbot.keyClick(validation.bands, Qt.Key.Key_Return)
    assert not page(app).tables.views[0].rows and validation.bands.isVisible()


@pytest.fixture
def resampling(monkeypatch):
    """Counts each resampling, and holds it until `go_on` is set."""
    held, resample = SimpleNamespace(begun=0, go_on=threading.Event()), Resampled.of

    def slowly(*arguments):
        held.begun += 1
        held.go_on.wait(60)
        return resample(*arguments)

    monkeypatch.setattr(Resampled, "of", slowly)
    return held


def start_validating(app, resampling):
    app.control(Qt.Key.Key_R, Qt.KeyboardModifier.ShiftModifier)
    running = app.space.analysis.running
    app.until(lambda: resampling.begun and running.task.cancel.isVisible())
    return running


def test_a_cancelled_validation_stops_and_waits_to_be_asked_for_again(launch, scans, resampling):
    app = launch(scans).classified()
    running = start_validating(app, resampling)
    app.click(running.task.cancel)
    assert running.restart.isVisible() and not running.task.isVisible()
    resampling.go_on.set()
    assert not page(app).tables.views[0].rows and page(app).view.isVisible()

    app.space.analysis.refresh(changed=True)  # as when a model answers
    app.qtbot.wait(200)
    assert resampling.begun == 1 and running.restart.isVisible()

    app.press(Qt.Key.Key_Space)
    assert page(app).tables.views[0].rows and not running.isVisible()


def test_turning_the_page_gives_up_a_running_validation(launch, scans, resampling):
    app = launch(scans).classified()
    running = start_validating(app, resampling)
    app.control(Qt.Key.Key_Tab)
    resampling.go_on.set()
    assert page(app) is not app.space.analysis.validation_page
    assert resampling.begun == 1 and not running.isVisible()


def test_quitting_does_not_wait_for_the_rest_of_a_validation(launch, scans, resampling):
    app = launch(scans).classified()
    running = start_validating(app, resampling)
    app.window.quit()
    app.until(lambda: running.task.cancelled)
    resampling.go_on.set()
    app.window.join()
    assert resampling.begun == 1


def test_the_operating_point_that_is_saved_is_the_one_that_was_typed(launch, scans, tmp_path):
    app = launch(scans).classified()
    app.control(Qt.Key.Key_R, Qt.KeyboardModifier.ShiftModifier)
    point = page(app).point
    app.choose(point.choice, "For any disease")
    app.until(point.save.isEnabled)
    point.sensitivity.selectAll()
    app.qtbot.keyClicks(point.sensitivity, "50")
    app.until(point.save.isEnabled)
    app.click(point.save)
    app.answer_file_dialog(file := tmp_path / "p.json")
    app.until(file.exists)
    assert OperatingPoint.read(file).sensitivity == 0.5
