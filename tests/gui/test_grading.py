import threading
from dataclasses import replace

import pytest
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication, QInputDialog

from octreview.errors import UserError
from octreview.review.project.file import Project


@pytest.fixture
def slow_disk(monkeypatch):
    """Holds every grade until it is set."""
    gate, add = threading.Event(), Project.add
    monkeypatch.setattr(Project, "add", lambda *arguments, **named: gate.wait(60) and add(*arguments, **named))
    return gate


def test_one_key_grades_and_moves_on_and_the_grades_come_back(launch, scans):
    app = launch(scans).classified()
    for key in "24uo":
        app.press(key)
    assert app.space.state.on_screen.index == 4
    assert Project().history()[0].shown == (("MoE", app.space.session.entries[0].call(app.model)),)
    app.close()
    assert launch(scans).listed().grades[:5] == ["DME", "NORMAL", "UNGRADABLE", "OTHER", ""]


def test_a_quick_run_of_keys_lands_on_consecutive_scans_and_stops_at_the_end(launch, scans):
    app = launch(scans / "DME").classified()
    for key in "321":
        app.press(key, wait=False)
    app.listed()
    assert app.grades == ["DRUSEN", "DME"]
    assert "End of the list" in app.space.review.side.grades.outcome.text()


def test_undo_goes_back_and_only_adds_rows(launch, scans):
    app = launch(scans).listed()
    app.click(app.space.review.side.grades.buttons["DME"])
    app.listed().press(Qt.Key.Key_Up)
    assert app.space.review.side.grades.buttons["DME"].isChecked()
    app.press("3")
    app.control(Qt.Key.Key_Z)
    assert (app.space.state.on_screen.index, app.grades[0]) == (0, "DME")
    app.press(Qt.Key.Key_Delete)
    assert [row.value for row in Project().history()] == ["DME", "DRUSEN", "DME", ""]


def test_a_grade_that_cannot_be_saved_is_shown_as_not_saved(launch, scans, monkeypatch):
    def full(*_, **named):
        raise UserError("The disk is full.")

    monkeypatch.setattr(Project, "add", full)
    app = launch(scans).listed()
    app.click(app.space.review.side.grades.buttons["CNV"])
    assert app.dismiss_message() == "The disk is full."
    assert (app.space.state.on_screen.index, app.grades[0]) == (0, "")
    assert not app.space.review.side.grades.buttons["CNV"].isChecked()


def test_a_grade_on_its_way_to_disk_survives_closing(launch, scans, slow_disk):
    app = launch(scans).listed()
    app.press("4", wait=False)
    app.window.close()
    assert app.window.isVisible()
    slow_disk.set()
    app.until(app.window.isHidden)
    assert [row.value for row in Project().history()] == ["NORMAL"]


def test_digits_grade_nothing_in_the_search_box_or_with_the_scan_out_of_sight(launch, scans):
    app = launch(scans).listed()
    app.control(Qt.Key.Key_F)
    for key in "3000":
        app.press(key)
    assert app.space.state.scans.rows.indices == [4, 5]
    app.control(Qt.Key.Key_2)
    app.press("1")
    assert Project().history() == []


def test_another_reader_starts_with_no_grades(launch, scans):
    app = launch(scans).listed()
    app.press("1")
    app.window.reader.ask()
    dialog = app.dialog(QInputDialog)
    dialog.setTextValue("second")
    dialog.accept()
    app.until(lambda: app.space.session.role.reader == "second")
    assert not any(app.listed().grades)
    app.close()
    assert launch(reader="").window.role.reader == "second"


def test_the_first_grade_asks_who_is_reading_and_is_then_theirs(launch, scans):
    app = launch(scans, reader="").listed()
    app.press(Qt.Key.Key_Down)
    app.press("2", wait=False)
    app.dialog(QInputDialog).reject()
    app.activate()
    assert "Not saved" in app.space.review.side.grades.outcome.text() and not Project().path.exists()
    app.press("2", wait=False)
    assert app.answer_text_dialog(" Jose\u0301 ") == ""
    app.listed().press("3")
    assert app.grades[:3] == ["", "DME", "DRUSEN"] and app.window.reader_button.text() == "Reader: José"
    app.close()

    # The next person at this login is asked too, and is offered the last name.
    app = launch(scans, reader="").listed()
    app.control(Qt.Key.Key_Home)
    for _ in range(2):
        app.press(Qt.Key.Key_Down)
    app.press("n", wait=False)
    assert app.answer_text_dialog("Bo") == "José"
    for key in [*"mine", Qt.Key.Key_Return, "1"]:
        app.press(key)
    assert app.grades[:3] == ["", "", "CNV"]
    assert [(each.reader, each.value) for each in Project().history()[2:]] == [("Bo", "mine"), ("Bo", "CNV")]

    app.window.reader_button.names.aboutToShow.emit()
    choices = {action.text(): action for action in app.window.reader_button.names.actions()}
    assert list(choices) == ["Bo", "José", "", "Someone else…"]
    assert app.reopening(choices["José"].trigger).grades[:3] == ["", "DME", "DRUSEN"]
    app.close()
    assert launch(scans, reader="JOSÉ").listed().grades[:3] == ["", "DME", "DRUSEN"]


