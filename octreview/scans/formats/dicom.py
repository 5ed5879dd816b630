"""This tells which DICOM files hold B-scans, and reads what their headers say."""

import datetime
import math
import re
import warnings
from dataclasses import dataclass, replace
from typing import Any, BinaryIO

from pydicom import Dataset, uid

from octreview.domain.geometry import Geometry, Pattern, Position, Spacing, pattern_of
from octreview.domain.scan import Scan
from octreview.scans.fields import eye_of, iso_date, known_id, millimetres, position_of
from octreview.scans.formats.contents import Contents
from octreview.scans.formats.dicom_pixels import PixelData, read_header
from octreview.scans.limits import CIRCLE, LOCALIZER, NotAScan, UnreadableScan, check_frames, check_size

warnings.filterwarnings("ignore", module="pydicom")  # they quote header values, which may name the patient
SOURCE = "DICOM"
ZEISS = (
    "Zeiss's scrambled DICOM; export Ophthalmic Tomography (OPT) DICOM from the scanner or FORUM, "
    "or the B-scans as pictures"
)
FUNDUS_VIEWS = {
    uid.OphthalmicPhotography8BitImageStorage,
    uid.OphthalmicPhotography16BitImageStorage,
    uid.OphthalmicOpticalCoherenceTomographyEnFaceImageStorage,
}
PROBLEM_BY_ORIENTATION = {"NONLINEAR": CIRCLE, "TRANSVERSE": "an en-face view, not a B-scan"}
DATES = ("AcquisitionDateTime", "AcquisitionDate", "StudyDate", "SeriesDate", "ContentDate")
SAME_SCALE = 0.03  # relative


@dataclass(frozen=True)
class FrameGroups:
    """The functional groups that describe one frame: its own, and then those that all frames share."""

    groups: list[Dataset]

    def get(self, sequence: str, keyword: str) -> Any:
        for group in self.groups:
            if value := _first(group, sequence).get(keyword):
                return value
        return None


def open_dicom(file: BinaryIO) -> Contents:
    header = read_header(file)
    is_zeiss = "zeiss" in str(header.get("Manufacturer", "")).lower()
    _check_kind(header, is_zeiss)
    count = int(header.get("NumberOfFrames") or 1)
    check_frames(count)
    check_size(header.Columns, header.Rows)
    pixels = PixelData(header, file, count)
    if is_zeiss and pixels.is_scrambled(file):
        raise UnreadableScan(ZEISS)
    scans = _scans(header, count)
    if all(scan.problem for scan in scans):
        raise UnreadableScan(scans[0].problem)
    series = str(header.get("SeriesInstanceUID", "")) if count == 1 else ""
    instance_number = re.sub(r"\D", "", str(header.get("InstanceNumber", "")))
    return Contents(scans, pixels.read, pixels.bits, series, int(instance_number or 0))


def _check_kind(header: Dataset, is_zeiss: bool) -> None:
    kind = header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID")
    modality = str(header.get("Modality", ""))
    has_pixels = "Rows" in header
    if not kind and not modality:
        raise UnreadableScan("not a DICOM file, or one whose header is truncated")
    if kind in FUNDUS_VIEWS or "LOCALIZER" in str(header.get("ImageType", "")).upper():
        raise NotAScan(LOCALIZER)
    if kind == uid.OphthalmicTomographyImageStorage:
        if not has_pixels:
            raise UnreadableScan("the file is truncated, or holds no pixels")
        return
    if is_zeiss and modality == "OPT" and not has_pixels and kind != uid.EncapsulatedPDFStorage:
        raise UnreadableScan(ZEISS)
    is_analysis = kind == uid.OphthalmicOpticalCoherenceTomographyBscanVolumeAnalysisStorage
    if modality != "OPT" or not has_pixels or is_analysis:
        raise NotAScan(f"DICOM, but not OCT B-scans ({uid.UID(kind).name if kind else modality})")


