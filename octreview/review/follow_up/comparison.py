"""This lays two examinations on each other, and says what has changed or why that cannot be told."""

import math
from dataclasses import dataclass, replace
from enum import StrEnum

from octreview.anatomy.change import change_map, scanned_area_mm2
from octreview.anatomy.etdrs import Grid, grid_at
from octreview.anatomy.motion import Motion
from octreview.anatomy.slices import Quantity, scan_centre
from octreview.anatomy.thickness_map import ThicknessMap
from octreview.review.follow_up.examination import Examination

MAKERS = ("Heidelberg", "Zeiss")  # as the formats that only one maker writes are named
SAME_DEPTH_SCALE = 0.03  # relative; each kind of scanner has one pixel height, whatever the eye and the pattern
LEAST_SHARED_AREA = 0.7  # of each of two scans, for their fluid to be compared
OTHER_LOCALIZERS = "Not comparable: the localizers do not match. Check that both visits are of the same eye."
NO_LANDMARK = "Not comparable: neither vessels nor a foveal pit could be matched. Move both visits' grids to the fovea."


class AlignedBy(StrEnum):
    NOTHING = "Not aligned, so the two scans may show different places."
    LOCALIZERS = "Aligned by the localizers."
    SHADOWS = "Aligned by the vessels' shadows."
    FOVEA = "Aligned by the fovea."
    FIXATION = "Aligned only by the middle of the scan."


@dataclass(frozen=True, eq=False)
class Comparison:
    """The first examination is the earlier one, or the right eye's."""

    first: Examination
    second: Examination
    aligned_by: AlignedBy
    to_first: Motion | None  # from the second's fundus
    warning: str = ""  # why the two cannot be compared, or not in full
    change_map: ThicknessMap | None = None  # on the second's fundus
    change_grid: Grid | None = None  # at the centre of the second's grid
    fluid_change_nl: Quantity | None = None

    @property
    def central_change_um(self) -> Quantity | None:
        return self.change_grid.sectors.get("centre") if self.change_grid else None


def compare_visits(earlier: Examination, later: Examination) -> Comparison:
    """No change is given where it could come from the scanner, or from another eye."""
    aligned_by, motion = _align(earlier, later)
    if obstacle := why_not_comparable(earlier, later) or _why_not_aligned(earlier, later, aligned_by):
        return Comparison(earlier, later, aligned_by, motion, obstacle)
    assert earlier.thickness_map and earlier.grid and later.thickness_map and later.grid
    changes = change_map(later.thickness_map, earlier.thickness_map, motion) if motion else None
    if changes is None:
        return Comparison(earlier, later, aligned_by, motion, "Not comparable: the scans cover no common ground.")
    warning = ""
    fluid_change = None
    larger_area = max(scanned_area_mm2(earlier.thickness_map), scanned_area_mm2(later.thickness_map))
    if scanned_area_mm2(changes) < LEAST_SHARED_AREA * larger_area:
        warning = "The scans cover different areas, so their fluid volumes cannot be compared."
    elif earlier.fluid_nl and later.fluid_nl:
        fluid_change = difference(later.fluid_nl, earlier.fluid_nl)
    grid = _rounded_like(grid_at(changes, later.grid.centre, later.orientation), earlier.grid, later.grid)
    return Comparison(earlier, later, aligned_by, motion, warning, changes, grid, fluid_change)


def on_grid_of(baseline: Examination, examination: Examination) -> Examination | None:
    """Measure a visit where the baseline's grid lies in the retina. Return None if the two cannot be compared.

    A scanner centres its grid where the patient looked. Left there, the grids would show a change in a still retina.
    """
    if why_not_comparable(examination, baseline):
        return None
    comparison = compare_visits(examination, baseline)
    if not (comparison.change_map and comparison.to_first):
        return None
    assert baseline.grid and examination.thickness_map
    centre = comparison.to_first.of_point(baseline.grid.centre)
    grid = grid_at(examination.thickness_map, centre, examination.orientation)
    return replace(examination, grid=grid, baseline=baseline, covers_baseline=comparison.fluid_change_nl is not None)


def compare_eyes(right: Examination, left: Examination) -> Comparison:
    """Two eyes share no vessels, so they are laid fovea on fovea."""
    aligned_by, motion = _align_by_fovea(right, left)
    return Comparison(right, left, aligned_by, motion, different_scanners(right, left))


