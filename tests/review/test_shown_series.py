"""The state of the series on screen: its outlines, its localizer and its numbers."""

import shutil
import threading
import weakref

import numpy as np
import pytest
from desk import SilentPredictor
from drawn_eye import (
    SCANNER_CENTRE,
    SLICES,
    WET,
    picture_of,
    read_outlines_off_pictures,
    save_stand_in,
    write_export,
    write_lone_scan,
)
from made_up import made_up_prediction
from phantoms import raster
from PIL import Image

from octreview.cache import Cache
from octreview.domain.geometry import Pattern
from octreview.domain.outline import Lesion
from octreview.domain.prediction import Outcome
from octreview.domain.protocol import Direction, ScanProtocol
from octreview.errors import UserError
from octreview.inference.outliner import Outliner
from octreview.review.open_folder.session import Session
from octreview.review.open_folder.turns import Wanted
from octreview.review.project.corrections import open_folder, save_corrections
from octreview.review.project.file import Project
from octreview.review.project.record import SIGN_OFF
from octreview.review.readers.roles import Role
from octreview.review.state.recorder import Edit
from octreview.scans.corrections import Corrections


@pytest.fixture
def outlined(monkeypatch):
    return read_outlines_off_pictures(monkeypatch)


@pytest.fixture
def outliner(tmp_path, cache, outlined):
    return Outliner(save_stand_in(tmp_path / "segmenter"), cache)


@pytest.fixture
def eyes(tmp_path):
    write_export(tmp_path / "eyes" / "a")
    write_export(tmp_path / "eyes" / "b", eye="L", in_doubt=[6])
    write_lone_scan(tmp_path / "eyes" / "c" / "lone.png")
    return tmp_path / "eyes"


@pytest.fixture
def measured(until):
    def wait(desk):
        until(lambda: desk.settle().state.series.settled)
        return desk.state.series

    return wait


def test_a_volume_is_measured_beside_the_scanners_own_values(sit, eyes, outliner, measured):
    series = measured(sit(eyes, outliner=outliner).go_to("a/6.png"))
    numbers = series.numbers
    assert numbers.grid.centre == pytest.approx(SCANNER_CENTRE) and len(numbers.grid.zones) == 9
    assert numbers.measurement.retina.lesions[Lesion.SRF].slices == (5, 6, 7)
    assert {sector: mean.value for sector, mean in numbers.scanner_grid.sectors.items()} == {
        "centre": 251,
        "left1": 352,
    }
    assert (series.localizer.view.name, series.number) == ("Localizer", 6)
    assert series.localizer.acquisition.quality_db[6] == 26
    scan = series.outlined_scan()
    assert (scan.thickness_at(120).value, scan.scanner_thickness_at(120).value, scan.unit) == (230, 220, "µm")
    assert series.slice_at((2, 2.1)) == series.members[1]


def test_a_moved_centre_stays_with_its_eye_and_is_kept_in_the_project(sit, eyes, outliner, measured):
    desk = sit(eyes, outliner=outliner)
    numbers, grid = measured(desk).numbers, desk.state.grid
    at_the_pit = numbers.grid.zones["cst"].value
    grid.drag((5, 5))
    grid.drag((5.5, 99))
    assert numbers.grid.centre == pytest.approx((5.5, 7.5)) and not Project().history()
    desk.do(grid.drop).do(grid.nudge, 0, -3)
    assert numbers.is_moved and numbers.grid.zones["cst"].value > at_the_pit + 50 and len(Project().history()) == 2
    assert numbers.scanner_grid.centre == pytest.approx(SCANNER_CENTRE)
    assert not measured(desk.go_to("b/0.png")).numbers.is_moved and numbers.grid.zones["cst"].in_doubt
    assert measured(desk.go_to("a/3.png")).numbers.grid.centre == pytest.approx((5.5, 4.5))
    desk.do(grid.reset)
    assert not numbers.is_moved and numbers.grid.zones["cst"].value == at_the_pit
    assert measured(desk.do(desk.state.grader.undo)).numbers.grid.centre == pytest.approx((5.5, 4.5))

    moved = (eyes / "a").rename(eyes.parent / "renamed")
    assert measured(sit(moved, outliner=outliner)).numbers.grid.centre == pytest.approx((5.5, 4.5))
    assert not measured(sit(moved, "another reader", outliner=outliner)).numbers.is_moved


