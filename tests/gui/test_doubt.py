"""Unfamiliar and unsure scans, the crop, and adapting."""

import shutil

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import Qt

from octreview.gui.common.table_dialog import TableDialog
from octreview.gui.viewer.crop_dialog import CropDialog
from octreview.imaging.drawn.distortions import CHANGES, distorted
from octreview.imaging.drawn.synthetic import synthetic_scan
from octreview.models.saved import SavedModel


def test_an_unfamiliar_scan_shows_no_class_and_rises_above_the_normal_ones(launch, scans):
    Image.fromarray(synthetic_scan("NORMAL", 5)[::-1]).save(scans / "NORMAL" / "NORMAL-4000-3.png")
    app = launch(scans).classified()
    app.choose(app.space.list_panel.controls.worklist, "Urgent first")
    listed = [app.space.session.entries[index] for index in app.space.state.scans.rows.indices]
    calls = [entry.answer(app.model).verdict.rstrip("?") for entry in listed]
    assert calls[-3:] == ["unfamiliar", "NORMAL", "NORMAL"] and "1 unfamiliar" in app.space.progress.text.text()
    app.space.list_panel.view.setFocus()
    for _ in range(6):
        app.press(Qt.Key.Key_Down)
    review = app.space.review
    assert review.side.panels[0].call.text() == "Unfamiliar" and "%" not in review.side.panels[0].remark.text()
    assert review.side.verdict.headline.text() == "No verdict" and review.side.verdict.reason.text().startswith(
        "Unfamiliar"
    )
    app.press(Qt.Key.Key_Down)
    assert "None of CNV, DME or drusen seen." in review.side.panels[0].remark.text()


def test_a_close_call_is_marked_and_has_its_own_list(launch, scans, starter):
    strict = starter.card.calibration.model_copy(update={"unsure_below": 1})
    app = launch(
        scans, [SavedModel(starter.folder, starter.card.model_copy(update={"calibration": strict}))]
    ).classified()
    app.choose(app.space.list_panel.controls.worklist, "Unsure or unfamiliar")
    panel = app.space.review.side.panels[0]
    assert len(app.titles) == 8 and "?" in panel.call.text() and panel.remark.text().startswith("Unsure.")


def test_the_crop_is_shown_and_its_correction_reaches_the_window_and_the_commands(
    launch, tmp_path, octreview, read_csv
):
    (folder := tmp_path / "exports").mkdir()
    for name in ("a", "b"):
        export = distorted(synthetic_scan("DME", ord(name)), CHANGES["Fundus image and footer"], 0)
        Image.fromarray(export).save(folder / f"{name}.png")
    app = launch(folder).classified()
    assert app.space.review.viewer.region.isVisible() and app.space.review.viewer.region.rect().left() >= 496
    assert [entry.call(app.model) for entry in app.space.session.entries] == ["DME", "DME"]

    def correct(act):
        app.control(Qt.Key.Key_B)
        app.reopening(lambda: act(app.dialog(CropDialog))).classified()
        octreview("predict", folder, "--out", tmp_path / "p.csv")
        calls = [entry.call(app.model) for entry in app.space.session.entries]
        assert [row["prediction"] for row in read_csv(tmp_path / "p.csv")] == calls
        return calls

    def to_the_fundus(dialog, all_of_them=False):
        dialog.sides[0].setValue(0)
        app.qtbot.wait(200)  # until the picture has been fitted to the dialog
        corner, target = (
            dialog.view.mapFromScene(dialog.frame.mapToScene(x, dialog.box.bottom)) for x in (dialog.box.right, 480)
        )
        for act, place in (
            (None, corner),
            (app.qtbot.mousePress, corner),
            (None, target),
            (app.qtbot.mouseRelease, target),
        ):
            app.qtbot.wait(50)  # pyqtgraph drops moves that follow each other closely
            act(dialog.view.viewport(), Qt.MouseButton.LeftButton, pos=place) if act else app.qtbot.mouseMove(
                dialog.view.viewport(), place
            )
        assert dialog.sides[2].value() == pytest.approx(480, abs=5)
        dialog.same_size.setChecked(all_of_them)
        app.click(dialog.apply)

    assert correct(to_the_fundus) == ["", "DME"]
    assert correct(lambda dialog: app.click(dialog.automatic)) == ["DME", "DME"]
    assert correct(lambda dialog: to_the_fundus(dialog, all_of_them=True)) == ["", ""]
    assert correct(lambda dialog: app.click(dialog.automatic)) == ["DME", "DME"]


def test_adapting_shows_before_and_after_and_switches_only_when_asked(launch, synthetic, tmp_path, octreview):
    clinic = shutil.copytree(synthetic, tmp_path / "clinic")
    app = launch(clinic).classified()
    app.menu("Adapt MoE to my grades…")
    assert "no grades by 'tester'" in app.dismiss_message()
    for key in np.repeat(list("1243"), 10):
        app.press(str(key))
    app.menu("Adapt MoE to my grades…")
    dialog = app.dialog(TableDialog)
    before, after = (float(cell[:-1]) for cell in dialog.rows[1][2:])
    assert (
        after > before
        and "20 patients was left out" in dialog.note.text()
        and app.window.in_use.models[0].card.name == "MoE"
    )
    app.reopening(lambda: app.click(dialog.buttons[0])).classified()
    assert app.window.in_use.models[0].card.name == "MoE adapted"
    assert [entry.call(app.model) for entry in app.space.session.entries] == app.grades
