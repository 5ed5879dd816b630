"""This puts DICOM frames into volumes, whether they lie in one file or in several."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from octreview.domain.geometry import SAME_SCALE, Pattern, Position, Spacing, pattern_of
from octreview.domain.scan import Scan
from octreview.scans.fields import position_of
from octreview.scans.formats.contents import Contents, Placement
from octreview.scans.limits import LOCALIZER, NotAScan


class Localizer(NotAScan):
    """The file is a fundus image, on which the frames of other files may state their places."""

    def __init__(self, uid: str = "", spacing: Spacing | None = None) -> None:
        super().__init__(LOCALIZER)
        self.uid = uid
        self.spacing = spacing


class Slice(NamedTuple):
    scan: Scan
    placement: Placement


def stacks_of(slices: Sequence[Slice]) -> list[list[Slice]]:
    """Split a series by eye and by stack, part its circles from its lines, and put each part in order."""
    # Where each frame is a stack of its own, as the lines of a star may be, the stacks tell nothing apart.
    has_stacks = len({(scan.eye, placement.stack) for scan, placement in slices}) < len(slices)
    stacks = defaultdict(list)
    for scan, placement in slices:
        stack = placement.stack if has_stacks else ""
        stacks[scan.eye, stack, scan.pattern == Pattern.CIRCLE].append(Slice(scan, placement))
    return [sorted(stack, key=lambda one: one.placement.order) for stack in stacks.values()]


def with_geometry(stack: Sequence[Slice], localizer_pixel: Spacing | None = None) -> list[Scan]:
    """Add the pattern, and the positions if the size of the localizer's pixels is given or can be worked out."""
    scans = [scan for scan, _ in stack]
    first, placement = stack[0]
    if first.pattern == Pattern.CIRCLE:
        return scans
    lines = _lines_of(stack)
    pattern = pattern_of(lines)
    if not lines and len(stack) > 2 and first.spacing and placement.stated_gap:  # two may be a cross
        pattern = Pattern.RASTER
    pixel = localizer_pixel or _confirmed_pixel(stack[0], lines, pattern)
    is_gap_in_doubt = bool(lines) and pixel is None
    gap = placement.stated_gap if pattern == Pattern.RASTER and not is_gap_in_doubt else None
    scans = [replace(scan, pattern=pattern, slice_gap=gap) for scan in scans]
    if not lines or pixel is None:
        return scans
    across, down = pixel
    positions = [position_of(x0 * across, y0 * down, x1 * across, y1 * down) for (x0, y0), (x1, y1) in lines]
    return [replace(scan, position=position) for scan, position in zip(scans, positions, strict=True)]


def _lines_of(stack: Sequence[Slice]) -> list[Position]:
    """Return each slice's line in pixels of the localizer, or none unless all lie on the same one."""
    lines = [placement.line for scan, placement in stack if placement.line and not scan.problem]
    is_one_localizer = len({placement.localizer for _, placement in stack}) == 1
    return lines if is_one_localizer and len(lines) == len(stack) else []


def _confirmed_pixel(first: Slice, lines: Sequence[Position], pattern: Pattern) -> Spacing | None:
    """Return the size of the localizer's pixels, as far as the B-scans alone show it.

    A B-scan's width gives it along its line. For several lines, that counts only if it holds in another direction too,
    since a localizer's pixels need not be square.
    """
    if not lines or not first.scan.spacing:
        return None
    width_mm = first.placement.columns * first.scan.spacing.across
    scale = width_mm / lines[0].length
    if pattern in (Pattern.RADIAL, Pattern.LINE):
        other_scales = [width_mm / line.length for line in lines]
    elif pattern == Pattern.RASTER and first.placement.stated_gap:
        # The lines of a dense raster are rounded to pixels, so neighbours say less than the first and the last.
        height = max(math.dist(lines[0].middle, line.middle) for line in lines)
        other_scales = [first.placement.stated_gap * (len(lines) - 1) / height] if height else [0]
    else:
        return None
    is_confirmed = all(math.isclose(other, scale, rel_tol=SAME_SCALE) for other in other_scales)
    return Spacing(scale, scale) if is_confirmed else None


class FolderSeries:
    """It holds back the frames that depend on other files of their folder, until all of those have been opened."""

    def __init__(self) -> None:
        self._series: dict[str, list[Slice]] = defaultdict(list)
        self._localizer_pixels: dict[str, Spacing | None] = {}
        self._referenced: set[str] = set()
        self._captures: dict[str, str] = {}  # the UID of each file of one frame, by its path

    def add_localizer(self, localizer: Localizer) -> None:
        if localizer.uid:
            self._localizer_pixels[localizer.uid] = localizer.spacing

    def add(self, contents: Contents, scans: list[Scan]) -> list[Scan]:
        """Take a file's scans, and return them unless they have to wait."""
        slices = [Slice(*pair) for pair in zip(scans, contents.placements, strict=True)]
        self._referenced |= {placement.localizer for _, placement in slices if placement.localizer != contents.uid}
        lacks_scale = any(placement.line and placement.localizer and not scan.position for scan, placement in slices)
        if not contents.series and not lacks_scale:
            return scans
        self._series[contents.series or scans[0].path] += slices
        if len(scans) == 1:  # a capture does not say that it is a fundus image, but B-scans may refer to it as theirs
            self._captures[scans[0].path] = contents.uid
        return []

    def referenced_paths(self) -> set[str]:
        """Return the files that were taken for B-scans, and that have proved to be the localizers of others."""
        return {path for path, uid in self._captures.items() if uid and uid in self._referenced}

    def scans(self) -> Iterator[Scan]:
        localizers = self.referenced_paths()
        for slices in self._series.values():
            for stack in stacks_of([one for one in slices if one.scan.path not in localizers]):
                scans = with_geometry(stack, self._localizer_pixels.get(stack[0].placement.localizer))
                if len({scan.path for scan in scans}) > 1:
                    volume = f"series of {scans[0].volume or scans[0].path}"
                    scans = [replace(scan, volume=volume) for scan in scans]
                yield from scans