def test_the_centre_of_a_signed_visit_springs_back(sit, eyes, outliner, measured):
    desk = sit(eyes, outliner=outliner)
    numbers = measured(desk).numbers
    desk.do(desk.state.grader.store, [Edit(0, SIGN_OFF, "{}")]).do(desk.state.grid.nudge, 1, 0)
    assert numbers.grid.centre == pytest.approx(SCANNER_CENTRE) and "signed" in desk.said[-1]


def test_a_column_and_a_point_of_the_localizer_stand_for_each_other(sit, eyes, outliner, measured):
    for series in (measured(sit(eyes, outliner=chosen).go_to("a/2.png")) for chosen in (outliner, None)):
        assert series.point_of(60) == pytest.approx((3, 2.5)) and series.column_at((3, 6)) == pytest.approx(60)
        assert series.point_of(-5) is None and series.column_at((8, 2.5)) is None
        assert (series.bearings().eye, series.bearings().left, series.bearings().right) == ("OD", "T", "N")


def test_a_volume_is_read_ahead_once_the_reader_scrolls_but_never_shown_stale(sit, eyes):
    desk = sit(eyes).go_to("b/0.png").go_to("a/5.png").go_to("a/6.png")
    on_screen, scans = desk.state.on_screen, desk.state.scans
    for steps in (6, -12, 3):
        scans.step_slices(steps)
        assert on_screen.index == scans.current  # although nothing has been read since
    shutil.copy(eyes / "a" / "6.png", eyes / "a" / "4.png")
    desk.session.note_reading(4, changed := desk.session.read(desk.session.entries[4].scan))
    assert desk.go_to("a/4.png").state.on_screen.reading.digest == changed.digest


def test_a_stated_protocol_lays_the_map_over_the_en_face_view(sit, tmp_path, outliner, measured):
    pictures = [picture_of(WET.outline(position)) for position in raster(SLICES)]
    first, *others = map(Image.fromarray, pictures)
    first.save(tmp_path / "eye.tif", save_all=True, append_images=others)
    desk = sit(tmp_path / "eye.tif", outliner=outliner)
    series = measured(desk)
    assert series.numbers.thickness_map is None and series.slice_at((0.5, 0)) == 0
    protocol = ScanProtocol(6, 1, Pattern.RASTER, 6, direction=Direction.UPWARDS)
    scans = [entry.scan for entry in desk.session.entries]
    save_corrections(desk.session.folder, desk.session.project, Corrections(protocol=protocol), scans, None)
    series = measured(sit(tmp_path / "eye.tif", outliner=outliner))
    view = series.localizer.view
    assert series.numbers.grid.centre == pytest.approx((3, 3), abs=0.1) and series.slice_at((3, 6)) == 0
    assert view.name == "En face" and np.allclose(view.corners, [(0, -0.25), (6, -0.25), (0, 6.25)])


def test_without_its_pictures_a_volume_keeps_its_lines_and_says_why(sit, tmp_path, measured):
    write_export(tmp_path / "eye")
    for name in ("fundus.png", "4.png"):
        (tmp_path / "eye" / name).write_bytes(b"damaged")
    localizer = measured(sit(tmp_path / "eye")).localizer
    assert (localizer.view.pixels, len(localizer.view.slices)) == (None, SLICES) and "readable" in localizer.problem


