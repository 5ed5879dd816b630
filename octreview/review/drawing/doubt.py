"""Slices are ranked by how likely their outlines are to need a reader's correction."""

from collections.abc import Sequence

import numpy as np

from octreview.anatomy.slices import Slice

UNSURE = 1  # for lines that are in doubt, which come before all others
PERCENTILE = 95  # of the columns, so that a short slip counts but a single column does not
NOTABLE_SHARE = 0.15  # of the retina's thickness
ROUGHNESS_SHARE = 0.02  # of the width, to either side


def doubts_of(slices: Sequence[Slice]) -> list[float]:
    """Give 0 to each slice that needs no look, or whose lines a reader has vouched for, and more the more it does."""
    thicknesses = [slice_.thickness_px() if slice_.outline else None for slice_ in slices]
    doubts = []
    for number, (slice_, thickness) in enumerate(zip(slices, thicknesses, strict=True)):
        if slice_.outline is None or thickness is None or (slice_.outline.lines_by and not slice_.in_doubt):
            doubts.append(0.0)
            continue
        oddness = _oddness(thickness, thicknesses[max(number - 1, 0) : number] + thicknesses[number + 1 : number + 2])
        if slice_.in_doubt:
            doubts.append(UNSURE + oddness)
        else:
            doubts.append(min(oddness, UNSURE) if oddness > NOTABLE_SHARE else 0.0)
    return doubts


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
