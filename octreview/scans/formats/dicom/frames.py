"""This reads what a DICOM header says of each frame: its eye, its spacing and its place on the localizer."""

import math
import re
from dataclasses import replace
from itertools import pairwise
from typing import Any

from pydicom import Dataset, uid

from octreview.domain.geometry import Pattern, Point, Position, Spacing
from octreview.domain.scan import Scan
from octreview.scans.fields import eye_of, millimetres, names_optic_disc, slice_gap_of
from octreview.scans.formats.contents import Placement
from octreview.scans.formats.dicom.series import Slice

PHOTOGRAPHS = (uid.OphthalmicPhotography8BitImageStorage, uid.OphthalmicPhotography16BitImageStorage)
FUNDUS_VIEWS = (*PHOTOGRAPHS, uid.OphthalmicOpticalCoherenceTomographyEnFaceImageStorage)
LOCALIZER_CODE = "121311"  # the purpose of a reference
EN_FACE = "an en-face view, not a B-scan"
LOCATION = "OphthalmicFrameLocationSequence"
MEASURES = "PixelMeasuresSequence"
ANATOMY = "FrameAnatomySequence"
CONTENT = "FrameContentSequence"
SEQUENCES = (LOCATION, MEASURES, ANATOMY, CONTENT)
FILE_KEYWORDS = ("Columns", "PixelSpacing", "SpacingBetweenSlices", "SliceThickness")  # outside any functional group
REGIONS = ("AnatomicRegionSequence", "PrimaryAnatomicStructureSequence", "RelativeImagePositionCodeSequence")
# The optic nerve head in today's and in older SNOMED codes, and a view that is centred on it.
OPTIC_DISC_CODES = {"81016008", "T-AA630", "111901"}
CIRCLE_PATTERN = re.compile(r"(?:concentric )?circle", re.IGNORECASE)
NO_RASTER = re.compile(r"radial|star|cross|circle|grid", re.IGNORECASE)
STRAIGHT = 0.9  # the least distance between a line's ends, as a share of the way along its points
Items = dict[str, Dataset]  # the item of each sequence that a functional group has


def first_item(dataset: Dataset, sequence: str) -> Dataset:
    return next(iter(dataset.get(sequence) or ()), Dataset())


def whole_number(value: object) -> int:
    return int("".join(filter(str.isdecimal, str(value))) or 0)


def sop_class_of(header: Dataset) -> str:
    return header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID") or ""


def is_fundus_view(header: Dataset) -> bool:
    is_named_so = "LOCALIZER" in str(header.get("ImageType", "")).upper()
    return is_named_so or header.get("Modality") == "OP" or sop_class_of(header) in FUNDUS_VIEWS