def difference(one: Quantity, other: Quantity) -> Quantity:
    """It is taken between the whole numbers that are shown, so that a reader's own sum agrees with it."""
    return Quantity(round(one.value) - round(other.value), one.in_doubt or other.in_doubt)


def why_not_comparable(earlier: Examination, later: Examination) -> str:
    """Return nothing if the thicknesses of two visits can be set against each other."""
    if scanners := different_scanners(earlier, later):
        return scanners
    for examination in (later, earlier):
        if cause := why_no_map(examination):
            return f"No change can be measured: the scan of {examination.date} {cause}."
    if earlier.orientation != later.orientation:
        return "Not comparable: only one of the scans says which way its slices run."
    return ""


def different_scanners(one: Examination, other: Examination) -> str:
    """Each scanner has its own scale and its own idea of the retina's borders, which differ by tens of microns."""
    names = _scanner_names(one, other)
    if names and names[0].casefold() != names[1].casefold():
        return f"Not comparable: the scans are from different scanners ({names[0]} and {names[1]})."
    if (
        one.spacing
        and other.spacing
        and not math.isclose(one.spacing.down, other.spacing.down, rel_tol=SAME_DEPTH_SCALE)
    ):
        heights = f"{1000 * one.spacing.down:.1f} and {1000 * other.spacing.down:.1f} µm"
        return f"Not comparable: the scans seem to be from different scanners (their pixels are {heights} high)."
    return ""


def _rounded_like(changes: Grid, earlier: Grid, later: Grid) -> Grid:
    """Rounding alone must not make a step from 401 to 402 µm a change of 2."""
    sectors = dict(changes.sectors)
    for sector in sectors.keys() & earlier.sectors.keys() & later.sectors.keys():
        shown = difference(later.sectors[sector], earlier.sectors[sector]).value
        if abs(shown - sectors[sector].value) < 1:
            sectors[sector] = Quantity(shown, sectors[sector].in_doubt)
    return replace(changes, sectors=sectors)


def _scanner_names(one: Examination, other: Examination) -> tuple[str, str] | None:
    for names in ((one.acquisition.scanner, other.acquisition.scanner), (_maker(one), _maker(other))):
        if all(names):
            return names
    return None


def _maker(examination: Examination) -> str:
    """Prefer a maker's short name, which is the same in all its formats."""
    scanner = examination.acquisition.scanner
    stated = (scanner or examination.series.scans[0].source).casefold()
    return next((maker for maker in MAKERS if maker.casefold() in stated), scanner)


def why_no_map(examination: Examination) -> str:
    if not examination.lesions:
        return "has no outlines"
    if examination.spacing is None:
        return "gives no pixel size"
    if examination.thickness_map is None:
        return "is not a volume with placed slices"
    if examination.grid is None:
        return "is not of the macula"
    return ""


def _why_not_aligned(earlier: Examination, later: Examination, aligned_by: AlignedBy) -> str:
    """Half a millimetre of unnoticed shift makes a change of tens of microns."""
    if earlier.localizer and later.localizer and aligned_by != AlignedBy.LOCALIZERS:
        return OTHER_LOCALIZERS
    return NO_LANDMARK if aligned_by == AlignedBy.FIXATION else ""


def _align(earlier: Examination, later: Examination) -> tuple[AlignedBy, Motion | None]:
    """Vessels come before the fovea, since they also show how the eye has turned."""
    from octreview.anatomy.registration import register  # it loads SciPy

    moving, fixed = later.vessels, earlier.vessels
    registration = register(moving.localizer, fixed.localizer) if moving and fixed else None
    if not (moving and fixed and registration):
        return _align_by_fovea(earlier, later)
    aligned_by = AlignedBy.LOCALIZERS if earlier.localizer and later.localizer else AlignedBy.SHADOWS
    return aligned_by, registration.motion.between_corners(moving.corner, fixed.corner)


def _align_by_fovea(first: Examination, second: Examination) -> tuple[AlignedBy, Motion | None]:
    """Without a pit in both, all that the two share is the middle, where the patient was asked to look."""
    if not (first.fovea and second.fovea):
        return AlignedBy.NOTHING, None
    if first.fovea.has_pit and second.fovea.has_pit:
        return AlignedBy.FOVEA, Motion.shifting(second.fovea.point, first.fovea.point)
    return AlignedBy.FIXATION, Motion.shifting(scan_centre(second.slices), scan_centre(first.slices))
