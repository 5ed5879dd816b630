from dataclasses import replace

import numpy as np

from octreview.domain.geometry import Pattern, Position
from octreview.domain.patient import Series
from octreview.domain.scan import Scan
from octreview.review.en_face import en_face
from octreview.scans.folder import Reading


def project(pictures, rising=False):
    scans = [Scan("volume", frame, volume="volume") for frame in range(len(pictures))]
    if rising:
        heights = [6 - scan.frame for scan in scans]
        positions = [Position((0, y), (6, y)) for y in heights]
        scans = [replace(scan, pattern=Pattern.RASTER, position=positions[scan.frame]) for scan in scans]
    return en_face(Series(tuple(scans)), lambda scan: Reading(scan, pixels=pictures[scan.frame]), lambda: True)


def test_a_fundus_image_beside_the_slices_is_no_part_of_the_view(slices):
    fundus = np.random.default_rng(0).integers(130, 170, (len(slices[0]), 400), np.uint8)
    assert np.array_equal(project([np.hstack([fundus, pixels]) for pixels in slices]), project(slices))


def test_a_raster_that_starts_at_the_bottom_of_the_localizer_has_its_first_slice_last(slices):
    assert np.array_equal(project(slices, rising=True), project(slices)[::-1])
