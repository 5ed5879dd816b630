"""This tells whether a folder's numbered pictures are the slices of one volume, or lone scans of different eyes."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from octreview.cache import Cache
from octreview.domain.scan import Scan
from octreview.imaging.crop import find_bscan
from octreview.scans.decoding.decode import PREPROCESSING_VERSION, read_frame
from octreview.scans.decoding.digests import stamp_of_file
from octreview.scans.decoding.pages import HEADER_BYTES, is_bare_header
from octreview.scans.limits import UnreadableScan

SLICES = "Numbered slices"  # their source
NUMBERED = re.compile(r"(.*?)(\d{1,4})(\D*)", re.DOTALL)
SLICES_IN_A_VOLUME = range(5, 1025)
MOST_MISSING_SHARE = 0.2
FIRST_PAIRS, FURTHER_PAIRS = (0.25, 0.75), (0, 0.5, 1)  # where they lie, as shares of the way through the folder
SAMPLE_SIDE = 256
THUMBNAIL_SIDE = 32
WHITE = 250
EYE_MOVEMENT_ROWS = 1  # of a thumbnail, up or down between two slices
ALIKE = 0.88  # neighbouring slices correlate above 0.95, and scans of different eyes seldom above 0.8
SURELY_ALIKE = 0.93

Pair = tuple[str, str]  # of names


def missing_numbers(names: Sequence[str]) -> list[int] | None:
    """Return the gaps among names that differ only in a number, which counts from 0 or 1.

    It is None for any other names, if they are not as many as a volume has, or if there are more than a few gaps.
    """
    if len(names) not in SLICES_IN_A_VOLUME:
        return None
    matches = [match for name in names if (match := NUMBERED.fullmatch(name))]
    if len(matches) < len(names) or len({(match[1], match[3]) for match in matches}) > 1:
        return None
    numbers = [int(match[2]) for match in matches]
    if numbers != sorted(set(numbers)):
        return None
    missing = sorted(set(range(1, numbers[-1])).difference(numbers))
    return missing if len(missing) <= MOST_MISSING_SHARE * len(names) else None


class VolumeCheck:
    """It compares a few neighbouring pictures of each folder, and remembers the answer until one of them changes."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache

    def is_volume(self, folder: Path, names: Sequence[str]) -> bool:
        first_pairs, further_pairs = (_pairs(names, shares) for shares in (FIRST_PAIRS, FURTHER_PAIRS))
        stamps = [stamp_of_file(f"{folder}/{name}") for pair in first_pairs + further_pairs for name in pair]
        key = f"volume {PREPROCESSING_VERSION} {stamps}"
        (known,) = self._cache.get([key])
        if known:
            return known == b"1"
        answer = _look_like_neighbours(folder, first_pairs, further_pairs)
        self._cache.put({key: b"1" if answer else b"0"})
        return answer


def without_mixed_volumes(scans: list[Scan]) -> list[Scan]:
    """Turn numbered pictures back into lone scans where a table has given them different patients."""
    patients = defaultdict(set)
    for scan in scans:
        if scan.source == SLICES and scan.patient:
            patients[scan.volume].add(scan.patient)
    mixed = {volume for volume, ids in patients.items() if len(ids) > 1}
    return [replace(scan, volume="", source="") if scan.volume in mixed else scan for scan in scans]


def _pairs(names: Sequence[str], shares: Sequence[float]) -> list[Pair]:
    firsts = [round(share * (len(names) - 2)) for share in shares]
    return [(names[first], names[first + 1]) for first in firsts]


def _look_like_neighbours(folder: Path, first_pairs: list[Pair], further_pairs: list[Pair]) -> bool:
    """Pictures that cannot be read say nothing against their numbers."""
    likenesses = _likenesses(folder, first_pairs)
    if len(likenesses) == len(first_pairs) and min(likenesses) > SURELY_ALIKE:
        return True
    likenesses += _likenesses(folder, further_pairs)
    return not likenesses or median(likenesses) > ALIKE


def _likenesses(folder: Path, pairs: list[Pair]) -> list[float]:
    likenesses = []
    for one, other in pairs:
        with suppress(UnreadableScan):
            likenesses.append(_likeness_of_samples(_sample(folder / one), _sample(folder / other)))
    return likenesses


def _sample(path: Path) -> NDArray | None:
    """Return a small copy of the picture's B-scan, or None if it is one of several."""
    with suppress(OSError):  # the decoder says what is wrong
        if (reduced := _reduced_bare_scan(path)) is not None:
            return reduced
    frame = read_frame(path)
    if frame.is_part:
        return None
    # A page or a fundus image around the B-scans would make those of any patients look alike.
    panel = frame.panel or find_bscan(frame.pixels)._replace(top=0, bottom=len(frame.pixels))
    return _resized(frame.pixels[panel.slices], SAMPLE_SIDE, Image.Resampling.NEAREST)


def _reduced_bare_scan(path: Path) -> NDArray | None:
    """A JPEG is decoded several times as fast at an eighth of its size."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        if not is_bare_header(file.read(HEADER_BYTES)):
            return None
        with Image.open(file) as image:
            return np.asarray(image) if image.draft("L", (THUMBNAIL_SIDE, THUMBNAIL_SIDE)) else None


def _likeness_of_samples(one: NDArray | None, other: NDArray | None) -> float:
    if one is None or other is None:
        return 0
    if one.shape == other.shape:
        # A border that both share would make any pictures look alike.
        varies = one != other
        if not varies.any():
            return 1
        inside_border = np.ix_(varies.any(axis=1), varies.any(axis=0))
        one, other = one[inside_border], other[inside_border]
    return _likeness(_thumbnail(one), _thumbnail(other))


def _thumbnail(pixels: NDArray) -> NDArray:
    # Exports fill the corners of a tilted slice with white, which would outweigh the retina.
    without_white = np.where(pixels < WHITE, pixels, 0)
    return _resized(without_white, THUMBNAIL_SIDE, Image.Resampling.BOX)


def _resized(pixels: NDArray, side: int, resampling: Image.Resampling) -> NDArray:
    return np.asarray(Image.fromarray(pixels).resize((side, side), resampling))


def _likeness(one: NDArray, other: NDArray) -> float:
    """Return the highest correlation of two thumbnails, as one moves up and down a little."""
    one, other = one - one.mean(), other - other.mean()
    norms = np.linalg.norm(one) * np.linalg.norm(other)
    if not norms:
        return 0
    shifts = range(-EYE_MOVEMENT_ROWS, EYE_MOVEMENT_ROWS + 1)
    return float(max(np.vdot(one, np.roll(other, shift, axis=0)) for shift in shifts) / norms)
