"""The scan's share of the screen, its bearings, and what the side panel says of the models."""

from dataclasses import replace

import numpy as np
import pytest
from drawn_eye import call_everything_normal, read_outlines_off_pictures, save_stand_in, write_export
from made_up import made_up_prediction
from PIL import Image
from PySide6.QtCore import QEvent, QRectF, Qt
from PySide6.QtWidgets import QApplication, QLabel

from octreview.domain.prediction import OTHER_DISEASE, Outcome
from octreview.inference.predictor import Predictor
from octreview.models.saved import SavedModel

SHIFT = Qt.KeyboardModifier.ShiftModifier
BELOW_TITLE_BAR = (1366, 746)  # of a screen of 1366 by 768


@pytest.fixture
def app(launch, tmp_path, starter, monkeypatch):
    """It shows the middle slice of a right eye, with two classifiers and a segmenter."""
    monkeypatch.setattr(Predictor, "predict", call_everything_normal)
    read_outlines_off_pictures(monkeypatch)
    second = SavedModel(starter.folder, starter.card.model_copy(update={"name": "Second"}))
    app = launch(write_export(tmp_path / "eye"), [starter, second, save_stand_in(tmp_path / "segmenter")]).measured()
    app.window.resize(*BELOW_TITLE_BAR)
    app.space.state.scans.go_to(6)
    return app.measured()


def scan_on_screen(viewer):
    height, width = viewer.image.image.shape
    return QRectF(viewer.canvas.on_screen((0, 0)), viewer.canvas.on_screen((width, height)))


def test_the_scan_has_half_of_the_screen_and_all_of_it_on_one_key(app):
    review, viewer = app.space.review, app.space.review.viewer
    usual = viewer.size()
    shown = scan_on_screen(viewer)
    assert app.window.size().toTuple() == BELOW_TITLE_BAR and shown.width() * shown.height() >= 1366 * 768 / 2

    app.press(Qt.Key.Key_F11)
    app.until(lambda: app.window.isFullScreen() and viewer.size() == app.window.size())
    app.press(".")
    assert "OD  ·  Slice 8 of 13" in viewer.canvas.annotations.heading
    app.press("x")
    assert app.space.session.entries[7].work.flagged and review.is_scan_alone
    app.press("n")  # a note must not be typed out of sight
    assert not review.is_scan_alone and review.notes.note.hasFocus()
    for key, modifier in ((Qt.Key.Key_Return, Qt.KeyboardModifier.NoModifier), (Qt.Key.Key_F, SHIFT)):
        app.press(key, modifier)
    assert review.is_scan_alone
    app.press(Qt.Key.Key_Escape)
    app.until(lambda: viewer.size() == usual and not app.window.isFullScreen())

    page = QLabel()
    app.space.show_page(page)
    assert not app.action("Flag").isEnabled() and not review.isVisible()
    app.press(Qt.Key.Key_Escape)
    assert review.isVisible() and app.action("Flag").isEnabled()


def test_the_scale_the_strip_and_the_pointer_tell_where_the_scan_lies(app):
    review = app.space.review
    canvas, localizer = review.viewer.canvas, review.localizer.view
    bearings = canvas.annotations.bearings
    assert (bearings.eye, bearings.left, bearings.right) == ("OD", "T", "N")
    for key in ("f", "+", "a"):
        app.press(key)
        text, width, height = canvas.annotations.scale(canvas.box.childTransform())
        microns, shown = float(text.removesuffix(" µm")), scan_on_screen(review.viewer)
        assert (width / shown.width(), height / shown.height()) == pytest.approx((microns / 6000, microns / 1000))
    assert width == pytest.approx(height)

    _, subretinal_fluid, drusen = review.volume.lanes[0].bands
    assert [number for number, colour in enumerate(subretinal_fluid) if colour] == [5, 6, 7] and not any(drusen)

    app.move_mouse(canvas.viewport(), canvas.on_screen((60, 100)))
    assert localizer.marker == pytest.approx((3, 4.5), abs=0.02)
    QApplication.sendEvent(canvas, QEvent(QEvent.Type.Leave))
    assert localizer.marker is None
    app.move_mouse(localizer, localizer.on_screen((6, 2.5)))
    assert canvas.annotations.column == pytest.approx(180, abs=1) and localizer.marker[1] == 4.5
    QApplication.sendEvent(localizer, QEvent(QEvent.Type.Leave))
    assert canvas.annotations.column is None

    side_map = review.side.map.view
    assert localizer.overlay and not side_map.isVisible()
    app.window.resize(1920, 1080)  # which has room for the localizer and the map apart
    app.until(side_map.isVisible)
    assert side_map.overlay and not localizer.overlay
    app.move_mouse(canvas.viewport(), canvas.on_screen((60, 100)))
    assert side_map.marker == localizer.marker == pytest.approx((3, 4.5), abs=0.02)
    app.click(side_map, pos=side_map.on_screen((6, 2.5)).toPoint())
    app.until(lambda: side_map.current == localizer.current != 6)
    app.window.resize(1366, 768)
    app.until(lambda: localizer.overlay and not side_map.isVisible() and app.window.width() == 1366)


