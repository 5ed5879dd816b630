"""The ETDRS grid has a central subfield of 1 mm, and rings of 3 and 6 mm that the diagonals cut into quadrants."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from octreview.anatomy.slices import MICRONS_PER_MM, Quantity
from octreview.anatomy.thickness_map import ThicknessMap
from octreview.domain.acquisition import ZONES
from octreview.domain.geometry import Point
from octreview.domain.scan import Laterality

RADII_MM = (0.5, 1.5, 3.0)
# The sectors are named by where they lie on the map, which is known even if the eye is not.
SECTORS = ("centre", "right1", "up1", "left1", "down1", "right2", "up2", "left2", "down2")
RIGHT, UP, LEFT, DOWN = range(4)
INNER_SECTOR_MM2 = math.pi * (RADII_MM[1] ** 2 - RADII_MM[0] ** 2) / 4
OUTER_SECTOR_MM2 = math.pi * (RADII_MM[2] ** 2 - RADII_MM[1] ** 2) / 4
AREAS_MM2 = np.array([math.pi * RADII_MM[0] ** 2, *[INNER_SECTOR_MM2] * 4, *[OUTER_SECTOR_MM2] * 4])
LEAST_COVERED = 0.5


class Orientation(NamedTuple):
    """It says what is known of how a map lies in the eye."""

    eye: Laterality = Laterality.UNKNOWN
    left_is_known: bool = True  # the map's left is the fundus's left, as an examiner sees it
    up_is_known: bool = True  # the map's top is superior

    def zone_of(self, sector: str) -> str:
        """Return a sector's name in `ZONES`, or nothing if it cannot be told."""
        if sector == "centre":
            return "cst"
        side, ring = sector[:-1], sector[-1]
        letters: dict[str, str] = {}
        if self.up_is_known:
            letters |= {"up": "s", "down": "i"}
        if self.left_is_known and self.eye == Laterality.RIGHT:
            letters |= {"right": "n", "left": "t"}
        if self.left_is_known and self.eye == Laterality.LEFT:
            letters |= {"right": "t", "left": "n"}
        return letters[side] + ring if side in letters else ""


@dataclass(frozen=True)
class Grid:
    """It holds mean thicknesses in microns. A sector of which the scan covers under half is left out."""

    centre: Point
    centre_um: Quantity | None = None  # at that very point
    sectors: Mapping[str, Quantity] = field(default_factory=dict)  # by the names in `SECTORS`
    zones: Mapping[str, Quantity] = field(default_factory=dict)  # those of them that have a name in `ZONES`
    volume_mm3: Quantity | None = None  # within the 6 mm circle; it needs all nine sectors


def grid_at(thickness: ThicknessMap, centre: Point, orientation: Orientation) -> Grid:
    """Average the map over each sector of a grid with that centre."""
    x, y = thickness.cell_middles()
    columns = slice(*np.searchsorted(x, (centre[0] - RADII_MM[-1], centre[0] + RADII_MM[-1])))
    rows = slice(*np.searchsorted(y, (centre[1] - RADII_MM[-1], centre[1] + RADII_MM[-1])))
    microns = thickness.microns[rows, columns]
    numbers = _sector_numbers(x[None, columns] - centre[0], y[rows, None] - centre[1])
    counted = (numbers < len(SECTORS)) & ~np.isnan(microns)
    numbers = numbers[counted]
    cells = np.bincount(numbers, minlength=len(SECTORS))
    sums = np.bincount(numbers, microns[counted], len(SECTORS))
    doubts = np.bincount(numbers, thickness.in_doubt[rows, columns][counted], len(SECTORS))
    is_covered = cells * thickness.cell_mm**2 >= LEAST_COVERED * AREAS_MM2
    sectors = {
        SECTORS[number]: Quantity(float(sums[number] / cells[number]), bool(doubts[number]))
        for number in np.flatnonzero(is_covered).tolist()
    }
    volume = None
    if is_covered.all():
        volume = Quantity(float(sums / cells @ AREAS_MM2) / MICRONS_PER_MM, bool(doubts.any()))
    named = {orientation.zone_of(sector): mean for sector, mean in sectors.items()}
    zones = {zone: named[zone] for zone in ZONES if zone in named}
    return Grid(centre, thickness.at(centre), sectors, zones, volume)


def _sector_numbers(right: np.ndarray, down: np.ndarray) -> np.ndarray:
    """Return each cell's index in `SECTORS`, or a larger number outside the grid."""
    squared = right**2 + down**2
    quadrant = np.where(np.abs(right) > np.abs(down), np.where(right > 0, RIGHT, LEFT), np.where(down > 0, DOWN, UP))
    numbers = 1 + quadrant
    for radius in RADII_MM[1:]:
        numbers += 4 * (squared > radius**2)
    numbers[squared <= RADII_MM[0] ** 2] = 0
    return numbers
