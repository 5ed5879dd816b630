"""These changes redraw a real scan as another slice of its eye, or as another scanner would show it."""

from dataclasses import replace

import numpy as np
from flat_scan import COLUMNS, FLOOR, HEIGHT, ROWS, THICKNESS, WIDTH, FlatScan, grain, hill, sample_rows, wave
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter, gaussian_filter1d, label, maximum_filter1d

from octreview.domain.outline import BM, ILM, RPE
from octreview.imaging.depth import Pixels

KEPT_LESION_SHARE = 0.65
NARROWEST_STRETCH = WIDTH // 5


def mirrored_columns(first: float, last: float, start: float, span: float) -> NDArray:
    """Walk `span` columns from `start`, turning back at `first` and at `last`."""
    length = last - first
    walked = start - first + COLUMNS / WIDTH * span
    return first + length - np.abs(walked % (2 * length) - length)


def shifted_sideways(scan: FlatScan, random: Generator) -> FlatScan:
    """Show another field of view that still holds the middle and most of the lesion."""
    for _ in range(10):
        span = WIDTH * random.uniform(0.6, 1.25)
        start = (WIDTH - span) / 2 + random.uniform(-0.35, 0.35) * span
        shown = (start <= COLUMNS) & (start + span > COLUMNS)
        if scan.lesion[shown].sum() >= KEPT_LESION_SHARE * scan.lesion.sum():
            return scan.with_columns(mirrored_columns(0, WIDTH - 1, start, span))
    return scan


def filled_with(scan: FlatScan, first: float, last: float, random: Generator) -> FlatScan:
    span = min(WIDTH, (last - first) * random.uniform(1.2, 3))
    return scan.with_columns(mirrored_columns(first, last, random.uniform(first, 2 * last - first), span))


def beside_the_fovea(scan: FlatScan, random: Generator) -> FlatScan:
    """Published normal scans all cross the fovea. This blends the two sides of one, or fills it with one side."""
    thickness = gaussian_filter1d(scan.thickness, 6)
    pit = WIDTH // 3 + int(thickness[WIDTH // 3 : 2 * WIDTH // 3].argmin())
    gap = WIDTH * random.uniform(0.06, 0.2)
    left, right = max(pit - gap, NARROWEST_STRETCH), min(pit + gap, WIDTH - NARROWEST_STRETCH)
    if random.random() < 0.35:
        first, last = (4, left) if random.random() < 0.5 else (right, WIDTH - 5)
        return filled_with(scan, first, last, random)
    middle = WIDTH * random.uniform(0.35, 0.65)
    overlap = WIDTH * 0.12
    sides = (
        scan.with_columns(np.interp(COLUMNS, [0, middle + overlap], [0, left])),
        scan.with_columns(np.interp(COLUMNS, [middle - overlap, WIDTH], [right, WIDTH - 1])),
    )
    share = np.interp(COLUMNS, [middle - overlap, middle + overlap], [0, 1])
    lines = sides[0].lines * (1 - share) + sides[1].lines * share
    first_side, second_side = (side.with_rows_moved(list(side.lines), list(lines)) for side in sides)
    return first_side.painted(second_side.grey, share)


