"""This measures how far the change in thickness is off, when a real volume is scanned again after the eye has moved.

Run it as `python benchmarks/follow_up.py FOLDER`, on a folder of Heidelberg XML exports of rasters. Each later visit is
put together from the nearest real A-scans, in every second one with a known swelling, and is outlined afresh.
"""

import shutil
import sys
import tempfile
from collections import defaultdict
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage
from scipy.spatial import KDTree

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "helpers"))

from alignment import random_motion
from fundus import photographed_again
from phantoms import dome

from octreview.anatomy.etdrs import grid_at
from octreview.anatomy.motion import Motion, lattice
from octreview.anatomy.registration import register
from octreview.anatomy.shadows import shadow_picture
from octreview.cache import Cache
from octreview.domain.acquisition import Localizer
from octreview.domain.outline import BM, ILM
from octreview.inference.outliner import Outliner
from octreview.models.saved import SavedModel
from octreview.review.follow_up.comparison import compare_visits
from octreview.review.follow_up.examination import Examination
from octreview.review.measuring.folder_measurement import measure_folder
from octreview.review.measuring.measurement import Measurement
from octreview.scans.acquisition import read_acquisition
from octreview.scans.folder import ScanFolder

TRIALS = 4
MOST_SHIFT_MM, MOST_DEGREES = 0.6, 8
SWELLING_UM, SWELLING_MM = 100, 1.5  # its height and its radius
FURTHEST_A_SCAN_MM = 0.15
NOISE = 6  # grey levels


class RealEye:
    """It holds a volume's A-scans, each with its place on the fundus and the rows of its retina."""

    def __init__(self, path: Path, outliner: Outliner) -> None:
        self.path = path
        folder = ScanFolder(path)
        measurement, self.examination = examine(path, outliner)
        self.slices = measurement.retina.slices
        self.a_scans = np.hstack([reading.pixels for reading in folder.read_all(measurement.series.scans)])
        points = np.vstack([slice_.points() for slice_ in self.slices])
        lines = np.hstack([slice_.outline.lines for slice_ in self.slices])
        is_outlined = np.isfinite(lines).all(axis=0)
        self.a_scans, self.lines = self.a_scans[:, is_outlined], lines[:, is_outlined]
        self.places = KDTree(points[is_outlined])

    def scan_again(self, copy: Path, motion: Motion, swelling: object, random: np.random.Generator) -> None:
        """The scanner's lines and grid stay where they were, and the retina moves under them."""
        shutil.copytree(self.path, copy, copy_function=shutil.copyfile)
        for scan, slice_ in zip(self.examination.series.scans, self.slices, strict=True):
            x, y = slice_.points().T
            sources = motion.inverse.of_places(x + 1j * y)
            added_rows = swelling(x, y) / (1000 * slice_.spacing.down)
            pixels = self._b_scan(sources, added_rows)
            noisy = pixels + (pixels > 0) * random.normal(0, NOISE, pixels.shape)
            Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).save(copy / scan.path, quality=95)
        listed = {scan.path for scan in self.examination.series.scans}
        (name,) = (path.name for path in copy.iterdir() if path.suffix != ".xml" and path.name not in listed)
        localizer = photographed_again(self.examination.acquisition.localizer, motion, random, NOISE)
        Image.fromarray(localizer.pixels).save(copy / name, quality=95)

    def _b_scan(self, sources: NDArray, added_rows: NDArray) -> NDArray:
        distances, nearest = self.places.query(np.column_stack([sources.real, sources.imag]))
        ilm, bm = self.lines[ILM, nearest], self.lines[BM, nearest]
        columns = np.arange(len(sources))
        # Neighbouring slices lie at different heights, so Bruch's membrane is put on one smooth curve.
        smooth_bm = np.polynomial.Polynomial.fit(columns, bm, 2)(columns)
        above_bm = smooth_bm - np.arange(len(self.a_scans))[:, None]
        shrinkage = np.where(above_bm > 0, (bm - ilm) / (bm - ilm + added_rows), 1)
        rows = bm - above_bm * shrinkage
        pixels = ndimage.map_coordinates(self.a_scans, [rows, np.broadcast_to(nearest, rows.shape)], order=1)
        return pixels * (distances <= FURTHEST_A_SCAN_MM)


