"""This reads what a DICOM header says of each frame: its eye, its spacing and its place on the localizer."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from pydicom import Dataset, uid

from octreview.domain.geometry import Pattern, Point, Position, Spacing
from octreview.domain.scan import Scan
from octreview.scans.fields import eye_of, millimetres, names_optic_disc, slice_gap_of
from octreview.scans.formats.contents import Placement

PHOTOGRAPHS = (uid.OphthalmicPhotography8BitImageStorage, uid.OphthalmicPhotography16BitImageStorage)
FUNDUS_VIEWS = (*PHOTOGRAPHS, uid.OphthalmicOpticalCoherenceTomographyEnFaceImageStorage)
LOCALIZER_CODE = "121311"  # the purpose of a reference
EN_FACE = "an en-face view, not a B-scan"
LOCATION = "OphthalmicFrameLocationSequence"
MEASURES = "PixelMeasuresSequence"
REGIONS = ("AnatomicRegionSequence", "PrimaryAnatomicStructureSequence", "RelativeImagePositionCodeSequence")
# The optic nerve head in today's and in older SNOMED codes, and a view that is centred on it.
OPTIC_DISC_CODES = {"81016008", "T-AA630", "111901"}
CIRCLE_PATTERN = re.compile(r"(?:concentric )?circle", re.IGNORECASE)
NO_RASTER = re.compile(r"radial|star|cross|circle|grid", re.IGNORECASE)
STRAIGHT = 0.9  # the least distance between a line's ends, as a share of the way along its points


def first_item(dataset: Dataset, sequence: str) -> Dataset:
    return next(iter(dataset.get(sequence) or ()), Dataset())


def whole_number(value: object) -> int:
    return int("".join(filter(str.isdecimal, str(value))) or 0)


@dataclass(frozen=True)
class FrameGroups:
    """The functional groups that describe one frame: its own, and then those that all frames share."""

    groups: list[Dataset]

    def get(self, sequence: str, keyword: str) -> Any:
        for group in self.groups:
            if value := first_item(group, sequence).get(keyword):
                return value
        return None


def frames_of(header: Dataset, count: int) -> list[FrameGroups]:
    shared = first_item(header, "SharedFunctionalGroupsSequence")
    per_frame = list(header.get("PerFrameFunctionalGroupsSequence") or ())
    return [FrameGroups([*per_frame[number : number + 1], shared]) for number in range(count)]


def sop_class_of(header: Dataset) -> str:
    return header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID") or ""


def is_fundus_view(header: Dataset) -> bool:
    is_named_so = "LOCALIZER" in str(header.get("ImageType", "")).upper()
    return is_named_so or header.get("Modality") == "OP" or sop_class_of(header) in FUNDUS_VIEWS


def spacing_of(frame: FrameGroups, header: Dataset) -> Spacing | None:
    spacing = frame.get(MEASURES, "PixelSpacing") or header.get("PixelSpacing")
    try:
        down, across = spacing
    except (TypeError, ValueError):
        return None
    return millimetres(across, down)


def is_of_optic_disc(header: Dataset, frame: FrameGroups) -> bool:
    """Scanners often code only "Retina", and name the disc in their protocol."""
    regions = [*_regions(header), *(frame.get("FrameAnatomySequence", "AnatomicRegionSequence") or ())]
    if any(str(region.get("CodeValue")) in OPTIC_DISC_CODES for region in regions):
        return True
    protocol = first_item(header, "PerformedProtocolCodeSequence").get("CodeMeaning")
    names = [protocol, header.get("ProtocolName"), header.get("SeriesDescription")]
    return names_optic_disc(*names, *(region.get("CodeMeaning") for region in regions))


def _regions(header: Dataset) -> Iterator[Dataset]:
    for sequence in REGIONS:
        yield from header.get(sequence) or ()


def scan_of(common: Scan, number: int, frame: FrameGroups, header: Dataset) -> Scan:
    side = frame.get("FrameAnatomySequence", "FrameLaterality")
    return replace(
        common,
        frame=number,
        eye=eye_of(side or header.get("ImageLaterality") or header.get("Laterality")),
        spacing=spacing_of(frame, header),
        problem=EN_FACE if frame.get(LOCATION, "OphthalmicImageOrientation") == "TRANSVERSE" else "",
        pattern=Pattern.CIRCLE if _is_circle(frame, header) else Pattern.UNKNOWN,
    )


def placement_of(frame: FrameGroups, header: Dataset, number: int) -> Placement:
    place_in_stack = whole_number(frame.get("FrameContentSequence", "InStackPositionNumber"))
    place_of_file = whole_number(header.get("InConcatenationNumber") or header.get("InstanceNumber"))
    localizer = (
        frame.get(LOCATION, "ReferencedSOPInstanceUID")
        or _localizer_among_references(frame.groups[-1])
        or _localizer_among_references(header)
    )
    return Placement(
        stack=str(frame.get("FrameContentSequence", "StackID") or ""),
        order=(place_in_stack, place_of_file, number),
        localizer=str(localizer),
        line=_line_through(_points(frame)),
        columns=header.Columns,
        stated_gap=_stated_gap(frame, header),
    )


def _localizer_among_references(dataset: Dataset) -> str:
    for reference in dataset.get("ReferencedImageSequence") or ():
        is_localizer = first_item(reference, "PurposeOfReferenceCodeSequence").get("CodeValue") == LOCALIZER_CODE
        if is_localizer or reference.get("ReferencedSOPClassUID") in PHOTOGRAPHS:
            return str(reference.get("ReferencedSOPInstanceUID") or "")
    return ""


def _stated_gap(frame: FrameGroups, header: Dataset) -> float | None:
    """Scanners give the distance between slices as their thickness, even for a star, whose lines have none."""
    names = (_stated_pattern(header), header.get("ProtocolName"), header.get("SeriesDescription"))
    if NO_RASTER.search(" ".join(map(str, names))):
        return None
    for keyword in ("SpacingBetweenSlices", "SliceThickness"):
        if gap := slice_gap_of(frame.get(MEASURES, keyword) or header.get(keyword)):
            return gap
    return None


def _stated_pattern(header: Dataset) -> str:
    return str(first_item(header, "ScanPatternTypeCodeSequence").get("CodeMeaning", ""))


def _is_circle(frame: FrameGroups, header: Dataset) -> bool:
    """A frame's own points come first, since one file may hold both lines and circles."""
    points = _points(frame)
    if len(points) > 2:
        return _line_through(points) is None
    if orientation := frame.get(LOCATION, "OphthalmicImageOrientation"):
        return orientation == "NONLINEAR"
    return bool(CIRCLE_PATTERN.match(_stated_pattern(header)))


def _points(frame: FrameGroups) -> list[Point]:
    """Return the ends of the frame on the localizer, or a point for each of its columns, as x and y in pixels."""
    try:
        values = list(map(float, frame.get(LOCATION, "ReferenceCoordinates")))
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