def test_no_number_stands_beside_another_eyes_scan(sit, eyes, outliner, measured):
    desk = sit(eyes, outliner=outliner)
    series = measured(desk)
    first_eye = series.numbers.measurement
    desk.state.scans.go_to(SLICES)
    assert series.numbers.measurement is first_eye  # the other eye's scan is still being read
    desk.runners.reading.run_next()
    assert (series.numbers.measurement, series.localizer.view, series.outlined_scan().outline) == (None, None, None)
    desk.state.scans.go_to(2 * SLICES)  # while the answers for the second eye are still on their way
    desk.runners.reading.run_next()
    assert measured(desk).numbers.measurement.series.scans == (desk.session.entries[-1].scan,)
    assert series.localizer.view is None and series.outlined_scan().unit == "pixels"


def test_only_the_series_on_screen_keeps_outlines_and_the_rest_come_from_the_cache(
    sit, eyes, outliner, outlined, measured, until
):
    desk = sit(eyes, outliner=outliner)
    until(lambda: len(desk.session.outlining.done) == 2 * SLICES + 1)
    outlined.clear()
    desk.session.outlining.job.pause()
    series = measured(desk.go_to("b/0.png"))
    assert series.numbers.thickness_map and not outlined
    masks = [weakref.ref(series.outlines.outcome(index).outline.mask) for index in series.members]
    measured(desk.go_to("c/lone.png"))
    assert [mask() for mask in masks] == [None] * SLICES


def test_a_cache_that_keeps_nothing_costs_only_time(sit, eyes, outliner, measured, until, monkeypatch):
    monkeypatch.setattr(Cache, "put", lambda self, values: None)
    desk = sit(eyes, outliner=outliner)
    until(lambda: len(desk.session.outlining.done) == 2 * SLICES + 1)
    assert measured(desk.go_to("b/0.png")).numbers.thickness_map


def test_a_changed_file_never_shows_its_old_outline(sit, eyes, outliner, measured, until):
    desk = sit(eyes, outliner=outliner)
    series = measured(desk.go_to("c/lone.png"))
    assert series.outlined_scan().outline.mask.any()
    until(lambda: len(desk.session.outlining.done) == 2 * SLICES + 1)
    desk.session.outlining.job.pause()
    desk.go_to("a/0.png")
    shutil.copy(eyes / "a" / "0.png", eyes / "c" / "other.png").replace(eyes / "c" / "lone.png")
    desk.go_to("c/lone.png")
    outline = series.outlined_scan().outline
    assert outline is None or not outline.mask.any()
    desk.session.outlining.job.resume()
    assert not measured(desk).outlined_scan().outline.mask.any()


def test_only_the_segmenters_own_refusal_withholds_an_outline(sit, eyes, outliner, starter, measured):
    Image.fromarray(np.full((200, 240), 99, np.uint8)).save(eyes / "c" / "wall.png")
    desk = sit(eyes, model=starter, outliner=outliner)
    series = measured(desk.go_to("c/wall.png"))
    assert series.outlined_scan().declined == "unfamiliar" and not series.numbers.measurement.retina.lesions

    def decline(index):
        entry = desk.session.entries[index]
        answer = made_up_prediction(starter.card, [0, 0, 0, 1], familiarity=-99)
        desk.session._note_outcomes(starter.id, {index: Outcome(entry.scan, entry.digest, answer)})

    assert measured(desk.go_to("c/lone.png")).outlined_scan().outline
    decline(desk.state.scans.current)
    assert measured(desk).outlined_scan().outline and series.numbers.measurement.retina.lesions


def test_a_blinded_reader_gets_no_outline_number_or_localizer(sit, eyes, outliner, outlined, measured):
    desk = sit(eyes, outliner=outliner, blind=True)
    series = measured(desk.go_to("a/6.png"))
    scan = series.outlined_scan()
    assert (scan.outline, scan.scanner_lines, series.numbers.measurement) == (None,) * 3
    assert not series.localizer.acquisition.quality_db
    assert series.localizer.view.name == "En face" and series.localizer.unplaced is None
    assert desk.session.outlining is None and not outlined


