import shutil

import numpy as np
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication

from octreview.gui.browser.folder_dialog import FolderDialog


def turn_wheel(app, notches):
    canvas = app.space.review.viewer.canvas.viewport()
    place, keys = QPointF(canvas.rect().center()), (Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier)
    turn = QWheelEvent(place, place, QPoint(), QPoint(0, -120 * notches), *keys, Qt.ScrollPhase.NoScrollPhase, False)
    QApplication.sendEvent(canvas, turn)
    app.until(lambda: app.space.state.grader.idle)


def about(app):
    app.until(lambda: app.window.folder_strip.summary)
    app.control(Qt.Key.Key_I)
    return app.dialog(FolderDialog)


def apply(app, dialog):
    return app.reopening(lambda: app.click(dialog.apply)).classified()


def test_a_dicom_volume_opens_scrolls_and_is_classified(launch, tmp_path, slices, write_dicom):
    deep = slices.astype(np.uint16) * 16 + 5
    for name in ("IM1", "IM2"):
        write_dicom(tmp_path / "export" / name, deep, bits=12)
    app = launch(tmp_path / "export").classified()
    review, entries = app.space.review, app.space.session.entries
    assert all(entry.call(app.model) for entry in entries) and len({entry.call(app.model) for entry in entries}) > 1
    assert (
        review.header.identity.text() == "Patient P 7  ·  OS  ·  2026-03-14" and "11.3 × 3.9 µm" in review.facts.text()
    )
    app.choose(app.space.list_panel.controls.worklist, "All scans")
    app.press(Qt.Key.Key_Home)
    turn_wheel(app, 1)
    app.press(Qt.Key.Key_Down)
    assert review.title.text().startswith("IM1, slice 3") and np.array_equal(review.viewer.image.image, deep[2])
    assert review.side.panels[0].call.text().startswith(entries[2].call(app.model))
    turn_wheel(app, 4)
    assert review.title.text().startswith("IM1, slice 5")
    app.press(Qt.Key.Key_1)
    app.close()
    assert launch(tmp_path / "export").listed().grades == [""] * 4 + ["CNV"] + [""] * 5


def test_the_summary_says_what_was_skipped_and_a_correction_holds_for_the_commands(
    launch, scans, tmp_path, octreview, read_csv
):
    data = tmp_path / "clinic"
    for name, path in zip(("Ann/a.png", "Bo/b.png", "Bo/fundus.png"), scans.glob("*/*"), strict=False):
        (data / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, data / name)
    app = launch(data).listed()
    dialog = about(app)
    assert app.window.folder_strip.text.text() == "2 scans, no patients, no labels, 1 skipped"
    assert "localizer or fundus image, not a B-scan: Bo/fundus.png" in dialog.text.toPlainText()
    app.qtbot.keyClick(dialog.patients, Qt.Key.Key_Down)
    assert [entry.scan.patient for entry in apply(app, dialog).space.session.entries] == ["Ann", "Bo"]
    octreview("scan", data, "--out", tmp_path / "s.csv")
    assert [row["patient"] for row in read_csv(tmp_path / "s.csv")] == ["Ann", "Bo"]


def test_amd_is_left_out_until_it_is_mapped_to_cnv_or_drusen(launch, scans):
    (scans / "CNV").rename(scans / "AMD")
    app = launch(scans).classified()
    dialog = about(app)
    assert app.window.folder_strip.warning.text() == "Not scored: AMD"
    app.qtbot.keyClick(dialog.mappings["AMD"], Qt.Key.Key_Down)
    assert dialog.mappings["AMD"].currentText() == "CNV or DRUSEN"
    apply(app, dialog).control(Qt.Key.Key_2)
    app.until(lambda: app.space.analysis.cohort and app.space.analysis.up_to_date)
    confusion = app.space.analysis.page.matrix
    assert confusion.classes == ["AMD", "DME", "NORMAL"] and confusion.counts.sum(1).tolist() == [4, 2, 2]