def _scans(header: Dataset, count: int) -> list[Scan]:
    shared = _first(header, "SharedFunctionalGroupsSequence")
    per_frame = list(header.get("PerFrameFunctionalGroupsSequence") or ())
    frames = [FrameGroups([*per_frame[number : number + 1], shared]) for number in range(count)]
    common = Scan("", patient=known_id(header.get("PatientID")), source=SOURCE, date=_date(header))
    scans = [_scan(common, number, frame, header) for number, frame in enumerate(frames)]
    if count == 1:  # the other slices of its series, and so its pattern, may be in other files
        return scans
    return _with_geometry(scans, frames, header.Columns)


def _scan(common: Scan, number: int, frame: FrameGroups, header: Dataset) -> Scan:
    side = frame.get("FrameAnatomySequence", "FrameLaterality")
    return replace(
        common,
        frame=number,
        eye=eye_of(side or header.get("ImageLaterality") or header.get("Laterality")),
        spacing=_spacing(frame, header),
        problem=_problem(frame, header),
    )


def _date(header: Dataset) -> datetime.date | None:
    for keyword in DATES:
        if date := iso_date(str(header.get(keyword, ""))[:8]):
            return date
    return None


def _spacing(frame: FrameGroups, header: Dataset) -> Spacing | None:
    spacing = frame.get("PixelMeasuresSequence", "PixelSpacing") or header.get("PixelSpacing")
    try:
        down, across = spacing
    except (TypeError, ValueError):
        return None
    return millimetres(across, down)


def _problem(frame: FrameGroups, header: Dataset) -> str:
    if orientation := frame.get("OphthalmicFrameLocationSequence", "OphthalmicImageOrientation"):
        return PROBLEM_BY_ORIENTATION.get(orientation, "")
    pattern = str(_first(header, "ScanPatternTypeCodeSequence").get("CodeMeaning", "")).lower()
    return CIRCLE if pattern.startswith(("circle", "concentric circle")) else ""


def _with_geometry(scans: list[Scan], frames: list[FrameGroups], columns: int) -> list[Scan]:
    """Add the pattern and the positions. DICOM gives each frame's line in pixels of the localizer."""
    lines = [line for frame in frames if (line := _line_in_pixels(frame))]
    if len(lines) < len(scans) or any(scan.problem for scan in scans):
        return scans
    pattern = pattern_of(lines)
    scale = _localizer_scale(Geometry(pattern, scans[0].spacing, tuple(lines)), columns, frames[0])
    if scale is None:
        return [replace(scan, pattern=pattern) for scan in scans]
    positions = [position_of(*(scale * value for value in (*line.start, *line.end))) for line in lines]
    return [replace(scan, pattern=pattern, position=position) for scan, position in zip(scans, positions, strict=True)]


def _line_in_pixels(frame: FrameGroups) -> Position | None:
    coordinates = frame.get("OphthalmicFrameLocationSequence", "ReferenceCoordinates")
    try:
        start_row, start_column, end_row, end_column = map(float, coordinates)
    except (TypeError, ValueError):
        return None
    line = Position((start_column, start_row), (end_column, end_row))
    return line if 0 < line.length < math.inf else None


def _localizer_scale(in_pixels: Geometry, columns: int, frame: FrameGroups) -> float | None:
    """Return the millimetres in a pixel of the localizer.

    A B-scan's width gives them along its line. They count only if the file shows that they hold in another direction
    too, since a localizer's pixels need not be square.
    """
    if in_pixels.spacing is None:
        return None
    width_mm = columns * in_pixels.spacing.across
    scale = width_mm / in_pixels.positions[0].length
    if in_pixels.pattern == Pattern.RADIAL:
        other_scales = [width_mm / line.length for line in in_pixels.positions]
    else:
        stated_gap = frame.get("PixelMeasuresSequence", "SpacingBetweenSlices")
        stated_gap = stated_gap or frame.get("PixelMeasuresSequence", "SliceThickness")
        if not isinstance(stated_gap, float) or not in_pixels.slice_spacing:
            return None
        other_scales = [stated_gap / in_pixels.slice_spacing]
    return scale if all(math.isclose(other, scale, rel_tol=SAME_SCALE) for other in other_scales) else None


def _first(dataset: Dataset, sequence: str) -> Dataset:
    return next(iter(dataset.get(sequence) or ()), Dataset())
