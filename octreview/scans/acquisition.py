"""This finds what a scanner recorded beside the B-scans of a series. Listing a folder reads none of it."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from xml.etree.ElementTree import Element

from octreview.domain.acquisition import Acquisition, Localizer
from octreview.domain.patient import Series
from octreview.domain.scan import PRINTOUT
from octreview.imaging.depth import Extent, Pixels, to_bytes
from octreview.scans.decoding.decode import BY_SUFFIX, DICOM, PDF, PICTURES, read_values, scans_in, suffix_of
from octreview.scans.decoding.digests import stamp_of
from octreview.scans.folder import ScanFolder
from octreview.scans.formats.heidelberg.xml_acquisition import acquisition_of
from octreview.scans.formats.heidelberg.xml_export import file_name, parse_export, read_export
from octreview.scans.fundus_panel import fundus_panel
from octreview.scans.limits import UnreadableScan
from octreview.scans.listing.heyex_names import PictureFinder, exports_among
from octreview.scans.listing.walk import JUNK_STARTS, LOCALIZER_NAME


def read_acquisition(folder: ScanFolder, series: Series) -> Acquisition:
    """Read the localizer, the scanner's grid, and its lines and quality for each of the series' scans in their order.

    What is missing or damaged is left out, unless the whole folder has gone. Lone scans that are only read together
    share nothing. This reads files, so the GUI thread must not call it.
    """
    acquisition = _read(folder, series)
    if not stamp_of(folder.root / series.scans[0].path):
        folder.check_present()
    return acquisition


def _read(folder: ScanFolder, series: Series) -> Acquisition:
    if len(series.scans) > 1 and not series.is_volume:
        return Acquisition()
    paths = [folder.root / scan.path for scan in series.scans]
    try:
        acquisition = _of_pictures(paths, series) if _is_picture(paths[0].name) else _of_file(folder, series)
    except (OSError, UnreadableScan):
        return Acquisition()
    may_show_fundus = BY_SUFFIX.get(suffix_of(paths[0].name), DICOM) in (*PICTURES, PDF, DICOM)
    if not acquisition.localizer and not series.scans[0].pattern and may_show_fundus:
        acquisition = replace(acquisition, localizer=_fundus_beside(paths, series.scans[0].frame))
    if all(lines is None for lines in acquisition.lines):
        acquisition = replace(acquisition, lines=())
    if all(quality is None for quality in acquisition.quality_db):
        acquisition = replace(acquisition, quality_db=())
    return acquisition


def _fundus_beside(paths: Sequence[Path], frame: int) -> Localizer | None:
    """Return the fundus image that an export or a printout shows beside its B-scan."""
    try:
        pixels = fundus_panel(paths, frame)
    except UnreadableScan:
        return None
    return None if pixels is None else Localizer(pixels)


def _is_picture(name: str) -> bool:
    return BY_SUFFIX.get(suffix_of(name)) in PICTURES


def _of_file(folder: ScanFolder, series: Series) -> Acquisition:
    first = series.scans[0]
    path = folder.root / first.path
    if first.source == PRINTOUT:  # it records nothing, and opening it means searching its pages again
        return Acquisition()
    contents = scans_in(path)
    frames_in_file = [scan.frame for scan in contents.scans]
    if contents.placements and first.frame in frames_in_file:
        from octreview.scans.formats.dicom.localizer import read_localizer

        placement = contents.placements[frames_in_file.index(first.frame)]
        return Acquisition(read_localizer(folder.root, path, placement, first.position), scanner=contents.scanner)
    frames = [scan.frame for scan in series.scans]
    if not contents.acquisition or not set(frames_in_file).issuperset(frames):
        return Acquisition()
    with path.open("rb") as file:
        return contents.acquisition(file, frames)


def _of_pictures(paths: Sequence[Path], series: Series) -> Acquisition:
    neighbours = _neighbours(paths[0].parent, stamp_of(paths[0].parent))
    names = [path.name for path in paths]
    if export := neighbours.export_by_picture.get(names[0]):
        return neighbours.from_export(export, names)
    if series.is_volume and (name := neighbours.localizer_of(names)):
        pixels = neighbours.read_picture(name)
        return Acquisition(None if pixels is None else Localizer(pixels))
    return Acquisition()


class Neighbours:
    """These are the files of one folder. What is learnt about them serves each of its series."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._names = sorted(name for name in os.listdir(folder) if not name.startswith(JUNK_STARTS))  # noqa: PTH208

    @cached_property
    def _pictures(self) -> list[str]:
        return list(filter(_is_picture, self._names))

    @cached_property
    def _finder(self) -> PictureFinder:
        return PictureFinder(self._pictures)

    @cached_property
    def export_by_picture(self) -> dict[str, Path]:
        """The Heidelberg XML file that lists each picture."""
        exports: dict[str, Path] = {}
        for name in self._names:
            if suffix_of(name) == ".xml":
                with suppress(UnreadableScan):
                    for scan in read_export(self._folder / name)[0]:
                        exports.setdefault(self._finder.find(scan.path), self._folder / name)
        return exports

    def from_export(self, export: Path, names: Sequence[str]) -> Acquisition:
        for series in _parsed(export, stamp_of(export)).iter("Series"):
            images = {self._finder.find(file_name(image)): image for image in series.findall("Image")}
            if names[0] in images:
                return acquisition_of(series, [images.get(name) for name in names], self.read_picture)
        return Acquisition()

    def localizer_of(self, slices: Sequence[str]) -> str:
        """Name the picture that HEYEX wrote before these slices, or the only one beside them that is named so."""
        if name := self._heyex_localizers.get(slices[0]):
            return name
        others = set(self._pictures).difference(slices)
        other = others.pop() if len(others) == 1 else ""
        return other if LOCALIZER_NAME.fullmatch(other) else ""

    @cached_property
    def _heyex_localizers(self) -> dict[str, str]:
        exports = exports_among(self._folder, self._pictures)
        return {name: export.localizer for export in exports for name in export.slices}

    def read_picture(self, name: str) -> Pixels | None:
        try:
            values = read_values(self._folder / self._finder.find(name), 0)
        except UnreadableScan:
            return None
        return to_bytes(values, Extent.of(values))


@lru_cache(8)
def _neighbours(folder: Path, stamp: str) -> Neighbours:
    return Neighbours(folder)


@lru_cache(1)  # one export may hold many series, and is large once it is parsed
def _parsed(export: Path, stamp: str) -> Element:
    return parse_export(export)
