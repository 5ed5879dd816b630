"""This tells which DICOM files hold B-scans, and reads what their headers say."""

import datetime
import math
import warnings
from dataclasses import dataclass, replace
from typing import Any, BinaryIO

from pydicom import Dataset, uid

from octreview.domain.geometry import Geometry, Pattern, Position, Spacing, pattern_of
from octreview.domain.scan import Scan
from octreview.scans.fields import eye_of, iso_date, known_id, millimetres
from octreview.scans.formats.contents import Contents, Placement
from octreview.scans.formats.dicom_pixels import PixelData, read_header
from octreview.scans.formats.dicom_series import Localizer, Slice, lines_of, stacks_of, with_geometry
from octreview.scans.limits import CIRCLE, NotAScan, UnreadableScan, check_frames, check_size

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
OCT_MODALITIES = ("OPT", "OCT")  # the standard has the second for other organs, but converters write it for the eye
CAPTURES = {
    uid.SecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage,
    uid.MultiFrameTrueColorSecondaryCaptureImageStorage,
}
UNSTATED_MODALITIES = ("OT", "SC", "")
# Content Date is left out, because a converter sets it to the day on which it ran.
DATES = ("AcquisitionDateTime", "AcquisitionDate", "StudyDate", "SeriesDate")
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
    slices = _slices(header, count)
    scans = [scan for scan, _ in slices]
    if all(scan.problem for scan in scans):
        raise UnreadableScan(scans[0].problem)
    return Contents(
        scans,
        pixels.read,
        pixels.bits,
        series=_series(header, count),
        uid=str(header.get("SOPInstanceUID", "")),
        placements=[placement for _, placement in slices],
    )


def _series(header: Dataset, count: int) -> str:
    """Name what a file is a part of. One of several frames is whole, unless it says that it is continued in others."""
    whole = header.get("ConcatenationUID")
    if not whole and count == 1:
        whole = header.get("SeriesInstanceUID")
    # Anonymisers may give all files one UID, and a series of captures may hold pictures of any kind.
    return f"{whole} {header.get('PatientID')} {_date(header)} {header.Rows} {header.Columns}" if whole else ""


def _check_kind(header: Dataset, is_zeiss: bool) -> None:
    kind = header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID")
    modality = str(header.get("Modality", ""))
    has_pixels = "Rows" in header
    if not kind and not modality:
        raise UnreadableScan("not a DICOM file, or one whose header is truncated")
    if kind in FUNDUS_VIEWS or modality == "OP" or "LOCALIZER" in str(header.get("ImageType", "")).upper():
        raise Localizer(str(header.get("SOPInstanceUID", "")), _spacing(_frames(header, 1)[0], header))
    if kind == uid.OphthalmicTomographyImageStorage:
        if not has_pixels:
            raise UnreadableScan("the file is truncated, or holds no pixels")
        return
    if is_zeiss and modality == "OPT" and not has_pixels and kind != uid.EncapsulatedPDFStorage:
        raise UnreadableScan(ZEISS)
    is_analysis = kind == uid.OphthalmicOpticalCoherenceTomographyBscanVolumeAnalysisStorage
    may_be_oct = modality in OCT_MODALITIES or (kind in CAPTURES and modality in UNSTATED_MODALITIES)
    if not may_be_oct or not has_pixels or is_analysis:
        raise NotAScan(f"DICOM, but not OCT B-scans ({uid.UID(kind).name if kind else modality})")


def _frames(header: Dataset, count: int) -> list[FrameGroups]:
    shared = _first(header, "SharedFunctionalGroupsSequence")
    per_frame = list(header.get("PerFrameFunctionalGroupsSequence") or ())
    return [FrameGroups([*per_frame[number : number + 1], shared]) for number in range(count)]


def _slices(header: Dataset, count: int) -> list[Slice]:
    """Return the frames stack by stack, each in its order."""
    frames = _frames(header, count)
    common = Scan("", patient=known_id(header.get("PatientID")), source=SOURCE, date=_date(header))
    place = _whole_number(header.get("InConcatenationNumber") or header.get("InstanceNumber"))
    slices = [
        Slice(_scan(common, number, frame, header), _placement(frame, place, number))
        for number, frame in enumerate(frames)
    ]
    if count == 1:  # the other slices of its series, and so its pattern, may be in other files
        return slices
    stacks = stacks_of(slices)
    arranged = []
    for number, stack in enumerate(stacks, 1):
        volume = str(number) if len(stacks) > 1 else ""
        scans = with_geometry(stack, _localizer_pixel(stack, header.Columns, frames[stack[0].scan.frame]))
        for scan, (_, placement) in zip(scans, stack, strict=True):
            arranged.append(Slice(replace(scan, volume=volume), placement))
    return arranged


def _placement(frame: FrameGroups, place_of_file: int, number: int) -> Placement:
    place_in_stack = _whole_number(frame.get("FrameContentSequence", "InStackPositionNumber"))
    return Placement(
        stack=str(frame.get("FrameContentSequence", "StackID") or ""),
        order=(place_in_stack, place_of_file, number),
        localizer=str(frame.get("OphthalmicFrameLocationSequence", "ReferencedSOPInstanceUID") or ""),
        line=_line_in_pixels(frame),
    )


def _whole_number(value: object) -> int:
    return int("".join(filter(str.isdecimal, str(value))) or 0)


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


def _line_in_pixels(frame: FrameGroups) -> Position | None:
    coordinates = frame.get("OphthalmicFrameLocationSequence", "ReferenceCoordinates")
    try:
        start_row, start_column, end_row, end_column = map(float, coordinates)
    except (TypeError, ValueError):
        return None
    line = Position((start_column, start_row), (end_column, end_row))
    return line if 0 < line.length < math.inf else None


def _localizer_pixel(stack: list[Slice], columns: int, frame: FrameGroups) -> Spacing | None:
    """Return the size of the localizer's pixels, as far as this file alone shows it.

    A B-scan's width gives it along its line. That counts only if the file shows that it holds in another direction
    too, since a localizer's pixels need not be square.
    """
    lines = lines_of(stack)
    in_pixels = Geometry(pattern_of(lines), stack[0].scan.spacing, tuple(lines))
    if not lines or in_pixels.spacing is None:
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
    is_confirmed = all(math.isclose(other, scale, rel_tol=SAME_SCALE) for other in other_scales)
    return Spacing(scale, scale) if is_confirmed else None


def _first(dataset: Dataset, sequence: str) -> Dataset:
    return next(iter(dataset.get(sequence) or ()), Dataset())
