import datetime
import shutil

import numpy as np
import pytest
from clinic import SCANNERS_GRID, write_visit
from drawn_eye import read_outlines_off_pictures, save_stand_in
from fundus import drawn_fundus, error_mm
from phantoms import MIDDLE, Phantom, raster
from scipy import ndimage

from octreview.anatomy.motion import Motion
from octreview.anatomy.registration import register
from octreview.anatomy.shadows import shadow_picture
from octreview.domain.patient import Series
from octreview.errors import UserError
from octreview.inference.outliner import Outliner
from octreview.review.follow_up.care import CareEvent
from octreview.review.follow_up.comparison import AlignedBy
from octreview.review.follow_up.same_place import Area
from octreview.review.measuring.measurement import measure_series
from octreview.review.project.record import SIGN_OFF, Kind
from octreview.review.state.follow_up import BothEyes, FollowUp
from octreview.review.state.recorder import Edit
from octreview.review.state.side_by_side import LEFT, RIGHT
from octreview.scans.acquisition import read_acquisition
from octreview.scans.folder import ScanFolder

JANUARY, FEBRUARY, MARCH = (datetime.date(2026, month, 2) for month in (1, 2, 3))
SHIFTED = Motion(shift=0.4 + 0.5j)  # which is one slice down


@pytest.fixture
def clinic(tmp_path):
    return tmp_path / "clinic"


@pytest.fixture
def follow(sit, clinic, tmp_path, cache, monkeypatch):
    """Open the follow-up at the middle slice of the right eye's visit in March."""
    read_outlines_off_pictures(monkeypatch)
    outliner = Outliner(save_stand_in(tmp_path / "segmenter"), cache, "cpu")

    def follow(kind=FollowUp):
        desk = sit(clinic, outliner=outliner).go_to(f"p OD {MARCH}/6.png")
        pair = kind(desk.state, desk.runners.other)
        desk.do(pair.open, desk.state.scans.current)
        return desk, pair

    return follow


def scanner(name):
    return f"<GeneralEquipment><Manufacturer>{name}</Manufacturer></GeneralEquipment>"


def values(trend):
    return [round(point.quantity.value) for point in trend]


def test_an_eye_that_only_looked_elsewhere_has_a_level_time_line(clinic, follow):
    write_visit(clinic, "p", "OD", JANUARY, fluid_um=100, more_xml=SCANNERS_GRID)
    write_visit(clinic, "p", "OD", FEBRUARY, motion=SHIFTED, more_xml=SCANNERS_GRID)
    write_visit(clinic, "p", "OD", MARCH, more_xml=SCANNERS_GRID)
    desk, pair = follow()
    time_line = pair.time_line()
    wet, shifted, latest = values(time_line.central_um)
    assert shifted == pytest.approx(latest, abs=2) and not time_line.has_breaks
    assert values(time_line.fluid_nl) == [pytest.approx(226, abs=15), 0, 0]
    assert pair.comparison.aligned_by == AlignedBy.LOCALIZERS
    assert pair.comparison.central_change_um.value == latest - shifted

    desk.do(pair.step_visit, LEFT, -1)
    assert pair.shown_dates == [JANUARY, MARCH]
    assert pair.comparison.central_change_um.value == latest - wet < -25
    desk.do(pair.step_visit, RIGHT, -1).do(pair.step_visit, RIGHT, -1)
    assert pair.shown_dates == [JANUARY, FEBRUARY]


def test_two_visits_scroll_and_zoom_at_the_same_place(clinic, follow):
    write_visit(clinic, "p", "OD", JANUARY, motion=SHIFTED)
    write_visit(clinic, "p", "OD", MARCH)
    _, pair = follow()
    assert [side.number for side in pair.sides] == [7, 6]
    assert pair.matching_area(RIGHT, Area(100, 80, 40, 50)) == pytest.approx((116, 80, 40, 50), abs=1)
    pair.step(RIGHT, 6)
    assert [side.number for side in pair.sides] == [None, 12]
    pair.go_to_point(LEFT, (4.5, 2.1))
    assert [side.number for side in pair.sides] == [1, 0]


def test_without_localizers_the_pits_align_and_without_pits_only_a_reader_can(clinic, follow, until):
    def write(date, **options):
        (write_visit(clinic, "p", "OD", date, **options) / "fundus.png").unlink()

    write(JANUARY, motion=SHIFTED, pit_um=0)
    write(FEBRUARY, motion=SHIFTED)
    write(MARCH)
    desk, pair = follow()
    assert pair.comparison.aligned_by == AlignedBy.FOVEA
    assert max(abs(mean.value) for mean in pair.comparison.change_grid.sectors.values()) < 4
    desk.do(pair.step_visit, LEFT, -1)
    assert pair.comparison.change_map is None and "Move both visits' grids" in pair.comparison.warning
    assert [point.continues for point in pair.time_line().central_um] == [False, False, True]

    latest = desk.state.scans.current
    desk.go_to(f"p OD {JANUARY}/6.png")
    until(lambda: desk.settle().state.series.numbers.grid)
    desk.do(desk.state.grid.drag, SHIFTED.of_point(MIDDLE)).do(desk.state.grid.drop)
    desk.do(pair.open, latest).do(pair.step_visit, LEFT, -1)
    assert error_mm(pair.comparison.to_first, SHIFTED) < 0.06 and pair.comparison.change_map


