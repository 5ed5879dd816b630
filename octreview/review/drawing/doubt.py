"""Slices are ranked by how likely their outlines are to need a reader's correction."""

from collections.abc import Sequence

import numpy as np

from octreview.anatomy.retina import Retina

UNSURE = 1  # for lines that are in doubt, which come before all others
LONE_LESION = 0.15  # it ranks with a slip of this share of the retina's thickness
LEAST_DOUBT = 0.001
PERCENTILE = 95  # of the columns, so that a short slip counts but a single column does not
ROUGHNESS_SHARE = 0.02  # of the width, to either side


def doubts_of(retina: Retina) -> list[float]:
    """Give more to a slice the more it needs a look, and 0 only where a reader has vouched or there is no outline."""
    slices = retina.slices
    thicknesses = [slice_.thickness_px() if slice_.outline else None for slice_ in slices]
    unlike_neighbours = _with_other_lesions_than_neighbours(retina)
    doubts = [0.0] * len(slices)
    for number, (slice_, thickness) in enumerate(zip(slices, thicknesses, strict=True)):
        if slice_.outline is None or thickness is None:
            continue
        if slice_.in_doubt:
            doubts[number] += UNSURE
        if slice_.in_doubt or not slice_.outline.lines_by:
            neighbours = thicknesses[max(number - 1, 0) : number] + thicknesses[number + 1 : number + 2]
            doubts[number] += float(np.clip(_oddness(thickness, neighbours), LEAST_DOUBT, UNSURE - LONE_LESION))
        if not slice_.outline.mask_by:
            doubts[number] += LONE_LESION if number in unlike_neighbours else LEAST_DOUBT
    return doubts


def _with_other_lesions_than_neighbours(retina: Retina) -> set[int]:
    """Find the slices that have a lesion which neither neighbour has, or lack one that both have."""
    found = set()
    for size in retina.lesions.values():
        with_lesion = set(size.slices)
        for number in range(1, len(retina.slices) - 1):
            before, here, after = (number + step in with_lesion for step in (-1, 0, 1))
            if before == after != here:
                found.add(number)
    return found


def _oddness(thickness: np.ndarray, neighbours: Sequence[np.ndarray | None]) -> float:
    """Measure how far the thickness lies outside that on both sides: in the next slices, or else along its own."""
    sides = [other for other in neighbours if other is not None and other.shape == thickness.shape]
    if len(sides) < 2:
        step = max(1, round(ROUGHNESS_SHARE * len(thickness)))
        padded = np.pad(thickness, step, constant_values=np.nan)
        sides = [padded[: -2 * step], padded[2 * step :]]
    beyond = np.maximum(thickness - np.maximum(*sides), np.minimum(*sides) - thickness)
    known = np.isfinite(beyond)
    if not known.any():
        return 0.0
    return max(0.0, float(np.percentile(beyond[known], PERCENTILE) / max(np.median(thickness[known]), 1)))