def test_all_tabs_come_back_after_a_blinded_start(launch, tmp_path):
    app = launch(write_export(tmp_path / "eye"), reader="Ann", blind=True).listed()
    app.reopening(lambda: app.window.reader.change(blind=False))
    tabs = app.window.tabs
    assert tabs.isTabVisible(2) and tabs.rect().contains(tabs.tabRect(2))


def test_under_another_disease_no_class_has_a_long_bar(app):
    panel = app.space.review.side.models.panels[1]
    panel.show_prediction(made_up_prediction(SavedModel.open("moe").card, [0, 0, 0.1, 0.9], other=0.9))
    assert panel.call.text() == "Another disease 90%"
    assert list(panel.bars.values.values()) == pytest.approx([0, 0, 0.01, 0.09], abs=1e-4)


def test_the_side_panel_says_plainly_where_the_models_disagree(app):
    session, models = app.space.session, app.space.review.side.models
    assert models.heading.text() == "Called normal, but fluid is outlined" and not models.elsewhere.isVisible()
    for index, heading in ((2, "This slice: the models agree"), (6, "Called normal, but fluid is outlined")):
        app.space.state.scans.go_to(index)
        assert app.listed() and models.heading.text() == heading
    prediction = made_up_prediction(session.cards[app.model], [0, 1, 0, 0])
    other = replace(prediction, call="", confidence=0, status=OTHER_DISEASE)
    for index, answer in ((5, prediction), (6, other)):
        entry = session.entries[index]
        del entry.predictions[app.model]
        session._note_outcomes(app.model, {index: Outcome(entry.scan, entry.digest, answer)})
    app.until(lambda: models.heading.text() == "This slice: the models disagree")
    assert models.elsewhere.text() == "In this volume they disagree on 2 of 13: slices 6–7."
    panel = models.panels[0]
    assert panel.call.text().startswith("Another disease") and panel.bars.values["DME"] == 1

    assert models.panels[1].path.text() == "path 1-1-1" and not panel.explanation.isVisible()
    app.click(models.details)
    assert panel.explanation.isVisible()
    app.press(Qt.Key.Key_H, SHIFT)
    assert not panel.explanation.isVisible()


def test_the_verdict_of_a_scan_names_a_more_urgent_scan_of_the_same_eye(launch, tmp_path, monkeypatch):
    monkeypatch.setattr(Predictor, "predict", call_everything_normal)
    rows = ["file,patient,eye,date"]
    for seed, (name, eye) in enumerate((("a", "OD"), ("b", "OD"), ("c", "OS"))):
        pixels = np.random.default_rng(seed).integers(0, 255, (200, 240), np.uint8)
        Image.fromarray(pixels).save(tmp_path / f"{name}.png")
        rows.append(f"{name}.png,P1,{eye},2024-05-06")
    (tmp_path / "patients.csv").write_text("\n".join(rows))
    app = launch(tmp_path).classified()
    session, panel = app.space.session, app.space.review.side.verdict
    wet = made_up_prediction(session.cards[app.model], [1, 0, 0, 0])
    session._note_outcomes(app.model, {1: Outcome(session.entries[1].scan, session.entries[1].digest, wet)})
    app.until(lambda: session.entries[1].verdict.name == "CNV")
    said = []
    for index in range(3):
        app.space.state.scans.go_to(index)
        app.listed()
        said.append(panel.of_eye.text() if panel.of_eye.isVisible() else "")
    assert said == [f"Another scan of this eye: {session.entries[1].verdict.headline}.", "", ""]


def test_the_empty_window_says_that_a_folder_is_being_opened(launch, tmp_path):
    app = launch()
    title = app.window.welcome.title
    invitation = title.text()
    app.window.open_folder(tmp_path / "missing")
    assert title.text() == "Opening the folder…"
    app.dismiss_message()
    assert title.text() == invitation
