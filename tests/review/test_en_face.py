from dataclasses import replace

import numpy as np

from octreview.domain.geometry import Pattern, Position
from octreview.domain.patient import Series
from octreview.domain.scan import Scan
from octreview.review.measuring.en_face import EnFace, en_face
from octreview.review.measuring.front_view import en_face_view
from octreview.scans.folder import Reading


def project(pictures, rising=False):
    scans = [Scan("volume", frame, volume="volume") for frame in range(len(pictures))]
    if rising:
        heights = [6 - scan.frame for scan in scans]
        positions = [Position((0, y), (6, y)) for y in heights]
        scans = [replace(scan, pattern=Pattern.RASTER, position=positions[scan.frame]) for scan in scans]
    return en_face(Series(tuple(scans)), lambda scan: Reading(scan, pixels=pictures[scan.frame]), lambda: True).pixels


def test_a_fundus_image_beside_the_slices_is_no_part_of_the_view(slices):
    fundus = np.random.default_rng(0).integers(130, 170, (len(slices[0]), 400), np.uint8)
    view = project([np.hstack([fundus, pixels]) for pixels in slices])
    width = view.shape[1]  # a few columns at the seam go with the fundus image
    assert 500 < width <= 512 and np.corrcoef(view.ravel(), project(slices)[:, -width:].ravel())[0, 1] > 0.99


def test_a_raster_that_starts_at_the_bottom_of_the_localizer_has_its_first_slice_last(slices):
    assert np.array_equal(project(slices, rising=True), project(slices)[::-1])


def test_a_protocol_that_runs_upwards_turns_the_picture_over():
    series = Series(tuple(Scan("volume", frame, volume="volume") for frame in range(5)))
    positions = [Position((0, y), (6, y)) for y in (5, 4, 3, 2, 1)]
    rows = np.arange(5, dtype=np.uint8)[:, None]
    view = en_face_view(series, positions, EnFace(rows, runs_upwards=False))
    assert view.corners[0] == (0, 0.5) and view.pixels.ravel().tolist() == [4, 3, 2, 1, 0]


def test_a_brighter_slice_leaves_no_stripe(slices):
    dim = slices[0] // 2
    view = project([dim, dim, dim + 40, dim, dim])
    assert np.allclose(view[2], view[0], atol=1)


def test_slices_of_other_widths_are_stretched_to_that_of_the_middle_one(slices):
    view = project([slices[0][:, ::2], slices[0], slices[0], slices[0].repeat(2, axis=1), slices[0]])
    assert view.shape == (5, 512) and np.corrcoef(view).min() > 0.8
