"""Two localizers of one eye are laid on each other by their vessels.

A search over the whole picture gives a rough motion. Small patches are then matched one by one, and the motion counts
only if many of them agree on it, which those of two different eyes do not.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image
from scipy import fft, ndimage

from octreview.anatomy.motion import Motion, Places, lattice
from octreview.anatomy.slices import Floats
from octreview.domain.acquisition import Localizer

FINE_MM, COARSE_MM = 0.03, 0.075  # the cells in which patches and whole pictures are matched
FIELD_MM = (3, 30)  # a localizer with a side outside this range is not matched
VESSEL_MM, BACKGROUND_MM, CONTRAST_MM = 0.03, 0.15, 0.5  # the standard deviations of the filters
STRONGEST_VESSEL = 2.5  # in units of the local contrast
BLANK_GREY = 3  # the scanner's eye tracking leaves black margins, which belong to no retina
TRIED_DEGREES = np.arange(-16, 17, 2)
PATCH_CELLS, REACH_CELLS = 32, 10
FLATTEST_PATCH = 0.1  # as a standard deviation of the vessel picture
AGREEING_MM = 0.05
TIGHTENING_MM = (0.3, 0.15, 0.08, AGREEING_MM)
FEWEST_AGREEING = 8
LEAST_AGREEING_SHARE = 0.3
LEAST_SPREAD_MM = 0.7  # patches along one line, such as a caption, would not fix the rest of the picture
MOST_SCALING = 0.1  # a scanner's millimetres change a little with its focus


class Registration(NamedTuple):
    motion: Motion  # from the first localizer to the second
    agreeing: int  # patches
    matched: int


@dataclass(frozen=True, eq=False)
class Vessels:
    """It is a localizer in square cells, in which vessels are bright and the lighting is even."""

    strength: Floats
    cell_mm: float

    @classmethod
    def of(cls, localizer: Localizer, cell_mm: float) -> "Vessels":
        width_mm, height_mm = _size_mm(localizer)
        columns, rows = int(width_mm / cell_mm), int(height_mm / cell_mm)
        picture = Image.fromarray(localizer.pixels).convert("F")
        box = (0, 0, picture.width * columns * cell_mm / width_mm, picture.height * rows * cell_mm / height_mm)
        box = (0, 0, min(box[2], picture.width), min(box[3], picture.height))
        grey = np.asarray(picture.resize((columns, rows), Image.Resampling.BILINEAR, box))
        is_retina = ndimage.binary_erosion(grey > BLANK_GREY, iterations=2, border_value=1).astype(np.float32)

        def blurred(values: Floats, sigma_mm: float) -> Floats:
            weights = ndimage.gaussian_filter(is_retina, sigma_mm / cell_mm)
            return ndimage.gaussian_filter(values * is_retina, sigma_mm / cell_mm) / np.maximum(weights, 1e-3)

        darkness = (blurred(grey, BACKGROUND_MM) - blurred(grey, VESSEL_MM)) * is_retina
        contrast = np.sqrt(blurred(darkness**2, CONTRAST_MM))
        # Clipping keeps the lens's bright reflection, which stays put while the eye moves, from leading the match.
        strength = (darkness / np.maximum(contrast, 0.1)).clip(-1, STRONGEST_VESSEL)
        return cls(strength, cell_mm)

    @property
    def middle(self) -> tuple[float, float]:
        rows, columns = self.strength.shape
        return columns * self.cell_mm / 2, rows * self.cell_mm / 2

    def places(self) -> Places:
        rows, columns = self.strength.shape
        return self.cell_mm * lattice(np.arange(columns) + 0.5, np.arange(rows) + 0.5)

    def at(self, places: Places) -> Floats:
        cells = places / self.cell_mm
        return ndimage.map_coordinates(self.strength, [cells.imag - 0.5, cells.real - 0.5], order=1)


def register(first: Localizer, second: Localizer) -> Registration | None:
    """Find where the first localizer's retina lies on the second. Return None unless that is sure."""
    if not (can_be_registered(first) and can_be_registered(second)):
        return None
    motion = _rough_motion(Vessels.of(first, COARSE_MM), Vessels.of(second, COARSE_MM))
    fixed, moving = Vessels.of(first, FINE_MM), Vessels.of(second, FINE_MM)
    # The second round matches patches that are already turned and scaled aright.
    for _ in range(2):
        registration = _agreed_motion(motion, *_matched_patches(fixed, moving, motion))
        if registration is None:
            return None
        motion = registration.motion
    assert registration
    return registration if registration.agreeing >= LEAST_AGREEING_SHARE * registration.matched else None


