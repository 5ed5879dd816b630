"""The fovea is found in phantoms of healthy and diseased eyes."""

from dataclasses import replace

import numpy as np
import pytest
from phantoms import MIDDLE, Phantom, bump, dome, macula, radial, raster

from octreview.domain.acquisition import Acquisition, ScannerGrid
from octreview.domain.outline import Lesion
from octreview.domain.prediction import OPTIC_DISC
from octreview.review.measuring.measurement import Centring, measure_series

FOVEA = (4.9, 4.2)


def patch(centre, radius, loss_um):
    return lambda x, y: loss_um / (1 + np.exp((np.hypot(x - centre[0], y - centre[1]) - radius) / 0.05))


def disc(centre):
    return lambda x, y: 120 * bump(x, y, centre, 1.0) - 380 * bump(x, y, centre, 0.35)


EYES = {
    "healthy": Phantom(macula(FOVEA)),
    "shallow pit": Phantom(macula(FOVEA, pit_um=60)),
    "cysts fill the pit": Phantom(macula(FOVEA), {Lesion.IRF: dome(FOVEA, 1, 300)}),
    "detachment beside it": Phantom(macula(FOVEA), {Lesion.PED: dome((4.4, 4.4), 0.9, 250)}),
    "thinner atrophy nearby": Phantom(lambda x, y: macula(FOVEA)(x, y) - patch((3.7, 5.0), 0.6, 170)(x, y)),
    "disc in view": Phantom(lambda x, y: macula(FOVEA)(x, y) + disc((2.2, 4.2))(x, y)),
    "macular hole": Phantom(macula(FOVEA, pit_um=340), {Lesion.IRF: dome((5.4, 4.2), 0.3, 90)}),
}


@pytest.mark.parametrize("eye", EYES)
def test_the_pit_is_found_between_the_slices(eye):
    measurement = measure_series(*EYES[eye].scanned(raster(25)))
    assert measurement.centring == Centring.FOVEA
    assert measurement.grid.centre == pytest.approx(FOVEA, abs=0.06)


@pytest.mark.parametrize(("positions", "fovea"), [(radial(24), FOVEA), (raster(25), (5.9, 5.1))])
def test_the_pit_is_found_in_a_radial_scan_and_far_from_the_middle(positions, fovea):
    assert measure_series(*Phantom(macula(fovea)).scanned(positions)).grid.centre == pytest.approx(fovea, abs=0.05)


@pytest.mark.parametrize(
    "loss",
    [
        lambda x, y: 0,
        lambda x, y: -dome((5.5, 4), 1.5, 300)(x, y),
        patch((5.6, 5.2), 0.5, 120),
        patch((3.0, 4.5), 0.9, 180),
        patch((5.0, 4.6), 0.4, 110),
        patch((4.7, 4.5), 0.6, 260),
        lambda x, y: 100 * bump(x, y, (6.0, 5.5), 0.4),
        lambda x, y: -disc((6.6, 4.5))(x, y),
    ],
)
def test_without_a_pit_the_grid_stays_where_the_patient_looked(loss):
    measurement = measure_series(*Phantom(lambda x, y: macula(pit_um=0)(x, y) - loss(x, y)).scanned(raster(25)))
    assert measurement.centring == Centring.SCAN
    assert measurement.grid.centre == pytest.approx(MIDDLE)


def test_a_scan_of_the_disc_gets_no_grid():
    measurement = measure_series(*Phantom(lambda x, y: 280 + disc((4.7, 4.4))(x, y)).scanned(raster(25)))
    assert measurement.grid is None
    assert measurement.retina.thickness_map


def test_a_volume_whose_middle_slice_is_declined_as_the_disc_gets_no_grid():
    series, outcomes = Phantom().scanned(raster(25))
    outcomes[12] = replace(outcomes[12], outline=None, declined=OPTIC_DISC)
    assert measure_series(series, outcomes, Acquisition(grid=ScannerGrid(MIDDLE))).grid is None


def test_a_steep_pit_where_the_patient_looked_is_no_atrophy():
    steep = Phantom(lambda x, y: macula(pit_um=0)(x, y) - patch((4.7, 4.6), 0.4, 110)(x, y))
    measurement = measure_series(*steep.scanned(raster(25)))
    assert measurement.centring == Centring.FOVEA
    assert measurement.grid.centre == pytest.approx((4.7, 4.6), abs=0.06)
