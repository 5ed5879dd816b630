"""A full disk, or scans or a project that go, is named by whichever part of the window meets it."""

import shutil
from contextlib import nullcontext

import pytest
from clinic import write_visit
from drawn_eye import call_everything_normal, read_outlines_off_pictures, save_stand_in
from PySide6.QtCore import Qt
from reading_centre import fluid_form

from octreview.gui.actions.visit_page import VisitPageDialog
from octreview.gui.common.preferences import Preferences
from octreview.gui.drawing.dialogs import ExportDialog
from octreview.gui.follow_up.care_dialog import CareDialog
from octreview.gui.forms.dialog import FormDialog
from octreview.inference.predictor import Predictor
from octreview.review.project.file import Project


@pytest.fixture
def app(launch, tmp_path, monkeypatch, starter, octreview):
    """The visit has an answer and outlines."""
    read_outlines_off_pictures(monkeypatch)
    monkeypatch.setattr(Predictor, "predict", call_everything_normal)
    clinic, segmenter = tmp_path / "clinic", save_stand_in(tmp_path / "segmenter")
    write_visit(clinic, "p1", "OD", "2026-01-05", fluid_um=100, slices=3)
    Project().set_form(fluid_form())
    given = tmp_path / "given"
    octreview("measure", clinic, "--model", segmenter.folder, "--out", tmp_path / "m.csv", "--outlines", given)
    octreview("outlines", clinic, "--import", given, "--reader", "tester")
    app = launch(clinic, [starter, segmenter]).measured()
    app.space.state.scans.go_to(1)
    app.listed().press("1")
    return app


def export_measurements(app, out):
    app.menu("Export measurements…")
    app.answer_file_dialog(out / "m.csv")


def export_answers(app, out):
    app.menu("Export answers…")
    app.answer_file_dialog(out / "a.csv")


def export_outlines(app, out):
    app.menu("Export outlines and marks…")
    app.dialog(ExportDialog).accept()
    app.answer_file_dialog(out)


@pytest.mark.parametrize(
    ("gone", "cause"), [(None, "file too large"), ("clinic", "scans is gone"), ("home/data", "moved or deleted")]
)
def test_no_export_leaves_a_part_of_itself(app, tmp_path, full_disk, gone, cause):
    (out := tmp_path / "out").mkdir()
    if gone:
        shutil.rmtree(tmp_path / gone)
    for export in (export_measurements, export_answers, export_outlines):
        with nullcontext() if gone else full_disk():
            export(app, out)
            assert cause in app.dismiss_message()
    assert not any(path.is_file() for path in out.rglob("*"))


def test_a_page_is_neither_half_saved_nor_made_without_its_scans(app, tmp_path, full_disk):
    app.menu("Print this visit…")
    app.click(app.dialog(VisitPageDialog).save)
    with full_disk():
        app.answer_file_dialog(tmp_path / "page.pdf")
        assert "disk full" in app.dismiss_message() and not (tmp_path / "page.pdf").exists()
    shutil.rmtree(tmp_path / "clinic")
    app.menu("Print this visit…")
    assert "scans is gone" in app.dismiss_message()


def test_an_answer_an_acuity_and_a_form_that_meet_a_full_disk_change_nothing(app, full_disk):
    before = Project().history(), Project().form()
    with full_disk():
        app.press("1")
        assert "Cannot write to the project" in app.dismiss_message()
        app.menu("Grading form…")
        dialog = app.dialog(FormDialog)
        dialog.chosen.emit(fluid_form(comment=None))
        assert "Cannot write to the project" in app.dismiss_message() and dialog.isVisible()
        dialog.accept()
        app.activate()
        app.menu("Follow-up of this eye")
        app.until(lambda: app.space.page.follow_up.settled)
        app.press(Qt.Key.Key_A)
        app.qtbot.keyClicks(app.dialog(CareDialog).text, "6/12")
        app.qtbot.keyClick(app.dialog(CareDialog).text, Qt.Key.Key_Return)
        assert "Cannot write to the project" in app.dismiss_message()
    assert (Project().history(), Project().form()) == before


def test_blinding_that_cannot_be_remembered_is_said(launch, home, full_disk):
    app = launch()
    assert Preferences().save()
    earlier = (home / "data" / "settings.ini").read_bytes()
    with full_disk():
        app.window.reader.toggle_blinding()
        app.until(lambda: "settings cannot be saved" in app.window.notice.text.text())
    assert (home / "data" / "settings.ini").read_bytes() == earlier
    assert Preferences().save() and (home / "data" / "settings.ini").read_bytes() != earlier
