import numpy as np
import pytest
from clinic import seen_after
from fundus import drawn_fundus, error_mm, photographed_again
from phantoms import MIDDLE, Phantom, dome, radial, raster

from octreview.anatomy.change import change_map, column_of_point, point_of_column, slice_through
from octreview.anatomy.motion import Motion
from octreview.anatomy.registration import register
from octreview.domain.acquisition import Localizer
from octreview.domain.geometry import Spacing
from octreview.domain.outline import Lesion
from octreview.review.measuring.measurement import measure_series

TURNED = Motion.about(MIDDLE, 7, (0.6, -0.4), 1.02)


def map_of(phantom):
    return measure_series(*phantom.scanned(raster())).retina.thickness_map


def test_a_retina_that_has_only_moved_shows_no_change_but_for_its_new_fluid():
    earlier = Phantom()
    later = Phantom(seen_after(TURNED, earlier.tissue), {Lesion.SRF: seen_after(TURNED, dome((3.2, 4.5), 0.8, 100))})
    changes = change_map(map_of(later), map_of(earlier), TURNED.inverse)
    assert changes.at(TURNED.of_point((3.2, 4.5))).value == pytest.approx(100, abs=3)
    assert changes.at(TURNED.of_point((4.8, 4.5))).value == pytest.approx(0, abs=4)  # on the pit's steep wall
    assert np.nanmin(changes.microns) > -5
    assert changes.at((1.6, 4.5)) is None  # the earlier scan did not reach there
    assert np.nanmin(change_map(map_of(later), map_of(earlier), Motion()).microns) < -80


def test_scans_without_common_ground_have_no_change_map():
    thickness = map_of(Phantom())
    assert change_map(thickness, thickness, Motion(shift=7)) is None


@pytest.mark.parametrize(
    ("line", "positions", "expected"),
    [
        (raster(1, height=0, middle=(4.5, 5.1))[0], raster(13), 7),
        (raster(1, 8, height=0, middle=(5, 5.1))[0], raster(13)[::-1], 5),
        (raster(1, height=0, middle=(4.5, 7.9))[0], raster(13), None),
        (raster(1, 90, height=0)[0], raster(13), None),
        (raster(1, 47, height=0, middle=(4.55, 4.5))[0], radial(12), 3),
        (raster(1, height=0, middle=(4.5, 6))[0], radial(12), None),
    ],
)
def test_the_slice_along_a_line_is_found_only_where_there_is_one(line, positions, expected):
    assert slice_through(line, positions) == expected


def test_columns_and_points_lead_to_each_other():
    slice_ = measure_series(*Phantom().scanned(raster(5, 30))).retina.slices[1]
    assert point_of_column(slice_, 60.5) == pytest.approx(slice_.points()[60])
    assert column_of_point(slice_, tuple(slice_.points()[60])) == pytest.approx(60.5)


@pytest.mark.parametrize("motion", [Motion(), TURNED, Motion.about(MIDDLE, -13, (-1.5, 1.2), 0.97)])
def test_localizers_are_aligned_through_noise_and_other_lighting(motion):
    random, fundus = np.random.default_rng(0), drawn_fundus(1)
    found = register(photographed_again(fundus, Motion(), random, 15), photographed_again(fundus, motion, random, 15))
    assert error_mm(found.motion, motion) < 0.025


def test_localizers_with_other_pixels_and_fields_are_aligned():
    fundus = drawn_fundus(1)
    across, down = fundus.spacing
    part = Localizer(fundus.pixels[40:, 20::2].copy(), Spacing(2 * across, down))
    assert error_mm(register(fundus, part).motion, Motion(shift=-complex(20.5 * across, 40 * down))) < 0.04


def test_a_localizer_of_another_eye_or_of_nothing_is_refused():
    random, fundus = np.random.default_rng(0), drawn_fundus(1)
    mirrored = Localizer(fundus.pixels[:, ::-1].copy(), fundus.spacing)
    blank = Localizer(np.full_like(fundus.pixels, 90), fundus.spacing)
    first = photographed_again(fundus, Motion(), random, 5)
    for other in (drawn_fundus(2), mirrored, blank):
        assert register(first, photographed_again(other, Motion(), random, 5)) is None
    assert register(blank, blank) is None
    assert register(fundus, Localizer(fundus.pixels)) is None
    assert register(fundus, Localizer(fundus.pixels, Spacing(10, 10))) is None
