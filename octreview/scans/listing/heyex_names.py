"""HEYEX names each exported picture after a clock, in hexadecimal. This finds such pictures and puts them in order."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

from PIL import Image

from octreview.scans.limits import MAX_FRAMES

# The clock's reading may have been wrapped in a longer name, as in `OCT R 1 [5DD37430.jpg].jpg`.
CLOCK_NAME = re.compile(r"(?:.*[ _\[(-])?([0-9A-F]{1,8})(?:\.\w+)?[\])]?\.\w+", re.IGNORECASE)
USUAL_DIGITS = 6  # leading zeros are left out
CLOCK_PERIOD = 2**32
LONGEST_PAUSE = 30_000_000  # between two pictures of a series; in real exports it is up to about a tenth of this
WORD = re.compile(r"[^\W_]+")
SHORTEST_NUMBER = 5  # a shorter one could stand in any name by chance


class Export(NamedTuple):
    """These are pictures of one size that were written one after another."""

    localizer: str  # empty if there is none
    slices: list[str]


def exports_among(folder: Path, pictures: Sequence[str]) -> Iterator[Export]:
    """Yield what may be series. A pause or a change of size ends one. A square picture before it is its localizer."""
    for run in _runs(_clock_readings(pictures)):
        localizer = ""
        for size, names in _by_size(folder, run):
            if len(names) == 1 and size and size[0] == size[1]:
                localizer = names[0]
            else:
                yield Export(localizer, names)
                localizer = ""


def _clock_readings(pictures: Sequence[str]) -> dict[str, int]:
    if len(pictures) > MAX_FRAMES or max(map(len, pictures), default=0) < USUAL_DIGITS + len(".jpg"):
        return {}
    digits = {name: match[1] for name in pictures if (match := CLOCK_NAME.fullmatch(name))}
    if all(text.isdigit() for text in digits.values()) or median(map(len, digits.values())) < USUAL_DIGITS:
        return {}
    return {name: int(text, 16) for name, text in digits.items()}


def _runs(readings: dict[str, int]) -> list[list[str]]:
    """Split the names at each pause. The clock wraps around, so the last run may go on in the first."""
    runs: list[list[str]] = []
    for name in sorted(readings, key=readings.__getitem__):
        if runs and readings[name] - readings[runs[-1][-1]] <= LONGEST_PAUSE:
            runs[-1].append(name)
        else:
            runs.append([name])
    if len(runs) > 1 and readings[runs[0][0]] + CLOCK_PERIOD - readings[runs[-1][-1]] <= LONGEST_PAUSE:
        runs[0] = runs.pop() + runs[0]
    return [run for run in runs if len(run) > 1]


def _by_size(folder: Path, names: list[str]) -> list[tuple[tuple[int, int] | None, list[str]]]:
    """Split the names where the size changes. A damaged picture stays among its neighbours."""
    groups: list[tuple[tuple[int, int] | None, list[str]]] = []
    for name in names:
        size = _size(folder / name)
        if groups and size in (None, groups[-1][0]):
            groups[-1][1].append(name)
        else:
            groups.append((size, [name]))
    return groups


def _size(path: Path) -> tuple[int, int] | None:
    if not path.is_file():
        return None
    try:
        with Image.open(path, formats=("TIFF", "JPEG", "PNG", "BMP")) as image:
            return image.size
    except Exception:  # Pillow raises many types on damaged files.
        return None


class PictureFinder:
    """It finds the picture that an XML export lists, even if it was renamed around its name or converted."""

    def __init__(self, pictures: Sequence[str]) -> None:
        self._by_lower_name = {name.lower(): name for name in pictures}
        self._by_word: dict[str, list[str]] = {}
        for name in pictures:
            for word in set(WORD.findall(name.lower())):
                self._by_word.setdefault(word, []).append(name)

    def find(self, listed: str) -> str:
        """Return the name on disk, or the listed one unless exactly one file fits."""
        lower = listed.lower()
        if lower in self._by_lower_name:
            return self._by_lower_name[lower]
        stem = lower.rpartition(".")[0]
        if stem.isdigit() and len(stem) < SHORTEST_NUMBER:
            return listed
        with_stem = self._by_word.get(stem, [])
        fitting = [name for name in with_stem if lower in name.lower()] or with_stem
        return fitting[0] if len(fitting) == 1 else listed
