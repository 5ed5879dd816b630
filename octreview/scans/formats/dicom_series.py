"""This puts DICOM frames into volumes, whether they lie in one file or in several."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from octreview.domain.geometry import Position, Spacing, pattern_of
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
    """Split a series by eye and by stack, and put each part in order."""
    # Where each frame is a stack of its own, as the lines of a star may be, the stacks tell nothing apart.
    has_stacks = len({(scan.eye, placement.stack) for scan, placement in slices}) < len(slices)
    stacks = defaultdict(list)
    for one in slices:
        stacks[one.scan.eye, one.placement.stack if has_stacks else ""].append(one)
    return [sorted(stack, key=lambda one: one.placement.order) for stack in stacks.values()]


def lines_of(stack: Sequence[Slice]) -> list[Position]:
    """Return each slice's line in pixels of the localizer, or none unless all lie on the same one."""
    lines = [placement.line for scan, placement in stack if placement.line and not scan.problem]
    is_one_localizer = len({placement.localizer for _, placement in stack}) == 1
    return lines if is_one_localizer and len(lines) == len(stack) else []


def with_geometry(stack: Sequence[Slice], localizer_pixel: Spacing | None) -> list[Scan]:
    """Add the pattern, and the positions if the size of the localizer's pixels is known."""
    lines = lines_of(stack)
    if not lines:
        return [scan for scan, _ in stack]
    pattern = pattern_of(lines)
    scans = [replace(scan, pattern=pattern) for scan, _ in stack]
    if localizer_pixel is None:
        return scans
    across, down = localizer_pixel
    positions = [position_of(x0 * across, y0 * down, x1 * across, y1 * down) for (x0, y0), (x1, y1) in lines]
    return [replace(scan, position=position) for scan, position in zip(scans, positions, strict=True)]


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
