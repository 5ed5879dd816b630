"""Masks and lines are carried to another slice, or interpolated between two, allowing for the eye's movement."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from octreview.domain.outline import FindingMask, LayerLines, Part
from octreview.review.drawing.lines import uncrossed

STRIPS = 8
FURTHEST_SHIFT = 0.25  # of the height
SURE_CORRELATION = 0.5


def axial_shift(source: NDArray, target: NDArray) -> NDArray:
    """Return by how many rows each column's retina lies lower in the target: the shift and tilt of most strips."""
    width = source.shape[1]
    middles, shifts = [], []
    for columns in np.array_split(np.arange(width), min(STRIPS, width)):
        strip = np.s_[:, columns[0] : columns[-1] + 1]
        shift = _shift_of_profile(source[strip].mean(axis=1), target[strip].mean(axis=1))
        if shift is not None:
            middles.append(columns.mean())
            shifts.append(shift)
    if len(shifts) < 2:
        return np.zeros(width)
    x, y = np.array(middles), np.array(shifts)
    one, other = np.triu_indices(len(x), 1)
    tilt = np.median((y[other] - y[one]) / (x[other] - x[one]))
    return np.median(y - tilt * x) + tilt * np.arange(width)


def _shift_of_profile(source: NDArray, target: NDArray) -> int | None:
    source, target = source - source.mean(), target - target.mean()
    furthest = int(FURTHEST_SHIFT * len(source))
    matches = np.correlate(np.pad(target, furthest), source)
    if matches.max() <= SURE_CORRELATION * np.linalg.norm(source) * np.linalg.norm(target):
        return None
    return int(matches.argmax()) - furthest


def shifted(drawn: Part, shift: NDArray) -> Part:
    """Move each column down by so many rows."""
    if isinstance(drawn, LayerLines):
        return replace(drawn, heights=(drawn.heights + shift).clip(0, drawn.rows).astype(np.float32))
    height, width = drawn.shape
    rows, columns = np.nonzero(drawn.labels)
    new_rows = rows + shift.round().astype(int)[columns]
    stays = (new_rows >= 0) & (new_rows < height)
    labels = np.zeros((height, width), np.uint8)
    labels[new_rows[stays], columns[stays]] = drawn.labels[rows[stays], columns[stays]]
    return replace(drawn, labels=labels)


def interpolated(first: Part, last: Part, share: float) -> Part:
    """Return what lies this share of the way from the first to the last. Both are masks, or both are lines."""
    if isinstance(first, LayerLines):
        assert isinstance(last, LayerLines)
        heights = uncrossed(first.heights + np.float32(share) * (last.heights - first.heights))
        return replace(first, heights=heights, without_retina=first.without_retina & last.without_retina)
    assert isinstance(last, FindingMask)
    both = first.covering(*last.legend)
    labels = np.zeros(first.shape, np.uint8)
    rows, columns = np.nonzero(first.labels | last.labels)
    if len(rows):
        near = np.s_[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
        deepest = np.zeros(labels[near].shape)
        for name in both.names:
            one, other = first.region(name)[near], last.region(name)[near]
            if one.any() or other.any():
                depth = (1 - share) * _depth(one, other) + share * _depth(other, one)
                labels[near][depth > deepest] = both.label_of(name)
                deepest = np.maximum(deepest, depth)
    return replace(both, labels=labels)


def _depth(region: NDArray[np.bool_], other: NDArray[np.bool_]) -> NDArray:
    """Return each pixel's distance from the region's edge, which is negative outside.

    Under a part of the other region that this one does not touch, the distance is that part's own depth, so that the
    part shrinks away over the slices and does not vanish at once.
    """
    from scipy import ndimage  # slow to import

    outside = ndimage.distance_transform_edt(~region) if region.any() else np.full(region.shape, float(region.size))
    parts, count = ndimage.label(other)
    if count:
        numbers = np.arange(1, count + 1)
        depths = np.array([0, *ndimage.maximum(_inside(other), parts, numbers)])
        is_alone = other & ~np.isin(parts, parts[region])
        outside[is_alone] = depths[parts[is_alone]] / 2
    return _inside(region) - outside


def _inside(region: NDArray[np.bool_]) -> NDArray:
    from scipy import ndimage

    return ndimage.distance_transform_edt(np.pad(region, 1))[1:-1, 1:-1]
