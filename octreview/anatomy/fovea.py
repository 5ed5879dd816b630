"""The fovea is found as a pit of the right shape near the middle of the scan, where the patient was asked to look."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from octreview.anatomy.slices import Floats, Slice, scan_centre
from octreview.anatomy.sweeps import Sweep
from octreview.anatomy.thickness_map import ThicknessMap, map_of
from octreview.domain.geometry import Point
from octreview.domain.outline import RPE, Lesion

LINE_CELLS = 256
SMOOTHING_MM = 0.08
THINNEST_WITHIN_MM = 0.3
RAY_ANGLES = np.arange(8) * math.pi / 4
RAY_RADII_MM = np.arange(13) * 0.1
RIM_FROM = 6  # the first of those radii at which the pit's rim may lie
OUTER_RADIUS_MM = 2.5  # where a macula has thinned again
PIT_WIDTHS_MM = (0.3, 0.4, 0.5)  # the standard deviations of Gaussians that span the normal pits
FUNNELS = np.array([-np.exp(-(RAY_RADII_MM**2) / (2 * width**2)) for width in PIT_WIDTHS_MM])
PATCH_EDGE_MM = 0.14
PATCHES = np.array([np.tanh((RAY_RADII_MM - radius) / PATCH_EDGE_MM) for radius in np.linspace(0.2, 1, 17)])
LEAST_DEPTH_UM = 25
LEAST_RIM_UM = 10
# The further from the middle, the better a pit's shape must fit. The fit is the share of variance explained.
LEAST_FIT = 0.5
FIT_PER_MM = 0.18
FURTHEST_MM = (1 - LEAST_FIT) / FIT_PER_MM
STEADY_FIXATION_MM = 0.3
FIXATION_MM = 0.75  # further from the middle than this, the pit must also be a normal one
NORMAL_FLOOR_UM = 140  # atrophy and the disc's cup are thinner
NORMAL_DEPTH_UM = 200  # the disc's cup is deeper
CUP_FLOOR_UM = 100
CUP_RADIUS_MM = 1.0


class Fovea(NamedTuple):
    point: Point
    has_pit: bool  # without one, the point is the middle of the scan


@dataclass(frozen=True)
class Hollow:
    """It is the retina around a place where it is thinnest."""

    point: Point
    rays: Floats  # the thickness at `RAY_RADII_MM` in each direction that the scan covers, as it does the opposite one
    outer_um: Floats  # at `OUTER_RADIUS_MM` in the same directions

    @property
    def floor_um(self) -> float:
        return float(self.rays[0, 0])

    @property
    def rims_um(self) -> Floats:
        return np.nanmax(self.rays[:, RIM_FROM:], axis=1)

    @property
    def depth_um(self) -> float:
        return float(np.median(self.rims_um)) - self.floor_um

    @property
    def is_pit(self) -> bool:
        return self.depth_um >= LEAST_DEPTH_UM and self.rims_um.min() - self.floor_um >= LEAST_RIM_UM

    @property
    def is_like_cup(self) -> bool:
        return self.floor_um < CUP_FLOOR_UM and self.depth_um > NORMAL_DEPTH_UM

    @property
    def is_normal(self) -> bool:
        """A fovea lies on top of the macula's mound, whereas the retina thickens from a patch towards the mound."""
        thickens_outwards = (self.outer_um > self.rims_um).any()
        has_normal_size = self.floor_um >= NORMAL_FLOOR_UM and self.depth_um <= NORMAL_DEPTH_UM
        return has_normal_size and not thickens_outwards

    @property
    def is_like_atrophy(self) -> bool:
        """A patch of atrophy has a flatter floor and steeper sides than a pit."""
        return self._best_fit(PATCHES) > self.fit

    @property
    def fit(self) -> float:
        """Tell how like a normal pit's funnel it is."""
        return self._best_fit(FUNNELS)

    def _best_fit(self, profiles: Floats) -> float:
        rays, radii = np.nonzero(~np.isnan(self.rays))
        correlations = np.corrcoef(self.rays[rays, radii], profiles[:, radii])[0, 1:]
        return max(float(correlations.max()), 0) ** 2


def fovea_in_volume(sweep: Sweep) -> Fovea | None:
    """Return None where the middle of the scan is not outlined, or shows the optic disc."""
    tissue = map_of(sweep, _tissue_um)
    if tissue is None:
        return None
    has_cysts = any(slice_.lesion_px(Lesion.IRF).any() for slice_ in sweep.slices if slice_.outline)
    return _find(tissue, scan_centre(sweep.slices), has_cysts)


def fovea_on_line(slice_: Slice) -> Fovea | None:
    """Find where a single line comes nearest to the fovea, by taking it as a map of one row."""
    assert slice_.position is not None
    start, end = np.array(slice_.position)
    length = slice_.position.length
    direction = (end - start) / length
    places = np.linspace(0, length, LINE_CELLS, endpoint=False) + length / LINE_CELLS / 2
    microns = np.interp(places, (slice_.points() - start) @ direction, _tissue_um(slice_))[None, :]
    cell_mm = length / LINE_CELLS
    row = ThicknessMap(microns, np.zeros(microns.shape, bool), (0, -cell_mm / 2), cell_mm)
    fovea = _find(row, (length / 2, 0), bool(slice_.lesion_px(Lesion.IRF).any()))
    if fovea is None:
        return None
    x, y = (start + fovea.point[0] * direction).tolist()
    return Fovea((x, y), fovea.has_pit)