def test_the_segmenter_waits_for_the_classifiers_but_not_with_the_volume_on_screen(
    eyes, outliner, outlined, starter, cache, until
):
    may_start, may_finish = threading.Event(), threading.Event()

    class SlowPredictor(SilentPredictor):
        batch_size = 1

        def predict(self, folder, scans):
            (may_start if scans[0].path.startswith("b") else may_finish).wait(60)
            return super().predict(folder, scans)

    project = Project(None)
    session = Session(open_folder(eyes, project), project, Role("a"), [SlowPredictor(starter)], cache, outliner)
    second_eye = range(SLICES, 2 * SLICES)
    session.outlining.subscribe().indices = frozenset(second_eye)
    session.prioritise(Wanted(at_hand=second_eye))
    try:
        until(lambda: session.poll() is None or not session.finding)
        assert not session.outlining.started and not outlined
        may_start.set()
        until(lambda: session.poll() is None or session.outlining.done >= set(second_eye))
        assert outlined[0].startswith("b/") and not session.complete
        may_finish.set()
        until(lambda: session.poll() is None or len(session.outlining.done) == len(session.entries))
    finally:
        may_start.set()
        may_finish.set()
        session.close()
        for thread in session.threads:
            thread.join()


def test_a_volume_that_is_still_being_listed_is_not_measured(sit, tmp_path, outliner, measured):
    desk = sit(write_export(tmp_path / "eye"), outliner=outliner)
    series = measured(desk)
    desk.do(desk.state.on_screen.show, None, None)
    desk.session.finding = True
    desk.do(desk.state.on_screen.show, 0, None)
    assert series.outlines.is_whole and series.numbers.measurement is None
    desk.session.finding = False
    assert desk.settle().state.series.numbers.thickness_map


def test_part_of_a_volume_is_never_measured(sit, eyes, outliner, measured, until, monkeypatch):
    working = Outliner._outline

    def fail_on_one(self, readings):
        if any(reading.scan.path == "b/6.png" for reading in readings):  # no other file has its pixels
            raise UserError("Out of memory.")
        return working(self, readings)

    monkeypatch.setattr(Outliner, "_outline", fail_on_one)
    desk = sit(eyes, outliner=outliner).go_to("b/0.png")
    until(lambda: desk.settle().session.outlining.job.failure)
    assert desk.state.series.numbers.measurement is None
    monkeypatch.setattr(Outliner, "_outline", working)
    desk.session.outlining.job.resume()
    assert measured(desk).numbers.thickness_map


def test_the_next_eye_is_measured_ahead_unless_it_changes_meanwhile(sit, eyes, outliner, measured, until, monkeypatch):
    monkeypatch.setattr("octreview.review.state.review_state.LOOK_AHEAD_S", 0)
    desk = sit(eyes, outliner=outliner)
    until(lambda: desk.settle() and len(desk.session.outlining.done) == 2 * SLICES + 1)
    series = measured(desk.go_to("b/6.png"))
    desk.state.grid.nudge(0.5, 0)
    expected = desk.settle().state.series.numbers.grid
    for entry in desk.session.entries:  # as the classifiers would
        entry.digest = desk.session.read(entry.scan).digest

    def step_to_next_eye():
        desk.state.scans.step(1)
        assert desk.state.on_screen.settled and series.series.scans[0].eye == "OS"

    measured(desk.go_to(f"a/{SLICES - 1}.png"))
    desk.settle()
    step_to_next_eye()
    assert series.settled and series.numbers.is_moved and series.numbers.grid == expected
    assert series.localizer.view.slices and series.outlined_scan().outline

    measured(desk.go_to(f"a/{SLICES - 1}.png"))
    desk.settle().session.entries[SLICES + 6].digest = "of another file"
    step_to_next_eye()
    assert series.numbers.measurement is None
