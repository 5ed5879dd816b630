"""This tells whether a folder's numbered pictures are the slices of one volume, or lone scans of different eyes."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from statistics import median

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from octreview.domain.scan import Scan
from octreview.scans.decode import read_frame, suffix_of
from octreview.scans.limits import UnreadableScan

SLICES = "Numbered slices"  # their source
NUMBERED = re.compile(r"(.*?)(\d{1,4})(\D*)", re.DOTALL)
SLICES_IN_A_VOLUME = range(5, 1025)
PAIRS_COMPARED = 5
SAMPLE_SIDE = 256
THUMBNAIL_SIDE = 32
WHITE = 250
EYE_MOVEMENT_ROWS = 1  # of a thumbnail, up or down between two slices
ALIKE = 0.88  # neighbouring slices correlate above 0.95, and scans of different eyes seldom above 0.8
FOLDERS_COMPARED = 5
SIZES_COMPARED = 17
SIZE_STEP_MARGIN = 1.25  # a factor


def are_consecutive(names: Sequence[str]) -> bool:
    """Tell whether the names differ only in a number that counts from 0 or 1, and are as many as a volume has."""
    if len(names) not in SLICES_IN_A_VOLUME:
        return False
    matches = [match for name in names if (match := NUMBERED.fullmatch(name))]
    if len(matches) < len(names) or len({(match[1], match[3]) for match in matches}) > 1:
        return False
    numbers = [int(match[2]) for match in matches]
    return numbers[0] in (0, 1) and numbers == list(range(numbers[0], numbers[0] + len(names)))


@dataclass
class LikeFolders:
    """This is what was found in the folders that have as many pictures of one type."""

    answers: set[bool] = field(default_factory=set)
    size_steps: list[float] = field(default_factory=list)

    @property
    def common_answer(self) -> bool | None:
        if len(self.size_steps) < FOLDERS_COMPARED or len(self.answers) > 1:
            return None
        return next(iter(self.answers))

    def is_usual(self, size_step: float) -> bool:
        return min(self.size_steps) / SIZE_STEP_MARGIN <= size_step <= max(self.size_steps) * SIZE_STEP_MARGIN


class VolumeCheck:
    """It compares a few neighbouring pictures of each folder.

    Decoding takes far longer than listing. So once several like folders have all given the same answer, as the exports
    of one scan protocol do, another gets that answer if the sizes of its files vary as theirs do.
    """

    def __init__(self) -> None:
        self._like_folders: dict[tuple[str, int], LikeFolders] = defaultdict(LikeFolders)

    def is_volume(self, folder: Path, names: Sequence[str]) -> bool:
        like = self._like_folders[suffix_of(names[0]), len(names)]
        size_step = _size_step(folder, names)
        answer = like.common_answer
        if answer is not None and like.is_usual(size_step):
            if size_step > 0:
                return answer
            # Uncompressed files all have one size, but a pair of them is quickly decoded.
            middle = len(names) // 2
            if look_like_neighbours([folder / name for name in names[middle : middle + 2]]) == answer:
                return answer
        answer = look_like_neighbours([folder / name for name in names])
        like.answers.add(answer)
        like.size_steps.append(size_step)
        return answer


def without_mixed_volumes(scans: list[Scan]) -> list[Scan]:
    """Turn numbered pictures back into lone scans where a table has given them different patients."""
    patients = defaultdict(set)
    for scan in scans:
        if scan.source == SLICES and scan.patient:
            patients[scan.volume].add(scan.patient)
    mixed = {volume for volume, ids in patients.items() if len(ids) > 1}
    return [replace(scan, volume="", source="") if scan.volume in mixed else scan for scan in scans]


def look_like_neighbours(paths: Sequence[Path]) -> bool:
    """Pictures that cannot be read say nothing against their numbers."""
    firsts = set(np.linspace(0, len(paths) - 2, PAIRS_COMPARED).round().astype(int).tolist())
    samples = {}
    for index in firsts | {first + 1 for first in firsts}:
        with suppress(UnreadableScan):
            samples[index] = _resized(read_frame(paths[index]).pixels, SAMPLE_SIDE, Image.Resampling.NEAREST)
    pairs = [(first, first + 1) for first in firsts if first in samples and first + 1 in samples]
    if not pairs:
        return True
    # A border that all of them share would make any pictures look alike.
    varies = np.ptp(list(samples.values()), axis=0) > 0
    if not varies.any():
        return True
    inside_border = np.ix_(varies.any(axis=1), varies.any(axis=0))
    thumbnails = {index: _thumbnail(sample[inside_border]) for index, sample in samples.items()}
    return median(_likeness(thumbnails[first], thumbnails[second]) for first, second in pairs) > ALIKE


def _size_step(folder: Path, names: Sequence[str]) -> float:
    """Return by what share a file's size usually differs from the next one's. Like pictures compress alike."""
    try:
        sizes = [os.stat(f"{folder}/{name}").st_size for name in names[:SIZES_COMPARED]]  # noqa: PTH116 (quicker)
    except OSError:
        return 0
    return median(abs(math.log((one + 1) / (other + 1))) for one, other in pairwise(sizes))


def _thumbnail(pixels: NDArray) -> NDArray:
    # Exports fill the corners of a tilted slice with white, which would outweigh the retina.
    without_white = np.where(pixels < WHITE, pixels, 0)
    return _resized(without_white, THUMBNAIL_SIDE, Image.Resampling.BOX)


def _resized(pixels: NDArray, side: int, resampling: Image.Resampling) -> NDArray:
    return np.asarray(Image.fromarray(pixels).resize((side, side), resampling))


def _likeness(one: NDArray, other: NDArray) -> float:
    """Return the highest correlation of two thumbnails, as one moves up and down a little."""
    if one.std() == 0 or other.std() == 0:
        return 0
    shifts = range(-EYE_MOVEMENT_ROWS, EYE_MOVEMENT_ROWS + 1)
    return max(float(np.corrcoef(one.ravel(), np.roll(other, shift, axis=0).ravel())[0, 1]) for shift in shifts)
