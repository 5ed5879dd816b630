import numpy as np
from made_up import made_up_prediction
from PySide6.QtCore import Qt

from octreview.domain.prediction import Outcome
from octreview.review.project.file import Project

Shift = Qt.KeyboardModifier.ShiftModifier


def listed(app):
    return [app.space.session.entries[index] for index in app.space.state.scans.rows.indices]


def answer(app, index, probabilities):
    session, model = app.space.session, app.model
    prediction = made_up_prediction(session.cards[model], probabilities)
    entry = session.entries[index]
    session._note_outcomes(model, {index: Outcome(entry.scan, entry.digest, prediction)})
    app.until(lambda: not session._changed)


def test_urgent_and_uncertain_scans_come_first_and_combine_with_filters(launch, synthetic):
    app = launch(synthetic).classified()
    answer(app, 3, [0.8, 0.1, 0.05, 0.05])
    answer(app, 5, [0.7, 0.2, 0.05, 0.05])
    controls, everything = app.space.list_panel.controls, listed(app)
    app.choose(controls.worklist, "Urgent first")
    tiers = [{"CNV": 0, "DME": 0, "DRUSEN": 1, "NORMAL": 2}[entry.call(app.model)] for entry in listed(app)]
    assert tiers == sorted(tiers) and len(set(tiers)) > 1 and len(tiers) == 40
    app.choose(controls.worklist, "Least certain first")
    doubtful = sorted(everything, key=lambda entry: entry.predictions[app.model].confidence)
    assert listed(app) == doubtful and app.space.state.scans.row == 0
    first = doubtful[0].predictions[app.model]
    app.choose(controls.of_class, f"MoE says {first.call}")
    app.choose(controls.confidence, "Under 90%")
    app.qtbot.keyClicks(controls.path, f"*-{first.experts[2]}")
    expected = [
        each
        for each in doubtful
        if (own := each.predictions[app.model]).call == first.call
        and own.confidence < 0.9
        and own.experts[2] == first.experts[2]
    ]
    assert listed(app) == expected != []
    app.space.take_focus()
    app.press("p")
    assert listed(app) == [each for each in expected if each.scan.patient == doubtful[0].scan.patient]


def test_the_grid_grades_many_at_once_and_one_undo_takes_them_back(launch, scans):
    (scans / "CNV" / "CNV-1000-3.png").write_text("junk")
    app = launch(scans).classified()
    app.press("4")
    for key in (Qt.Key.Key_Up, "g"):
        app.press(key)
    grid = app.space.review.thumbnails
    app.until(lambda: len(grid.images) >= 6)
    for _ in range(3):
        app.press(Qt.Key.Key_Right, Shift)
    app.press("2")
    assert app.grades[:5] == ["DME", "DME", "", "DME", ""] and app.space.state.scans.row == 4
    assert app.space.review.side.grades.outcome.text() == "Saved DME for 3 scans; 1 unreadable or changed."
    app.control(Qt.Key.Key_Z)
    assert app.grades[:4] == ["NORMAL", "", "", ""]
    app.control(Qt.Key.Key_Y)
    app.click(grid.viewport(), pos=grid.cell(4).center())
    app.press("x")
    app.press(Qt.Key.Key_Return)
    app.choose(app.space.list_panel.controls.worklist, "Flagged")
    assert app.space.state.scans.rows.indices == [4] and app.space.review.viewer.isVisible()
    app.close()
    assert launch(scans).listed().grades[:4] == ["DME", "DME", "", "DME"] and len(Project().history()) == 11


def test_a_volume_has_its_own_strip_summary_projection_and_earlier_visit(launch, tmp_path, slices, write_dicom):
    normal = slices[[0] * 10]
    write_dicom(tmp_path / "p" / "a.dcm", slices)
    write_dicom(tmp_path / "p" / "b.dcm", normal, ImageLaterality="R")
    write_dicom(tmp_path / "p" / "c.dcm", normal, StudyDate="20250101")
    app = launch(tmp_path / "p").classified()
    review = app.space.review
    for index, probabilities in enumerate(np.eye(4)[[3, 2, 0, 0, 3]]):
        answer(app, index, probabilities)
    assert review.side.verdict.headline.text() == "CNV, read first"
    assert review.side.verdict.reason.text() == "MoE says CNV on slices 3–4."
    assert len(set(review.volume.lanes[0].bands[0])) == 3
    en_face = app.measured().space.review.localizer.view
    assert (en_face.view.name, en_face.view.pixels.shape) == ("En face", (5, 512))
    app.click(review.volume, pos=review.volume.column_of(3).center().toPoint())
    assert app.listed().space.state.on_screen.index == en_face.current == 3

    app.press("v")
    app.until(lambda: review.second.caption.text() == "Other visit: P 7 2025-01-01 OS c.dcm, slice 8")
    app.control(Qt.Key.Key_Right)
    assert "No other visit" in review.second.viewer.message.text() and review.volume.members == list(range(5, 15))
    for key in ("c", "."):
        app.press(key)
    app.until(lambda: review.second.caption.text() == "Pinned: P 7 2026-03-14 OD b.dcm, slice 6")
    app.choose(app.space.list_panel.controls.worklist, "By patient, eye and visit")
    assert [title[0] for title in app.titles] == [*"b" * 10, *"c" * 10, *"a" * 5]


def test_a_long_list_is_made_between_events_and_comes_out_the_same(launch, synthetic, monkeypatch):
    app = launch(synthetic).classified()
    scans, controls = app.space.state.scans, app.space.list_panel.controls
    app.choose(controls.worklist, "Urgent first")
    at_once = app.titles
    app.choose(controls.worklist, "All scans")
    monkeypatch.setattr("octreview.review.state.rows.ENTRIES_A_STEP", 4)
    app.choose(controls.worklist, "Urgent first")
    assert not scans.settled
    app.until(lambda: scans.settled)
    assert app.titles == at_once and scans.row == 0


def test_a_long_summary_shows_whole_and_takes_no_room_from_the_scan(launch, tmp_path, slices, write_dicom):
    app = launch(write_dicom(tmp_path / "a.dcm", slices)).classified()
    review = app.space.review
    summary, viewer_size = review.side.verdict.reason, review.viewer.size()
    summary.setText("Volume: " + "CNV on slices 3–4; " * 10)
    app.until(lambda: summary.height() >= summary.heightForWidth(summary.width()) > 2 * summary.fontMetrics().height())
    assert summary.visibleRegion().boundingRect() == summary.rect() and review.viewer.size() == viewer_size
