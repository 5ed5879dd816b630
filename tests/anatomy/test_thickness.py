"""The thickness map and the ETDRS zones give a phantom's known answers."""

import math
from dataclasses import replace

import numpy as np
import pytest
from phantoms import MIDDLE, Phantom, macula, radial, raster

from octreview.domain.acquisition import ZONES, Acquisition, ScannerGrid
from octreview.domain.geometry import Position
from octreview.domain.scan import Laterality
from octreview.review.measuring.measurement import Centring, measure_series

CENTRED = Acquisition(grid=ScannerGrid(MIDDLE))
PATTERNS = {
    "downwards": raster(),
    "upwards": raster()[::-1],
    "right to left": [Position(end, start) for start, end in raster()],
    "vertical": raster(degrees=90),
    "slanted": raster(degrees=-27),
    "shuffled": raster()[::2] + raster()[1::2],
    "a few missing": [position for number, position in enumerate(raster()) if number % 5 != 2],
    "repeated": raster(25) * 2,
    "radial": radial(),
    "radial, reversed": radial()[::-1],
    "radial, one missing": radial()[:4] + radial()[5:],
}


def sloping(x, y):
    """It thickens by 20 µm a millimetre to the right, and by 8 upwards."""
    return 300 + 20 * (x - MIDDLE[0]) - 8 * (y - MIDDLE[1])


def true_zones_of_a_right_eye():
    zones = {"cst": 300}
    for ring, (inner, outer) in {"1": (0.5, 1.5), "2": (1.5, 3)}.items():
        centroid = 2 / 3 * (outer**3 - inner**3) / (outer**2 - inner**2) * math.sin(math.pi / 4) / (math.pi / 4)
        for side, slope in {"n": 20, "t": -20, "s": 8, "i": -8}.items():
            zones[side + ring] = 300 + slope * centroid
    return zones


def values(grid):
    return {zone: mean.value for zone, mean in grid.zones.items()}


@pytest.mark.parametrize("pattern", PATTERNS)
def test_every_pattern_gives_the_true_zones_and_volume(pattern):
    grid = measure_series(*Phantom(sloping).scanned(PATTERNS[pattern]), CENTRED).grid
    assert values(grid) == pytest.approx(true_zones_of_a_right_eye(), abs=0.6)
    assert grid.volume_mm3.value == pytest.approx(0.3 * math.pi * 9, rel=0.002)
    assert grid.centre_um.value == pytest.approx(300, abs=0.5)


def test_nasal_is_on_the_left_in_a_left_eye():
    right = true_zones_of_a_right_eye()
    mirrored = {zone: right[zone.translate(str.maketrans("nt", "tn"))] for zone in ZONES[1:]} | {"cst": 300}
    grid = measure_series(*Phantom(sloping).scanned(raster(), Laterality.LEFT), CENTRED).grid
    assert values(grid) == pytest.approx(mirrored, abs=0.6)


def test_an_unknown_eye_has_no_nasal_or_temporal_zone():
    grid = measure_series(*Phantom(sloping).scanned(raster(), Laterality.UNKNOWN), CENTRED).grid
    assert list(grid.zones) == ["cst", "s1", "i1", "s2", "i2"]
    assert len(grid.sectors) == 9
    assert grid.volume_mm3


@pytest.mark.parametrize(("height", "has_outer_zones"), [(4.0, False), (4.4, True)])
def test_a_zone_needs_half_of_its_area(height, has_outer_zones):
    grid = measure_series(*Phantom(lambda x, y: 300 + 0 * x).scanned(raster(25, height=height)), CENTRED).grid
    expected = [zone for zone in ZONES if has_outer_zones or zone not in ("s2", "i2")]
    assert values(grid) == pytest.approx(dict.fromkeys(expected, 300))
    assert (grid.volume_mm3 is not None) == has_outer_zones


def test_a_wide_gap_is_not_bridged():
    series, outcomes = Phantom().scanned(raster())
    outcomes[21:28] = [replace(outcome, outline=None, declined="unfamiliar") for outcome in outcomes[21:28]]
    grid = measure_series(series, outcomes, CENTRED).grid
    assert "cst" not in grid.zones
    assert "s1" in grid.zones
    assert grid.centre_um is None


def test_two_crossed_lines_give_no_map():
    assert measure_series(*Phantom().scanned(radial(2))).retina.thickness_map is None


def test_a_single_line_gives_the_foveal_thickness_and_no_zone():
    fovea = (MIDDLE[0] + 0.4, MIDDLE[1])
    measurement = measure_series(*Phantom(macula(fovea)).scanned(raster(1, height=0)))
    assert measurement.centring == Centring.FOVEA
    assert measurement.grid.centre == pytest.approx(fovea, abs=0.03)
    assert measurement.grid.centre_um.value == pytest.approx(230, abs=1)
    assert not measurement.grid.zones


def test_without_spacing_there_are_only_pixels():
    measurement = measure_series(*Phantom(lambda x, y: 300 + 0 * x).scanned(raster(5), stated=False))
    retina = measurement.retina
    assert measurement.grid is retina.thickness_map is retina.thickness_um(0, 9) is retina.mean_thickness_um() is None
    assert retina.thickness_px(0, 9).value == retina.mean_thickness_px().value == 60


def test_only_the_numbers_that_rest_on_a_doubtful_slice_say_so():
    series, outcomes = Phantom().scanned(raster())
    outcomes[3] = replace(outcomes[3], outline=replace(outcomes[3].outline, in_doubt=True))
    measurement = measure_series(series, outcomes)
    assert measurement.slices_in_doubt == [3]
    assert [zone for zone, mean in measurement.grid.zones.items() if mean.in_doubt] == ["s2"]
    assert measurement.grid.volume_mm3.in_doubt
    assert not measurement.grid.centre_um.in_doubt
    assert measurement.retina.thickness_um(3, 100).in_doubt


def test_the_grid_follows_a_dragged_centre_even_off_the_map():
    retina = measure_series(*Phantom(sloping).scanned(raster())).retina
    assert retina.grid_at((MIDDLE[0] + 1, MIDDLE[1])).zones["cst"].value == pytest.approx(320, abs=0.3)
    assert not retina.grid_at((-20, 50)).sectors


def test_the_scanners_lines_and_values_stay_apart_from_the_models():
    series, outcomes = Phantom(sloping).scanned(raster(25))
    lines = tuple(outcome.outline.lines + np.float32([[0], [np.nan], [2]]) for outcome in outcomes)
    stored = ScannerGrid((4.6, 4.5), {"cst": 999})
    measurement = measure_series(series, outcomes, Acquisition(grid=stored, lines=lines))
    assert measurement.centring == Centring.SCANNER
    assert measurement.grid.zones["cst"].value == pytest.approx(302, abs=0.3)
    assert measurement.scanner_retina.grid_at(stored.centre).zones["cst"].value == pytest.approx(312, abs=0.3)
    assert not measurement.scanner_retina.lesions
    assert measurement.scanner_values is stored


def test_a_crop_does_not_move_the_columns_that_the_file_has_placed():
    series, outcomes = Phantom(sloping).scanned(raster(25))
    for number, outcome in enumerate(outcomes):
        outcome.outline.lines[:, :40] = np.nan
        outcomes[number] = replace(outcome, outline=replace(outcome.outline, columns=(40, 240)))
    assert measure_series(series, outcomes, CENTRED).grid.zones["cst"].value == pytest.approx(300, abs=0.3)