def can_be_registered(localizer: Localizer | None) -> bool:
    if localizer is None or localizer.spacing is None:
        return False
    narrowest, widest = FIELD_MM
    return all(narrowest <= side <= widest for side in _size_mm(localizer))


def _size_mm(localizer: Localizer) -> tuple[float, float]:
    assert localizer.spacing
    rows, columns = localizer.pixels.shape
    return columns * localizer.spacing.across, rows * localizer.spacing.down


def _rough_motion(first: Vessels, second: Vessels) -> Motion:
    """Try each angle, and find the best shift for it by cross-correlation."""
    shape = [fft.next_fast_len(int(side), real=True) for side in np.add(first.strength.shape, second.strength.shape)]
    spectrum = fft.rfft2(second.strength - second.strength.mean(), shape)
    places = first.places()
    candidates = []
    for degrees in TRIED_DEGREES.tolist():
        turned = first.at(Motion.about(first.middle, -degrees).of_places(places))
        correlation = fft.irfft2(spectrum * fft.rfft2(turned - turned.mean(), shape).conj(), shape)
        peak = np.array(np.unravel_index(correlation.argmax(), correlation.shape))
        down, right = first.cell_mm * np.where(peak < second.strength.shape, peak, peak - shape)
        candidates.append((correlation.max(), Motion.about(first.middle, degrees, (right, down))))
    _, best = max(candidates, key=lambda candidate: candidate[0])
    return best


def _matched_patches(first: Vessels, second: Vessels, motion: Motion) -> tuple[Places, Places]:
    """Return the middle of each patch of the first picture, and where it fits the second best near that motion."""
    places = first.places()
    moved = np.pad(second.at(motion.of_places(places)), REACH_CELLS)
    side = PATCH_CELLS + 2 * REACH_CELLS
    patches = _tiles(first.strength, PATCH_CELLS)
    surroundings = _tiles(moved, side)
    opposite = surroundings[:, REACH_CELLS:-REACH_CELLS, REACH_CELLS:-REACH_CELLS]
    in_both = (patches.std(axis=(1, 2)) > FLATTEST_PATCH) & ((opposite != 0).mean(axis=(1, 2)) > 0.75)
    patches = patches[in_both] - patches[in_both].mean(axis=(1, 2), keepdims=True)
    spectra = fft.rfft2(surroundings[in_both]) * fft.rfft2(patches, (side, side)).conj()
    scores = fft.irfft2(spectra, (side, side))[:, : 2 * REACH_CELLS + 1, : 2 * REACH_CELLS + 1]
    middles = _tiles(places, PATCH_CELLS).mean(axis=(1, 2))[in_both]
    offsets = np.array([_peak(score) for score in scores], complex) - complex(REACH_CELLS, REACH_CELLS)
    return middles, motion.of_places(middles + first.cell_mm * offsets)


def _tiles(picture: NDArray, side: int) -> NDArray:
    """Cut a square of that side at each patch. Patches share no cells, so each is a witness of its own."""
    return sliding_window_view(picture, (side, side))[::PATCH_CELLS, ::PATCH_CELLS].reshape(-1, side, side)


def _peak(scores: Floats) -> complex:
    row, column = map(int, np.unravel_index(scores.argmax(), scores.shape))
    return complex(_between_cells(scores[row], column), _between_cells(scores[:, column], row))


def _between_cells(scores: Floats, peak: int) -> float:
    """Place a peak by the parabola through it and its two neighbours."""
    if not 0 < peak < len(scores) - 1:
        return peak
    before, top, after = scores[peak - 1 : peak + 2].tolist()
    return peak + (after - before) / max(2 * (2 * top - before - after), 1e-9)


def _agreed_motion(motion: Motion, starts: Places, ends: Places) -> Registration | None:
    """Fit the motion again and again, each time to fewer and closer patches."""
    for tolerance_mm in TIGHTENING_MM:
        agrees = np.abs(motion.of_places(starts) - ends) <= tolerance_mm
        if agrees.sum() < FEWEST_AGREEING:
            return None
        motion = Motion.fitted(starts[agrees], ends[agrees])
    narrowest_variance = np.linalg.eigvalsh(np.cov(starts[agrees].real, starts[agrees].imag))[0]
    if narrowest_variance < LEAST_SPREAD_MM**2 or abs(motion.scale - 1) > MOST_SCALING:
        return None
    return Registration(motion, int(agrees.sum()), len(starts))