@pytest.mark.parametrize("cause", ["different scanners", "localizers do not match", "is not a volume"])
def test_visits_that_cannot_be_compared_say_why_and_give_no_change(clinic, follow, cause):
    maker = "Topcon" if cause == "different scanners" else "Nidek"
    slices = 1 if cause == "is not a volume" else 13
    earlier = write_visit(clinic, "p", "OD", JANUARY, fluid_um=100, slices=slices, more_xml=scanner(maker))
    write_visit(clinic, "p", "OD", MARCH, more_xml=scanner("Nidek"))
    if cause == "localizers do not match":
        shutil.copy(write_visit(clinic, "q", "OD", JANUARY, slices=1) / "fundus.png", earlier)
    _, pair = follow()
    comparison = pair.comparison
    assert cause in comparison.warning
    assert comparison.change_map is comparison.central_change_um is comparison.fluid_change_nl is None
    assert not any(point.continues for point in pair.time_line().central_um)


def test_a_dicom_file_names_its_scanner(tmp_path, write_dicom, slices):
    write_dicom(tmp_path / "in" / "a.dcm", slices[:2], Manufacturer="Topcon", ManufacturerModelName="Triton")
    folder = ScanFolder(tmp_path / "in")
    assert read_acquisition(folder, Series(tuple(folder.walk()))).scanner == "Topcon Triton"


def test_fluid_is_not_compared_between_scans_of_different_areas(clinic, follow):
    write_visit(clinic, "p", "OD", JANUARY, fluid_um=100, motion=Motion(shift=-1.4 - 1j))
    write_visit(clinic, "p", "OD", MARCH, fluid_um=100)
    _, pair = follow()
    assert "different areas" in pair.comparison.warning and pair.comparison.fluid_change_nl is None
    assert abs(pair.comparison.central_change_um.value) < 4
    assert not pair.time_line().fluid_nl[1].continues


def test_the_right_eye_is_on_the_left_beside_the_other_of_the_nearest_day(clinic, follow):
    write_visit(clinic, "p", "OD", MARCH)
    write_visit(clinic, "p", "OS", JANUARY, slices=2)
    write_visit(clinic, "p", "OS", FEBRUARY, motion=SHIFTED)
    _, pair = follow(BothEyes)
    assert [pair.examination(side).date for side in (LEFT, RIGHT)] == [MARCH, FEBRUARY]
    assert [side.number for side in pair.sides] == [6, 7]


def test_acuity_and_injections_are_kept_for_every_reader_even_once_signed(clinic, follow, sit):
    write_visit(clinic, "p", "OD", MARCH)
    desk, pair = follow()
    desk.do(desk.state.grader.store, [Edit(0, SIGN_OFF, "{}")])
    injection = CareEvent.checked(Kind.INJECTION, FEBRUARY, " faricimab ")
    desk.do(pair.enter, injection).do(pair.enter, CareEvent.checked(Kind.ACUITY, MARCH, "6/9"))
    other = sit(clinic, "b")
    others_pair = FollowUp(other.state, other.runners.other)
    other.do(others_pair.open, 0)
    assert others_pair.time_line().injections == [CareEvent(Kind.INJECTION, FEBRUARY, "faricimab")]
    other.do(others_pair.enter, injection._replace(text=""))
    assert not others_pair.time_line().injections and others_pair.time_line().acuities
    with pytest.raises(UserError, match="and today"):
        CareEvent.checked(Kind.INJECTION, datetime.date.today() + datetime.timedelta(1), "faricimab")


def test_the_vessels_shadows_show_how_an_eye_has_moved():
    fundus, turned = drawn_fundus(1), Motion.about(MIDDLE, 5, (0.3, -0.4))

    def shadows(motion, positions):
        slices = measure_series(*Phantom().scanned(positions)).retina.slices
        pictures = []
        for slice_ in slices:
            places = motion.inverse.of_places(slice_.points() @ (1, 1j)) / fundus.spacing.across
            grey = ndimage.map_coordinates(fundus.pixels, [places.imag - 0.5, places.real - 0.5], order=1)
            pictures.append(np.tile(grey, (200, 1)))
        return shadow_picture(slices, pictures)

    first, second = shadows(Motion(), raster(97)), shadows(turned, raster(97, middle=(4.8, 4.2))[::-1])
    motion = register(first.localizer, second.localizer).motion.between_corners(first.corner, second.corner)
    assert error_mm(motion, turned) < 0.03
