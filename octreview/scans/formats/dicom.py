"""DICOM Ophthalmic Tomography: which files are B-scans, and what their headers say."""

import re
import warnings
from typing import Any, BinaryIO

from pydicom import Dataset, uid

from octreview.domain.scan import Scan
from octreview.scans.fields import eye_of, iso_date, known_id, millimetres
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
SHAPES = {"NONLINEAR": CIRCLE, "TRANSVERSE": "an en-face view, not a B-scan"}
DATES = ("AcquisitionDateTime", "AcquisitionDate", "StudyDate", "SeriesDate", "ContentDate")


def open_dicom(file: BinaryIO) -> Contents:
    header = read_header(file)
    zeiss = "zeiss" in str(header.get("Manufacturer", "")).lower()
    _check_kind(header, zeiss)
    count = int(header.get("NumberOfFrames") or 1)
    check_frames(count)
    check_size(header.Columns, header.Rows)
    pixels = PixelData(header, file, count)
    if zeiss and not pixels.is_plain(file):
        raise UnreadableScan(ZEISS)
    shared, own = _first(header, "SharedFunctionalGroupsSequence"), header.get("PerFrameFunctionalGroupsSequence", ())
    scans = [_scan(frame, header, [*own[frame : frame + 1], shared]) for frame in range(count)]
    if all(scan.problem for scan in scans):
        raise UnreadableScan(scans[0].problem)
    series = str(header.get("SeriesInstanceUID", "")) if count == 1 else ""
    place = re.sub(r"\D", "", str(header.get("InstanceNumber", "")))
    return Contents(scans, pixels.read, pixels.bits, series, int(place or 0))


def _check_kind(header: Dataset, zeiss: bool) -> None:
    kind = header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID")
    modality = str(header.get("Modality", ""))
    if not kind and not modality:
        raise UnreadableScan("not a DICOM file, or one whose header is truncated")
    if kind in FUNDUS_VIEWS or "LOCALIZER" in str(header.get("ImageType", "")).upper():
        raise NotAScan(LOCALIZER)
    if kind == uid.OphthalmicTomographyImageStorage:
        if "Rows" not in header:
            raise UnreadableScan("the file is truncated, or holds no pixels")
    elif zeiss and modality == "OPT" and "Rows" not in header and kind != uid.EncapsulatedPDFStorage:
        raise UnreadableScan(ZEISS)
    elif (
        modality != "OPT"
        or "Rows" not in header
        or kind == uid.OphthalmicOpticalCoherenceTomographyBscanVolumeAnalysisStorage
    ):
        raise NotAScan(f"DICOM, but not OCT B-scans ({uid.UID(kind).name if kind else modality})")


def _scan(frame: int, header: Dataset, groups: list[Dataset]) -> Scan:
    def of_frame(sequence: str, keyword: str) -> Any:
        return next(filter(None, (_first(group, sequence).get(keyword) for group in groups)), None)

    spacing = of_frame("PixelMeasuresSequence", "PixelSpacing") or header.get("PixelSpacing")
    down, across = spacing if spacing and not isinstance(spacing, float) and len(spacing) == 2 else (0, 0)
    side = (
        of_frame("FrameAnatomySequence", "FrameLaterality") or header.get("ImageLaterality") or header.get("Laterality")
    )
    pattern = str(_first(header, "ScanPatternTypeCodeSequence").get("CodeMeaning", "")).lower()
    shape = of_frame("OphthalmicFrameLocationSequence", "OphthalmicImageOrientation")
    return Scan(
        "",
        frame,
        known_id(header.get("PatientID")),
        source=SOURCE,
        eye=eye_of(side),
        date=next(filter(None, (iso_date(str(header.get(name, ""))[:8]) for name in DATES)), None),
        spacing=millimetres(across, down),
        problem=SHAPES.get(shape, "") if shape else CIRCLE * pattern.startswith(("circle", "concentric circle")),
    )


def _first(dataset: Dataset, sequence: str) -> Dataset:
    return next(iter(dataset.get(sequence) or ()), Dataset())
