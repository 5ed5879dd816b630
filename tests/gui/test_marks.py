import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QInputDialog

from octreview.review.project.file import Project

Shift, Left = Qt.KeyboardModifier.ShiftModifier, Qt.MouseButton.LeftButton


def at(app, point):
    canvas = app.space.review.viewer.canvas
    return canvas.mapFromScene(canvas.on_screen(point))


def click(app, *points):
    for point in points:
        app.click(app.space.review.viewer.canvas.viewport(), pos=at(app, point))
    app.listed()


def drag(app, start, end, button=Left):
    viewport = app.space.review.viewer.canvas.viewport()
    app.qtbot.mousePress(viewport, button, pos=at(app, start))
    app.qtbot.mouseMove(viewport, at(app, end))
    app.qtbot.mouseRelease(viewport, button, pos=at(app, end))
    app.listed()


def marks(app):
    return list(app.space.review.viewer.editor.own.values())


def test_marks_are_in_the_scans_pixels_at_any_zoom_and_aspect(launch, tmp_path, slices, write_dicom):
    app = launch(write_dicom(tmp_path / "a.dcm", slices)).listed()
    app.press("b")
    drag(app, (100, 120), (200, 180))
    for key in "a+ty":
        app.press(key)
    click(app, (200, 200), (300, 200), (250, 300))
    app.press(Qt.Key.Key_Return)
    app.press("m")
    click(app, (150, 100), (250, 400))
    box, polygon, caliper = marks(app)
    assert np.array(box.points) == pytest.approx(np.array([(100, 120), (200, 180)]), abs=1.5)
    assert np.array(polygon.points) == pytest.approx(np.array([(200, 200), (300, 200), (250, 300)]), abs=3)
    assert (box.finding, polygon.finding, box.size) == ("drusen", "intraretinal fluid", (512, 496))
    assert caliper.length(app.space.review.viewer.editor.spacing) == (pytest.approx(np.hypot(1130, 1170), abs=20), "µm")
    across, down = app.space.review.viewer.box.viewPixelSize()
    assert down / across == pytest.approx(11.3 / 3.9)

    app.press(Qt.Key.Key_Down)
    assert marks(app) == []
    app.close()
    app = launch(tmp_path / "a.dcm").listed()
    app.press(Qt.Key.Key_Up)
    assert marks(app) == [box, polygon, caliper]


def test_a_mark_is_drawn_renamed_and_removed_without_the_mouse(launch, scans):
    app = launch(scans).listed()
    app.press("2")
    for key in (Qt.Key.Key_Up, "d", Qt.Key.Key_Space, "m", Qt.Key.Key_Space):
        app.press(key)
    for _ in range(3):
        app.press(Qt.Key.Key_Right, Shift)
    app.press(Qt.Key.Key_Space)
    point, caliper = marks(app)
    assert point.points == ((256, 248),) and caliper.caption(None).endswith(" pixels") and caliper.points[1][0] > 270
    app.press("k")
    app.qtbot.keyClick(app.space.review.tools.finding, Qt.Key.Key_End)
    app.dialog(QInputDialog).setTextValue("<b>scar")
    app.dialog(QInputDialog).accept()
    app.activate()
    app.until(lambda: marks(app)[0].finding == "<b>scar")
    app.press(Qt.Key.Key_Delete)
    assert marks(app) == [caliper] and app.grades[0] == "DME"


def test_everything_can_be_undone_and_redone(launch, scans):
    app = launch(scans).listed()
    states = []

    def note():
        states.append(
            {slot: each.value for slot, each in app.space.session.entries[0].work.latest.items() if each.value}
        )

    def draw():
        app.press("b")
        click(app, (100, 100), (200, 200))
        app.press(Qt.Key.Key_Escape)

    def reshape():
        click(app, (150, 100))
        drag(app, (200, 200), (300, 250))

    for act in (
        draw,
        reshape,
        *(lambda keys=keys: [app.press(key) for key in keys] for keys in ("x", [*"n1 cyst", Qt.Key.Key_Return], "3")),
    ):
        note()
        act()
    note()
    assert len(set(map(str, states))) == 6 and "1 cyst" in states[-1].values()
    expected, states = states, []
    for modifier in [Qt.KeyboardModifier.NoModifier] * 5 + [Shift] * 5:
        app.control(Qt.Key.Key_Z, modifier)
        note()
    assert states == expected[-2::-1] + expected[1:] and len(Project().history()) == 15
    assert marks(app)[0].points[1] == pytest.approx((300, 250), abs=1.5)