def _tissue_um(slice_: Slice) -> Floats:
    """Leave out fluid and what lies under the RPE, since a swollen retina often still has its pit without them."""
    fluid = slice_.lesion_px(Lesion.IRF) + slice_.lesion_px(Lesion.SRF)
    return slice_.in_microns(slice_.thickness_px(RPE) - fluid)


def _find(tissue: ThicknessMap, middle: Point, has_cysts: bool) -> Fovea | None:
    smooth = _smoothed(tissue)
    scores = {}
    for hollow in _pits(smooth, middle):
        distance = math.dist(hollow.point, middle)
        # Drusen can make a real pit as steep as a patch, but where the patient looked, a pit is far the likelier.
        is_looked_at = distance <= STEADY_FIXATION_MM and hollow.floor_um >= CUP_FLOOR_UM
        if hollow.is_like_atrophy and not is_looked_at:
            continue
        if hollow.is_like_cup and not has_cysts:  # with cysts it is a macular hole
            if distance <= CUP_RADIUS_MM:
                return None
        elif distance <= FIXATION_MM or hollow.is_normal:
            score = hollow.fit - FIT_PER_MM * distance
            if score >= LEAST_FIT:
                scores[hollow.point] = score
    if scores:
        return Fovea(max(scores, key=scores.__getitem__), has_pit=True)
    return Fovea(middle, has_pit=False) if tissue.at(middle) else None


def _smoothed(tissue: ThicknessMap) -> ThicknessMap:
    from scipy import ndimage  # slow to import

    known = ~np.isnan(tissue.microns)
    sigma = SMOOTHING_MM / tissue.cell_mm
    sums = ndimage.gaussian_filter(np.where(known, tissue.microns, 0), sigma)
    weights = ndimage.gaussian_filter(known.astype(np.float32), sigma)
    return replace(tissue, microns=np.divide(sums, weights, out=np.full_like(sums, np.nan), where=known))


def _pits(smooth: ThicknessMap, middle: Point) -> list[Hollow]:
    """Return the hollows that have a rim all around, each centred on its middle."""
    from scipy import ndimage

    microns = np.nan_to_num(smooth.microns, nan=np.inf)
    window = 2 * math.ceil(THINNEST_WITHIN_MM / smooth.cell_mm) + 1
    floors, _ = ndimage.label((microns == ndimage.minimum_filter(microns, window)) & np.isfinite(microns))
    x, y = smooth.cell_middles()
    pits = []
    for rows, columns in ndimage.find_objects(floors):
        point = float(x[columns].mean()), float(y[rows].mean())
        hollow = _hollow_at(smooth, point) if math.dist(point, middle) <= FURTHEST_MM else None
        if hollow and hollow.is_pit:
            pits.append(_hollow_at(smooth, _middle_of(hollow, smooth)) or hollow)
    return pits


def _hollow_at(smooth: ThicknessMap, point: Point) -> Hollow | None:
    samples = _along_rays(smooth, point, np.append(RAY_RADII_MM, OUTER_RADIUS_MM))
    reaches_rim = ~np.isnan(samples[:, [0, RIM_FROM]]).any(axis=1)
    usable = reaches_rim & np.roll(reaches_rim, len(RAY_ANGLES) // 2)
    return Hollow(point, samples[usable, :-1], samples[usable, -1]) if usable.any() else None


def _along_rays(smooth: ThicknessMap, point: Point, radii: Floats) -> Floats:
    from scipy import ndimage

    columns = (point[0] + np.outer(np.cos(RAY_ANGLES), radii) - smooth.corner[0]) / smooth.cell_mm - 0.5
    rows = (point[1] + np.outer(np.sin(RAY_ANGLES), radii) - smooth.corner[1]) / smooth.cell_mm - 0.5
    return ndimage.map_coordinates(smooth.microns, np.rint([rows, columns]), order=0, cval=np.nan)


def _middle_of(pit: Hollow, smooth: ThicknessMap) -> Point:
    """Take the centroid of its lower half, which unlike the thinnest point can lie between two slices."""
    from scipy import ndimage

    x, y = smooth.cell_middles()
    level = (pit.floor_um + pit.rims_um.min()) / 2
    is_near = np.hypot(x[None, :] - pit.point[0], y[:, None] - pit.point[1]) <= RAY_RADII_MM[-1]
    basins, _ = ndimage.label(is_near & (smooth.microns < level))
    basin = basins[np.abs(y - pit.point[1]).argmin(), np.abs(x - pit.point[0]).argmin()]
    if not basin:
        return pit.point
    rows, columns = np.nonzero(basins == basin)
    weights = level - smooth.microns[rows, columns]
    return float(np.average(x[columns], weights=weights)), float(np.average(y[rows], weights=weights))