def examine(path: Path, outliner: Outliner) -> tuple[Measurement, Examination]:
    folder = ScanFolder(path)
    (measurement,) = measure_folder(folder, list(folder.walk()), outliner)
    pictures = [reading.pixels for reading in folder.read_all(measurement.series.scans)]
    examination = Examination.of(measurement, read_acquisition(folder, measurement.series))
    return measurement, replace(examination, shadows=shadow_picture(measurement.retina.slices, pictures))


def true_changes(later: Examination, swelling: object) -> dict[str, float]:
    places = lattice(*later.thickness_map.cell_middles())
    microns = np.where(np.isnan(later.thickness_map.microns), np.nan, swelling(places.real, places.imag))
    grid = grid_at(replace(later.thickness_map, microns=microns), later.grid.centre, later.orientation)
    return {sector: mean.value for sector, mean in grid.sectors.items()}


def without_localizer(examination: Examination) -> Examination:
    return replace(examination, acquisition=replace(examination.acquisition, localizer=None))


def measured_changes(earlier: Examination, later: Examination) -> dict[str, dict[str, float]]:
    """Return the change by sector, for each thing that the visits may have to be aligned by."""
    pairs = {
        "two localizers": (earlier, later),
        "one localizer": (earlier, without_localizer(later)),
        "no localizer": (without_localizer(earlier), without_localizer(later)),
        "no vessels": (earlier, replace(without_localizer(later), shadows=None)),
    }
    changes = {}
    for name, pair in pairs.items():
        comparison = compare_visits(*pair)
        sectors = comparison.change_grid.sectors if comparison.change_grid else {}
        outcome = comparison.aligned_by.name if sectors else "refused"
        changes[f"{name}, {outcome}"] = {sector: mean.value for sector, mean in sectors.items()}
    before, after = earlier.grid.sectors, later.grid.sectors
    changes["each on the scanner's grid"] = {sector: after[sector].value - before[sector].value for sector in after}
    return changes


def measure_other_eyes(examinations: list[Examination]) -> None:
    """Shadows must not be matched with another eye's, or with a mirror image."""
    pictures = [examination.shadows.localizer for examination in examinations]
    pictures += [Localizer(picture.pixels[:, ::-1].copy(), picture.spacing) for picture in pictures]
    pairs = list(permutations(pictures, 2))
    accepted = sum(register(*pair) is not None for pair in pairs)
    print(f"shadows of other eyes and mirror images: {accepted} of {len(pairs)} aligned")


def main() -> None:
    outliner = Outliner(SavedModel.open_segmenter(), Cache(), "cpu")
    random = np.random.default_rng(0)
    central, zones = defaultdict(list), defaultdict(list)
    eyes = [RealEye(export.parent, outliner) for export in sorted(Path(sys.argv[1]).glob("*/*.xml"))]
    measure_other_eyes([eye.examination for eye in eyes])
    for eye in eyes:
        for trial in range(TRIALS):
            motion = random_motion(random, MOST_SHIFT_MM, MOST_DEGREES, 0)
            swelling = dome(random.uniform(3.8, 5.2, 2), SWELLING_MM, SWELLING_UM * (trial % 2))
            with tempfile.TemporaryDirectory() as scratch:
                eye.scan_again(Path(scratch, "later"), motion, swelling, random)
                _, later = examine(Path(scratch, "later"), outliner)
            truth = true_changes(later, swelling)
            for name, changes in measured_changes(eye.examination, later).items():
                errors = {sector: abs(change - truth[sector]) for sector, change in changes.items()}
                print(eye.path.name, trial, name, f"{max(errors.values()):.0f}" if errors else "")
                central[name] += [errors["centre"]] if errors else []
                zones[name] += errors.values()
    for name, errors in central.items():
        if errors:
            print(
                f"{name}: {len(errors)} pairs; central subfield off by a median {np.median(errors):.1f} µm, at worst "
                f"{max(errors):.1f}; any zone {np.median(zones[name]):.1f} and {max(zones[name]):.1f}"
            )


if __name__ == "__main__":
    main()