def lesion_free_stretch(scan: FlatScan, random: Generator) -> FlatScan | None:
    """Fill the scan with its longest stretch that is well clear of any lesion, if it has one."""
    rpe_height = scan.lines[BM] - scan.lines[RPE]
    is_raised = rpe_height > np.quantile(rpe_height, 0.25) + 1.5
    stretches, count = label(~maximum_filter1d((scan.lesion > 0) | is_raised, WIDTH // 8))
    if not count:
        return None
    longest = np.flatnonzero(stretches == np.bincount(stretches)[1:].argmax() + 1)
    thickness = scan.thickness[longest]
    is_even = np.ptp(thickness) < 0.25 * THICKNESS and np.abs(thickness - gaussian_filter1d(thickness, 8)).max() < 2
    if len(longest) < 1.3 * NARROWEST_STRETCH or not is_even:
        return None
    return filled_with(scan, longest[0], longest[-1], random)


def with_other_inner_layers(scan: FlatScan, random: Generator, strength: float) -> FlatScan:
    """Away from the fovea the nerve fibre layer grows, most on the nasal side, and the ganglion cells thin out."""
    depths = [scan.row_at(depth) for depth in (0, 0.12, 0.42, 0.8)]
    fibres, ganglion_cells, middle = np.diff(depths, axis=0)
    nasal = hill(random.choice([0, WIDTH]), WIDTH * random.uniform(0.15, 0.9))
    growth = strength * random.random() * (random.uniform(0, 1) + random.uniform(0, 3) * nasal)
    growth = growth * (1 + 0.12 * wave(random, 40))
    new = [depths[3]]
    new.insert(0, new[0] - middle * (1 - strength * random.uniform(0, 0.2)))
    new.insert(0, new[0] - ganglion_cells * (1 - strength * random.uniform(0, 0.55)))
    new.insert(0, new[0] - fibres * (1 + growth))
    moved = scan.with_rows_moved(depths, new)
    in_fibres = (ROWS - new[0]).clip(0, 1) * ((new[1] - ROWS) / 3).clip(0, 1)
    level = scan.brightest * random.uniform(0.8, 1.1) * (1 + 0.09 * grain(random, 0.8))
    return moved.painted(level, in_fibres * np.minimum(growth, 0.85))


def with_vessels(scan: FlatScan, random: Generator, most: int) -> FlatScan:
    """A vessel is a bright spot in the inner retina that may lift the ILM, with a shadow through all below it."""
    vessels = [(random.uniform(0, WIDTH), random.uniform(1.3, 2.5) ** random.uniform(1, 2.1)) for _ in range(most)]
    vessels = vessels[: random.integers(most + 1)]
    if not vessels:
        return scan
    lift = sum(hill(column, 2.5 * radius) * (radius - 2) * random.uniform(0, 1.2) for column, radius in vessels)
    old = [scan.row_at(0), scan.row_at(0.5)]
    scan = scan.with_rows_moved(old, [old[0] - lift.clip(0), old[1]])
    grey = scan.grey.copy()
    brightest = scan.brightest
    for column, radius in vessels:
        near = slice(max(0, int(column - 3 * radius)), int(column + 3 * radius) + 1)
        centre = scan.row_at(random.uniform(0.04, 0.25))[int(column)] + radius
        profile = hill(column, radius)[near]
        spot = profile * np.exp(-(((ROWS - centre) / (1.6 * radius)) ** 2))
        grey[:, near] += (brightest - grey[:, near]) * spot * random.uniform(0.3, 1)
        below = ((ROWS - centre - 1.5 * radius) / 6).clip(0, 1)
        grey[:, near] *= 1 - np.minimum(1.5 * profile, 1) * below * min(0.9, radius * random.uniform(0.08, 0.25))
    return replace(scan, grey=grey)


def with_aged_vitreous(scan: FlatScan, random: Generator) -> FlatScan:
    """In many old eyes the vitreous has come away as a faint arc, or holds floaters that cast shadows."""
    if random.random() < 0.3:
        rise = THICKNESS * random.uniform(0.1, 0.9) * hill(random.uniform(0, WIDTH), WIDTH * random.uniform(0.15, 0.5))
        arc = gaussian_filter1d(scan.lines[ILM], 30) - rise + random.uniform(0, 6)
        clearance = ((scan.lines[ILM] - arc - 1) / 3).clip(0, 1)
        cover = np.exp(-(((ROWS - arc) / random.uniform(0.8, 1.6)) ** 2)) * clearance
        strength = (random.uniform(0.3, 0.8) + 0.2 * wave(random, 60)).clip(0, 1)
        scan = scan.painted(0.7 * scan.brightest, cover * strength)
    if random.random() < 0.12:
        shadow = hill(random.uniform(0, WIDTH), random.uniform(5, 30)) * random.uniform(0.3, 0.75)
        scan = replace(scan, grey=scan.grey * (1 - shadow))
    return scan


def as_picture(scan: FlatScan, random: Generator) -> Pixels:
    """Bend the scan, give it another scanner's depth, sharpness and noise, and crop it."""
    across = np.linspace(-1, 1, WIDTH)
    down = THICKNESS * (random.uniform(-0.3, 0.3) * across + random.uniform(-0.5, 0.15) * (across**2 - 0.4))
    if random.random() < 0.3:
        down = down * 0.1  # flattened, as some exports are
    grey = sample_rows(scan.grey, ROWS - down)
    depth = (ROWS - down - FLOOR) / THICKNESS
    if random.random() < 0.4:  # the choroid fades, or the inner retina is dim
        grey = grey * np.exp(-depth.clip(0) * random.uniform(0, 1.5) + depth.clip(-1, 0) * random.uniform(-0.15, 0.4))
    if random.random() < 0.15:  # a floater's shadow, or the pupil's edge
        grey = grey * (1 - random.uniform(0.2, 0.7) * hill(random.uniform(0, WIDTH), random.uniform(12, 70)))
    if random.random() < 0.35:
        grey = gaussian_filter(grey, (random.uniform(0.4, 1.5), random.uniform(0.3, 1.2)))
    if random.random() < 0.5:
        grey = _noisier(grey, random)
    top = (scan.lines[ILM] + down).min() - THICKNESS * random.uniform(0.1, 1.5)
    bottom = (scan.lines[BM] + down).max() + THICKNESS * random.uniform(0.15, 1.8)
    return (255 * grey[max(0, int(top)) : min(HEIGHT, int(bottom))]).clip(0, 255).astype(np.uint8)


def _noisier(grey: NDArray, random: Generator) -> NDArray:
    """With few repeats averaged, a scan has coarse speckle over a raised floor, which the display may cut off."""
    peak = np.quantile(grey[::4, ::4], 0.98)
    floor = peak * random.uniform(0.03, 0.33)
    speckle = grain(random, (random.uniform(0.3, 0.8), random.uniform(0.2, 0.6))) * random.uniform(0.02, 0.115)
    grey = np.hypot(grey, floor) + peak * speckle
    black = floor * random.uniform(0.6, 1.1) if random.random() < 0.5 else 0
    return (grey - black) / (1 - black)
