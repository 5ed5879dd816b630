import sys
import threading
from xml.etree import ElementTree

import openpyxl
import pypdfium2
import pytest
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtPrintSupport import QPrintDialog

from octreview.gui.actions.report_dialog import ReportDialog
from octreview.gui.actions.visit_page import VisitPageDialog
from octreview.gui.common.long_task import TaskDialog
from octreview.reports.errors import pages as error_pages
from octreview.review.project.record import NOTE


@pytest.fixture
def app(launch, scans):
    """With CNV and DRUSEN swapped, so that there are errors."""
    for path in [*scans.glob("CNV/*"), *scans.glob("DRUSEN/*")]:
        other = "CNV" if path.parent.name == "DRUSEN" else "DRUSEN"
        path.rename(scans / other / path.name.replace(path.parent.name, other))
    app = launch(scans).classified()
    app.control(Qt.Key.Key_2)
    app.until(lambda: app.space.analysis.up_to_date)
    return app


def export(app, path, prepare=lambda dialog: None):
    app.control(Qt.Key.Key_R)
    prepare(dialog := app.dialog(ReportDialog))
    app.click(dialog.export)
    app.answer_file_dialog(path)


def test_the_reports_counts_are_the_confusion_views(app, tmp_path):
    counts = app.space.analysis.page.matrix.counts
    export(app, out := tmp_path / "r.xlsx")
    app.until(out.exists)
    summary, cases = (list(sheet.values) for sheet in openpyxl.load_workbook(out))
    rows = {row[0]: row[1:] for row in summary}
    assert [list(rows[name][:5]) for name in ("CNV", "DME", "DRUSEN", "NORMAL")] == counts.tolist()
    assert (rows["DRUSEN called CNV"][0], rows["CNV called DRUSEN"][0]) == (counts[2, 0], counts[0, 2])
    assert len(cases) - 1 == counts[2, 0] + counts[0, 2] > 0


def test_a_pdf_is_dark_on_white_whatever_the_windows_colours(app, tmp_path):
    export(app, out := tmp_path / "r.pdf")
    app.until(out.exists)
    page = pypdfium2.PdfDocument(out)[0]
    text, image = page.get_textpage(), page.render(3).to_pil().convert("L")
    for words in ("errors", "the data set's labels", "CNV called DRUSEN"):
        left, bottom, right, top = text.get_charbox(text.search(words).get_next()[0])
        box = (left, page.get_height() - top, right, page.get_height() - bottom)
        assert image.crop([3 * each for each in box]).getextrema()[0] < 80


def test_only_ticked_notes_go_out(app, tmp_path):
    app.control(Qt.Key.Key_1)
    for index, entry in enumerate(app.space.session.entries):
        app.space.state.scans.go_to(index)
        app.listed().press("n")
        app.qtbot.keyClicks(app.window.focusWidget(), f"remark {index}")
        app.press(Qt.Key.Key_Return)
        assert entry.work.standing(NOTE)
    ticked = []

    def tick_one(dialog):
        assert dialog.notes.count() > 1
        dialog.notes.item(0).setCheckState(Qt.CheckState.Checked)
        ticked.append(dialog.notes.item(0).text())

    export(app, out := tmp_path / "r.csv", tick_one)
    app.until(out.exists)
    assert out.read_text("utf-8").count("remark") == out.read_text("utf-8").count(ticked[0]) == 1


def test_a_cancelled_export_leaves_no_file(app, tmp_path, monkeypatch):
    drawing, cancelled, draw = threading.Event(), threading.Event(), error_pages.picture

    def slowly(*arguments, **options):
        drawing.set()
        cancelled.wait(60)
        return draw(*arguments, **options)

    monkeypatch.setattr(error_pages, "picture", slowly)
    (folder := tmp_path / "out").mkdir()
    export(app, folder / "r.pdf")
    app.until(drawing.is_set)
    app.click(app.dialog(TaskDialog).cancel)
    cancelled.set()
    app.close()
    assert list(folder.iterdir()) == []


def test_a_plot_is_saved_as_png_and_svg(app, tmp_path):
    for name in ("m.png", "m.svg"):
        menu = app.space.analysis.save.menu()
        menu.aboutToShow.emit()
        menu.actions()[0].trigger()
        app.answer_file_dialog(tmp_path / name)
        app.until((tmp_path / name).exists)
    assert Image.open(tmp_path / "m.png").width == 3 * app.space.analysis.page.table.width()
    assert "DRUSEN" in "".join(ElementTree.parse(tmp_path / "m.svg").getroot().itertext())


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the print dialog is the system's own")
def test_a_visits_page_shows_a_note_still_being_typed_and_prints_as_one_page(launch, scans, tmp_path):
    app = launch(scans).classified()
    for key in (Qt.Key.Key_Down, "x", "2", Qt.Key.Key_Up, "n"):
        app.press(key)
    app.qtbot.keyClicks(app.window.focusWidget(), "fluid nasally")
    app.menu("Print this visit…")
    dialog = app.dialog(VisitPageDialog)
    assert all(
        words in dialog.page.toPlainText()
        for words in ("Patient 1000", "fluid nasally", "DME on scan 2", "Flagged by tester: scan 2")
    )
    app.click(dialog.print)
    printing = app.dialog(QPrintDialog)
    printing.printer().setOutputFileName(str(out := tmp_path / "printed.pdf"))
    printing.done(QPrintDialog.DialogCode.Accepted)
    app.close()
    (page,) = pypdfium2.PdfDocument(out)
    assert all(words in page.get_textpage().get_text_range() for words in ("fluid nasally", "Not a medical device"))


def test_a_scan_without_a_patient_has_a_page_of_its_own(launch, scans, tmp_path):
    (loose := tmp_path / "loose").mkdir()
    for name, path in zip(("a.png", "b.png"), scans.glob("CNV/*"), strict=True):
        path.rename(loose / name)
    app = launch(loose).classified()
    app.control(Qt.Key.Key_P)
    app.click(app.dialog(VisitPageDialog).save)
    app.answer_file_dialog(out := tmp_path / "s.html")
    app.until(app.window.notice.open.isVisible)
    assert all(words in out.read_text("utf-8") for words in ("Patient not recorded: a.png", ">1 scan<"))
