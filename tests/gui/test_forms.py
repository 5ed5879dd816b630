"""A form is made in its dialog, answered from the keyboard, compared and adjudicated."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QMessageBox
from reading_centre import fluid_form, form_of, write_clinic

from octreview.gui.forms.agreement_dialog import AgreementDialog
from octreview.gui.forms.dialog import FormDialog
from octreview.review.forms.files import open_form
from octreview.review.project.file import Project

Key, Modifier = Qt.Key, Qt.KeyboardModifier
SPECIAL = {"\n": Key.Key_Return, "\t": Key.Key_Tab}


@pytest.fixture
def volume(tmp_path):
    return write_clinic(tmp_path / "clinic") / "c.tif"


def type_keys(app, keys):
    for key in keys:
        app.press(SPECIAL.get(key, key))


def recorded():
    return [(record.asked.code, record.value) for record in Project().history()]


def test_two_readers_answer_by_keys_and_a_third_decides_what_differs(launch, volume, tmp_path, read_csv):
    Project().set_form(fluid_form())
    app = launch(volume, reader="Ann", blind=True).listed()
    type_keys(app, "1112.5\n12\n1wax 1\n")
    assert recorded() == [
        *(("quality", "good"), ("fluid", "yes"), ("height", "12.5")),
        *(("others", "tear"), ("others", "atrophy; tear"), ("activity", "active"), ("comment", "wax 1")),
    ]
    app.reopening(lambda: app.window.reader.hand_over("Bo"))
    panel = app.space.review.reader.grades
    assert panel.heading.text() == "Answered: 0 of 5" and panel.card.others.isHidden()
    type_keys(app, "\t1")
    app.press(Key.Key_Backtab, Modifier.ShiftModifier)
    app.click(panel.list.lines[fluid_form().questions[0].item])
    type_keys(app, "1\t80\t21\n1\t")
    assert panel.outcome.text() == "End of the list."

    app.reopening(lambda: app.window.reader.change(reader="Cy", blind=False))
    app.menu("Agreement…")
    dialog = app.dialog(AgreementDialog)
    assert [row[0] for row in dialog.rows[1:4]] == ["Quality", "Fluid", "Height (µm)"]
    assert dialog.plot.isVisible() and dialog.plot.renderer().isValid()
    app.reopening(lambda: app.click(dialog.buttons[0]))
    card = app.space.review.reader.grades.card
    assert (card.question.code, card.others.text()) == ("height", "Ann: 12.5 µm\nBo: 80 µm")
    type_keys(app, "75\n")
    app.menu("Export answers…")
    app.answer_file_dialog(tmp_path / "a.csv")
    app.until((tmp_path / "a.csv").exists)
    assert [row["answer"] for row in read_csv(tmp_path / "a.csv") if row["role"] == "adjudicator"] == ["75"]


def test_a_choice_past_the_tenth_has_a_key_that_a_finding_shares(launch, volume):
    Project().set_form(form_of(type="one-choice", choices=list("abcdefghijkl")))
    launch(volume).listed().press("2", Modifier.AltModifier)
    assert recorded() == [("q", "l")]


def test_a_blinded_reader_takes_up_a_form_without_seeing_a_scan_in_the_open(launch, volume, qtbot):
    app = launch(volume, reader="Ann", blind=True).listed()
    app.menu("Grading form…")
    dialog = app.dialog(FormDialog)
    app.click(dialog.add)
    qtbot.keyClicks(dialog.editor.text, "Fluid")
    app.reopening(lambda: app.click(dialog.use))
    assert "fluid" in Project().form().by_code and app.space.session.role.blind


def test_a_form_is_made_saved_and_used(launch, volume, tmp_path, qtbot):
    app = launch(volume).listed()
    app.menu("Grading form…")
    dialog = app.dialog(FormDialog)
    editor = dialog.editor
    app.click(dialog.add)
    assert "no text" in dialog.problem.text() and not dialog.use.isEnabled()
    qtbot.keyClicks(editor.text, "Size of the lesion")
    app.choose(editor.type, "An ordered scale")
    editor.choices.setPlainText("small\nlarge\n")
    app.choose(editor.depends_on, "Only if “Diagnosis” is")
    qtbot.keyClick(dialog, Key.Key_Escape)
    app.dialog(QMessageBox).reject()
    app.click(dialog.save)
    app.answer_file_dialog(tmp_path / "mine.toml")
    app.until(lambda: "mine.toml" in dialog.notice.text())
    app.reopening(lambda: app.click(dialog.use))
    size = Project().form().by_code["size_of_the_lesion"]
    assert (size.choices, size.asked_if.answers) == (("small", "large"), ("CNV",))
    assert open_form(tmp_path / "mine.toml") == Project().form()
    assert QApplication.activeModalWidget() is None and app.space.review.reader.grades.list is not None


def test_the_size_of_a_sample_says_what_is_drawn(launch, volume):
    Project().set_form(fluid_form())
    app = launch(volume).listed()
    app.choose(app.space.list_panel.controls.worklist, "Random sample")
    assert app.space.list_panel.controls.sample_size.text() == "50 series"


def test_a_text_that_is_undone_can_be_typed_again_and_undo_goes_on_past_it(launch, volume):
    Project().set_form(fluid_form())
    app = launch(volume).listed()
    type_keys(app, "1112\n\n1wax\n")
    app.control(Key.Key_Z)
    type_keys(app, "fox\n")
    assert recorded()[-3:] == [("comment", "wax"), ("comment", ""), ("comment", "fox")]
    for _ in range(2):
        app.control(Key.Key_Z)
    app.press("2")
    assert [(code, bool(answer)) for code, answer in recorded()[-3:]] == [
        *(("comment", False), ("activity", False), ("activity", True))
    ]
    app.control(Key.Key_Z)
    app.control(Key.Key_Y)
    assert recorded()[-1] == recorded()[-3]