def test_a_note_being_typed_goes_to_its_own_scan(launch, scans):
    app = launch(scans).listed()
    for key in "nold":
        app.press(key)
    app.space.state.scans.go_to_row(3)
    app.until(lambda: Project().history() and app.space.state.grader.idle)
    assert [(each.path, each.value) for each in Project().history()] == [(app.titles[0], "old")]
    assert app.space.review.notes.note.text() == ""


def test_the_display_keys_change_only_the_picture(launch, scans):
    app = launch(scans).classified()
    viewer = app.space.review.viewer
    for key in "we":
        app.press(key)
    low, high = viewer.image.levels
    assert (low + high) / 2 < 127 and high - low < 255
    for key in ("i", Qt.Key.Key_Down):
        app.press(key)
    assert viewer.image.levels.tolist() == [high, low]
    app.press("r")
    drag(app, (200, 200), (300, 200), Qt.MouseButton.RightButton)
    assert np.ptp(viewer.image.levels) < 255
    app.press("z")
    assert viewer.box.viewPixelSize() == pytest.approx((1, 1), rel=0.01)
    app.press("h")
    app.until(viewer.overlay.isVisible)
    called = viewer.overlay.image.copy()
    app.choose(app.space.review.tools.overlay, "MoE: NORMAL")
    app.qtbot.keyClick(app.space.review.tools.opacity, Qt.Key.Key_End)
    assert not np.array_equal(viewer.overlay.image[..., 3], called[..., 3]) and viewer.overlay.opacity() == 1
    assert viewer.overlay.mapRectToParent(viewer.overlay.boundingRect()).size().toTuple() == pytest.approx((512, 496))
    assert not Project().path.exists()


@pytest.mark.parametrize("leaving", ["1", Qt.Key.Key_Down])
def test_a_polygon_in_hand_is_kept_on_its_scan(launch, scans, leaving):
    app = launch(scans).listed()
    app.press("y")
    click(app, (100, 100), (200, 100), (150, 200))
    app.press(leaving)
    assert app.space.state.scans.current == 1
    assert [len(entry.work.marks) for entry in app.space.session.entries[:2]] == [1, 0]


def test_undo_in_the_middle_of_a_polygon_takes_back_a_corner_and_no_other_work(launch, scans):
    app = launch(scans).listed()
    app.press("2")
    app.press("y")
    click(app, (100, 100), (200, 100), (200, 200), (100, 200))
    for _ in range(2):
        app.control(Qt.Key.Key_Z)
    app.control(Qt.Key.Key_Y)
    app.press(Qt.Key.Key_Return)
    assert np.array(marks(app)[0].points) == pytest.approx(np.array([(100, 100), (200, 100), (200, 200)]), abs=1.5)
    assert app.grades[0] == "DME"


def test_a_note_that_is_typed_but_not_entered_is_on_disk(launch, scans, tmp_path, octreview, read_csv):
    app = launch(scans).listed()
    for key in "nfluid":
        app.press(key)

    def note_after_a_kill():
        if not Project().path.exists():
            return None
        with Project().reading() as database:
            (tmp_path / "killed").write_bytes(database.serialize())
        octreview("grades", scans, "--project", tmp_path / "killed", "--out", tmp_path / "g.csv")
        return [row["note"] for row in read_csv(tmp_path / "g.csv")]

    app.until(lambda: note_after_a_kill() == ["fluid"])
    assert app.space.review.notes.note.isModified()
    app.press(Qt.Key.Key_Return)
