"""A stated protocol gives sizes and places to scans whose files give none."""

from dataclasses import replace

import numpy as np
import pytest
from phantoms import MIDDLE, SPACING, Phantom, macula, radial, raster

from octreview.domain.acquisition import ZONES
from octreview.domain.geometry import Pattern
from octreview.domain.outline import Outline
from octreview.domain.patient import Series
from octreview.domain.protocol import parse_protocol
from octreview.errors import UserError
from octreview.review.measuring.measurement import measure_series

LOPSIDED = Phantom(lambda x, y: macula()(x, y) + 10 * (x - MIDDLE[0]) - 5 * (y - MIDDLE[1]))


def zones(measurement):
    return {zone: mean.value for zone, mean in measurement.grid.zones.items()}


@pytest.fixture(scope="module")
def truth():
    return zones(measure_series(*LOPSIDED.scanned(raster(25))))


@pytest.mark.parametrize(
    ("text", "positions", "named"),
    [
        ("raster:6x6x1,downwards", raster(25), ZONES),
        ("Raster:6×6×1.0, upwards", raster(25)[::-1], ZONES),
        ("raster:6x6x1,horizontal", raster(25)[::-1], ("cst", "n1", "t1", "n2", "t2")),
        ("raster:6x6x1", raster(25, degrees=90), ("cst",)),
        ("radial:6x1", radial(), ("cst",)),
    ],
)
def test_only_the_zones_whose_side_is_known_are_named(truth, text, positions, named):
    measurement = measure_series(*LOPSIDED.scanned(positions, stated=False), protocol=parse_protocol(text))
    assert zones(measurement) == pytest.approx({zone: truth[zone] for zone in named}, abs=3)


def test_it_applies_to_the_panel_of_a_larger_picture_even_where_one_was_misjudged(truth):
    series, outcomes = LOPSIDED.scanned(raster(25), stated=False)
    for number, outcome in enumerate(outcomes):
        lines = np.pad(outcome.outline.lines + 30, ((0, 0), (150, 0)), constant_values=np.nan)
        mask = np.pad(outcome.outline.mask, ((30, 70), (150, 0)))
        outcomes[number] = replace(outcome, outline=Outline(lines, mask, (150, 390), rows=(30, 230)))
    misjudged = replace(outcomes[12].outline, columns=(0, 390), rows=(90, 230))
    outcomes[12] = replace(outcomes[12], outline=misjudged)
    measurement = measure_series(series, outcomes, protocol=parse_protocol("raster:6x6x1,downwards"))
    assert zones(measurement) == pytest.approx(truth, abs=0.1)


def test_it_never_overrides_the_file(truth):
    wrong = parse_protocol("raster:9x3x2,upwards")
    measurement = measure_series(*LOPSIDED.scanned(raster(25)), protocol=wrong)
    assert (zones(measurement), measurement.protocol) == (truth, None)


@pytest.mark.parametrize(("text", "named"), [(None, ("cst",)), ("raster:9x3x2,downwards", ZONES)])
def test_a_file_that_states_only_its_voxels_gets_its_sides_from_the_protocol(truth, text, named):
    series, outcomes = LOPSIDED.scanned(raster(25), stated=False)
    voxels = {"spacing": SPACING, "pattern": Pattern.RASTER, "slice_gap": 0.25}
    series = Series(tuple(replace(scan, **voxels) for scan in series.scans))
    measurement = measure_series(series, outcomes, protocol=parse_protocol(text) if text else None)
    assert zones(measurement) == pytest.approx({zone: truth[zone] for zone in named}, abs=0.1)


def test_part_of_a_cube_has_microns_but_no_map():
    measurement = measure_series(*LOPSIDED.scanned(raster(25), stated=False), protocol=parse_protocol("cirrus-512x128"))
    assert measurement.grid is None
    assert measurement.retina.mean_thickness_um().value == pytest.approx(10 * measurement.retina.mean_thickness_px()[0])


@pytest.mark.parametrize(
    "text", ["zeiss", "raster:6x2", "raster:6000x6000x2000", "line:0x2", "line:6x2,upwards", "spectralis-49,left"]
)
def test_a_wrong_protocol_is_refused(text):
    with pytest.raises(UserError):
        parse_protocol(text)