class Frames:
    """A frame's own functional groups come before what the file says of all its frames, which is read only once."""

    def __init__(self, header: Dataset) -> None:
        self._header = header
        self._per_frame = header.get("PerFrameFunctionalGroupsSequence") or ()
        shared = first_item(header, "SharedFunctionalGroupsSequence")
        self._shared = _items_of(shared)
        self._of_file = {keyword: header.get(keyword) for keyword in FILE_KEYWORDS}
        self._shared_values: dict[tuple[str, str], Any] = {}
        self._localizer = _localizer_among_references(shared) or _localizer_among_references(header)
        self._place_of_file = whole_number(header.get("InConcatenationNumber") or header.get("InstanceNumber"))
        self._side = header.get("ImageLaterality") or header.get("Laterality")
        pattern = str(first_item(header, "ScanPatternTypeCodeSequence").get("CodeMeaning", ""))
        self._is_named_circle = bool(CIRCLE_PATTERN.match(pattern))
        self._names = [header.get("ProtocolName"), header.get("SeriesDescription")]
        self._may_be_raster = not NO_RASTER.search(" ".join(map(str, [pattern, *self._names])))

    def spacing(self) -> Spacing | None:
        """Return that of the first frame."""
        return self._spacing(self._own_items(0))

    def is_of_optic_disc(self) -> bool:
        """Scanners often code only "Retina", and name the disc in their protocol."""
        regions = [region for sequence in REGIONS for region in self._header.get(sequence) or ()]
        regions += self._value(self._own_items(0), ANATOMY, "AnatomicRegionSequence") or ()
        if any(str(region.get("CodeValue")) in OPTIC_DISC_CODES for region in regions):
            return True
        protocol = first_item(self._header, "PerformedProtocolCodeSequence").get("CodeMeaning")
        return names_optic_disc(protocol, *self._names, *(region.get("CodeMeaning") for region in regions))

    def slice(self, number: int, common: Scan) -> Slice:
        own = self._own_items(number)
        points = _points(self._value(own, LOCATION, "ReferenceCoordinates"))
        line = _line_through(points)
        orientation = self._value(own, LOCATION, "OphthalmicImageOrientation")
        is_circle = orientation == "NONLINEAR" if orientation else self._is_named_circle
        if len(points) > 2:  # its own points come first, since one file may hold both lines and circles
            is_circle = line is None
        scan = replace(
            common,
            frame=number,
            eye=eye_of(self._value(own, ANATOMY, "FrameLaterality") or self._side),
            spacing=self._spacing(own),
            problem=EN_FACE if orientation == "TRANSVERSE" else "",
            pattern=Pattern.CIRCLE if is_circle else Pattern.UNKNOWN,
        )
        placement = Placement(
            stack=str(self._value(own, CONTENT, "StackID") or ""),
            order=(whole_number(self._value(own, CONTENT, "InStackPositionNumber")), self._place_of_file, number),
            localizer=str(self._value(own, LOCATION, "ReferencedSOPInstanceUID") or self._localizer),
            line=line,
            columns=self._of_file["Columns"],
            stated_gap=self._stated_gap(own),
        )
        return Slice(scan, placement)

    def _own_items(self, number: int) -> Items:
        return _items_of(self._per_frame[number]) if number < len(self._per_frame) else {}

    def _value(self, own: Items, sequence: str, keyword: str) -> Any:
        if sequence in own and (value := own[sequence].get(keyword)):
            return value
        if (sequence, keyword) not in self._shared_values:
            shared = self._shared[sequence].get(keyword) if sequence in self._shared else None
            self._shared_values[sequence, keyword] = shared or self._of_file.get(keyword)
        return self._shared_values[sequence, keyword]

    def _spacing(self, own: Items) -> Spacing | None:
        try:
            down, across = self._value(own, MEASURES, "PixelSpacing")
        except (TypeError, ValueError):
            return None
        return millimetres(across, down)

    def _stated_gap(self, own: Items) -> float | None:
        """Scanners give the distance between slices as their thickness, even for a star, whose lines have none."""
        gap = self._value(own, MEASURES, "SpacingBetweenSlices") or self._value(own, MEASURES, "SliceThickness")
        return slice_gap_of(gap) if self._may_be_raster else None


def _items_of(group: Dataset) -> Items:
    return {sequence: first_item(group, sequence) for sequence in SEQUENCES if sequence in group}


def _localizer_among_references(dataset: Dataset) -> str:
    for reference in dataset.get("ReferencedImageSequence") or ():
        is_localizer = first_item(reference, "PurposeOfReferenceCodeSequence").get("CodeValue") == LOCALIZER_CODE
        if is_localizer or reference.get("ReferencedSOPClassUID") in PHOTOGRAPHS:
            return str(reference.get("ReferencedSOPInstanceUID") or "")
    return ""


def _points(coordinates: Any) -> list[Point]:
    """Return the ends of a frame on the localizer, or a point for each of its columns, as x and y in pixels."""
    try:
        values = list(map(float, coordinates))
    except (TypeError, ValueError):
        return []
    points = list(zip(values[1::2], values[::2], strict=False))  # the file has the row before the column
    return points if all(map(math.isfinite, values)) and len(set(points)) > 1 else []


def _line_through(points: list[Point]) -> Position | None:
    if not points:
        return None
    line = Position(points[0], points[-1])
    # Points that are rounded to whole pixels zigzag, so only a few are taken.
    corners = [*points[:: max(1, len(points) // 8)], points[-1]]
    way = sum(math.dist(one, other) for one, other in pairwise(corners))
    return line if line.length > STRAIGHT * way else None