def test_the_keys_follow_the_projects_classes_and_never_a_models(launch, scans, starter):
    backwards = replace(starter, card=starter.card.model_copy(update={"classes": starter.card.classes[::-1]}))
    app = launch(scans, [backwards]).listed()
    app.press("1")
    app.menu("Grading classes…")
    app.answer_text_dialog("amd")
    assert "between 2 and 30" in app.dismiss_message()
    app.menu("Grading classes…")
    app.reopening(lambda: app.answer_text_dialog("amd, Normal, other"))
    app.press("1")
    assert list(app.space.review.side.grades.buttons) == ["AMD", "NORMAL", "OTHER", "UNGRADABLE"]
    assert app.grades[:2] == ["CNV", "AMD"]


def test_exports_equal_the_commands(launch, scans, tmp_path, octreview, read_csv):
    app = launch(scans).classified()
    app.press("2")
    for command, modifier in (
        ("predict", Qt.KeyboardModifier.NoModifier),
        ("grades", Qt.KeyboardModifier.ShiftModifier),
    ):
        exported = tmp_path / f"{command}.csv"
        app.control(Qt.Key.Key_E, modifier)
        app.answer_file_dialog(exported)
        app.until(exported.exists)
        octreview(command, scans, "--out", tmp_path / "command.csv")
        assert read_csv(exported) == read_csv(tmp_path / "command.csv") != []


@pytest.mark.parametrize(("gap_ms", "marked", "is_shortcut"), [(0, False, False), (90, True, False), (90, False, True)])
def test_a_held_key_is_no_shortcut_even_where_qt_misses_the_repeat(launch, scans, gap_ms, marked, is_shortcut):
    native = launch(scans).listed().window.windowHandle()
    for kind, time in ((QEvent.Type.KeyRelease, 5000), (QEvent.Type.ShortcutOverride, 5000 + gap_ms)):
        event = QKeyEvent(kind, Qt.Key.Key_4, Qt.KeyboardModifier.NoModifier, "4", marked)
        event.setTimestamp(time)
        event.ignore()
        QApplication.sendEvent(native, event)
    assert event.isAccepted() != is_shortcut


def test_a_click_on_the_scan_takes_the_keyboard_back_from_the_search_box(launch, scans):
    app = launch(scans).listed()
    app.control(Qt.Key.Key_F)
    app.press("3")
    app.click(app.space.review.viewer.canvas.viewport())
    app.press("4")
    assert app.space.list_panel.controls.search.text() == "3" and app.grades[4] == "NORMAL"


def test_the_window_stays_open_to_say_that_the_last_note_was_not_saved(launch, scans, monkeypatch):
    def full(*_, **named):
        raise UserError("The disk is full.")

    app = launch(scans).listed()
    monkeypatch.setattr(Project, "add", full)
    for key in "nsee":
        app.press(key)
    app.window.close()
    assert app.dismiss_message().endswith("Your note was: see")
    app.qtbot.wait(100)
    assert app.window.isVisible()


def test_moving_and_classifying_write_nothing_and_the_next_start_returns_there(launch, scans):
    app = launch(scans).classified()
    app.choose(app.space.list_panel.controls.worklist, "Least certain first")
    for _ in range(3):
        app.press(Qt.Key.Key_Down)
    title = app.space.review.title.text()
    app.close()
    assert not Project().path.exists()
    again = launch().listed()
    again.until(lambda: again.space.review.title.text() == title)
    assert again.space.list_panel.controls.worklist.currentText() == "Least certain first"


def test_two_windows_lose_nothing_and_see_each_other(launch, scans):
    first, second = launch(scans).listed(), launch(scans).listed()
    for key in [*"nfluid", Qt.Key.Key_Return]:
        second.press(key)
    first.activate()
    for key in "x2":
        first.press(key)

    def work(app):
        return {topic.kind: each.value for (_, topic), each in app.space.session.entries[0].work.latest.items()}

    first.until(lambda: work(first) == work(second) == {"note": "fluid", "flag": "yes", "answer": "DME"})
