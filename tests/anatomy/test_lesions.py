"""Lesions have their known sizes, and the slices of a close raster check each other."""

import math
from dataclasses import replace

import numpy as np
import pytest
from phantoms import MIDDLE, Phantom, dome, radial, raster

from octreview.domain.outline import BM, ILM, Lesion
from octreview.review.measuring.measurement import measure_series

WET = Phantom(lesions={Lesion.SRF: dome((5.3, 4.9), 1, 200), Lesion.PED: dome(MIDDLE, 0.8, 100)})


@pytest.mark.parametrize(
    "positions", [raster(), raster(degrees=40)[::-1], raster()[:26] + raster()[27:], raster() * 2, radial(24)]
)
def test_volume_and_extent_are_the_true_ones(positions):
    lesions = measure_series(*WET.scanned(positions)).retina.lesions
    assert lesions[Lesion.SRF].volume_nl == pytest.approx(math.pi * 200 / 2, rel=0.02)
    assert lesions[Lesion.PED].volume_nl == pytest.approx(math.pi * 0.64 * 100 / 2, rel=0.02)
    assert lesions[Lesion.SRF].area_mm2 == pytest.approx(math.pi, rel=0.06)
    assert lesions[Lesion.SRF].height_um == pytest.approx(200, abs=5)
    assert lesions[Lesion.SRF].width_mm == pytest.approx(2, abs=0.06)
    assert (lesions[Lesion.IRF].slices, lesions[Lesion.IRF].volume_nl) == ((), 0)


def test_a_line_has_no_volume_and_a_picture_without_spacing_has_only_pixels():
    line = measure_series(*WET.scanned(raster(1, height=0))).retina.lesions[Lesion.PED]
    assert (line.height_um, line.volume_nl, line.area_mm2) == (100, None, None)
    picture = measure_series(*WET.scanned(raster(1, height=0), stated=False)).retina.lesions[Lesion.PED]
    assert (picture.slices, picture.pixels, picture.height_um) == ((0,), line.pixels, None)


def test_a_missing_outline_puts_the_amount_in_doubt_and_none_at_all_gives_no_amount():
    series, outcomes = WET.scanned(raster(25))
    assert not measure_series(series, outcomes).retina.lesions[Lesion.IRF].in_doubt
    declined = [replace(outcome, outline=None, declined="unfamiliar") for outcome in outcomes]
    assert measure_series(series, declined[:1] + outcomes[1:]).retina.lesions[Lesion.IRF].in_doubt
    assert measure_series(series, declined[:-1] + outcomes[-1:]).retina.thickness_map is None
    assert not measure_series(series, declined).retina.lesions


def with_specks(positions, stated=True):
    series, outcomes = Phantom().scanned(positions, stated=stated)
    for number in (0, 2, 5, 6):
        outcomes[number].outline.mask[140:143, 100:102] = Lesion.IRF
    outcomes[3].outline.mask[140:160, 30:40] = Lesion.IRF
    outcomes[2].outline.mask[166:169, 60:62] = Lesion.PED
    return measure_series(series, outcomes), outcomes


def test_a_lone_speck_is_dropped_but_a_lone_cyst_and_specks_that_continue_stay():
    measurement, given = with_specks(raster(25))
    assert measurement.retina.lesions[Lesion.IRF].slices == (3, 5, 6)
    assert measurement.retina.lesions[Lesion.PED].slices == (2,)
    shown = [number for number, outcome in enumerate(measurement.outcomes) if Lesion.IRF in outcome.outline.mask]
    assert shown == [3, 5, 6]
    assert Lesion.IRF in given[2].outline.mask


@pytest.mark.parametrize(("positions", "stated"), [(raster(9), True), (radial(), True), (raster(25), False)])
def test_slices_that_are_not_known_to_be_close_keep_their_specks(positions, stated):
    assert with_specks(positions, stated)[0].retina.lesions[Lesion.IRF].slices == (0, 2, 3, 5, 6)


@pytest.mark.parametrize("lines", [[ILM], [BM], [ILM, BM]])
def test_a_slice_whose_lines_jump_is_in_doubt_but_eye_movement_is_not(lines):
    series, outcomes = WET.scanned(raster(25))
    random = np.random.default_rng(0)
    for outcome in outcomes:
        outcome.outline.lines[:] += np.linspace(*random.uniform(-30, 30, 2), 240)
    assert measure_series(series, outcomes).slices_in_doubt == []
    outcomes[7].outline.lines[lines, 30:60] -= 30
    assert measure_series(series, outcomes).slices_in_doubt == [7]
