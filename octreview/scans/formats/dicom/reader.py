"""This tells which DICOM files hold B-scans, and reads what their headers say."""

import datetime
import io
import warnings
from dataclasses import replace
from typing import BinaryIO

from pydicom import Dataset, uid

from octreview.domain.scan import PRINTOUT, Scan
from octreview.scans.fields import eye_of, iso_date, known_id
from octreview.scans.formats.contents import Contents
from octreview.scans.formats.dicom.frames import Frames, is_fundus_view, sop_class_of
from octreview.scans.formats.dicom.pixels import PixelData, read_header
from octreview.scans.formats.dicom.series import Localizer, Slice, stacks_of, with_geometry
from octreview.scans.formats.page import Pages
from octreview.scans.limits import NotAScan, UnreadableScan, check_frames, check_size
from octreview.support.text import joined

warnings.filterwarnings("ignore", module="pydicom")  # they quote header values, which may name the patient
SOURCE = "DICOM"
ZEISS = (
    "Zeiss's scrambled DICOM; export Ophthalmic Tomography (OPT) DICOM from the scanner or FORUM, "
    "or the B-scans as pictures"
)
OCT_MODALITIES = ("OPT", "OCT")  # the standard has the second for other organs, but converters write it for the eye
CAPTURES = {
    uid.SecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage,
    uid.MultiFrameTrueColorSecondaryCaptureImageStorage,
}
UNSTATED_MODALITIES = ("OT", "SC", "")
LARGEST_BARE_CAPTURE = 768  # pixels a side; a smaller grey capture has no room for more than its B-scan
# Content Date is left out, because a converter sets it to the day on which it ran.
DATES = ("AcquisitionDateTime", "AcquisitionDate", "StudyDate", "SeriesDate")


def open_dicom(file: BinaryIO) -> Contents:
    header = read_header(file)
    if sop_class_of(header) == uid.EncapsulatedPDFStorage and _may_be_oct_report(header):
        return _printout(header)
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
    contents = Contents(
        scans,
        pixels.read,
        pixels.bits,
        series=_series(header, count),
        uid=str(header.get("SOPInstanceUID", "")),
        placements=[placement for _, placement in slices],
        scanner=joined(header.get("Manufacturer"), header.get("ManufacturerModelName")),
    )
    if count == 1 and _may_be_page(header):
        return Pages(**vars(contents), read_page=pixels.read_page)
    return contents


def _may_be_page(header: Dataset) -> bool:
    """A capture may be of a whole printout, or of a B-scan beside its fundus image."""
    is_colour = header.get("PhotometricInterpretation") not in ("MONOCHROME1", "MONOCHROME2")
    return sop_class_of(header) in CAPTURES and (is_colour or max(header.Rows, header.Columns) > LARGEST_BARE_CAPTURE)


def _may_be_oct_report(header: Dataset) -> bool:
    """Reports of visual fields and biometry have modalities of their own, and are not searched."""
    return header.get("Modality", "") in (*OCT_MODALITIES, *UNSTATED_MODALITIES, "DOC")


def _printout(header: Dataset) -> Pages:
    from octreview.scans.formats.pdf import open_pdf

    document = header.get("EncapsulatedDocument")
    if not document:
        raise UnreadableScan("the file is truncated, or holds no document")
    pages = open_pdf(io.BytesIO(document))
    eye = eye_of(header.get("ImageLaterality") or header.get("Laterality"))  # B, for both eyes, leaves it unknown
    common = replace(_common_facts(header, Frames(header)), source=PRINTOUT, eye=eye)
    scans = [replace(common, frame=scan.frame) for scan in pages.scans]
    return Pages.of(scans, lambda file, frame: pages.read_page(io.BytesIO(document), frame), pages.skipped)


def _series(header: Dataset, count: int) -> str:
    """Name what a file is a part of. One of several frames is whole, unless it says that it is continued in others."""
    is_only_part = header.get("InConcatenationTotalNumber") == 1  # as in each of Topcon's files
    whole = None if is_only_part and count > 1 else header.get("ConcatenationUID")
    if not whole and count == 1:
        whole = header.get("SeriesInstanceUID")
    # Anonymisers may give all files one UID, and a series of captures may hold pictures of any kind.
    return f"{whole} {header.get('PatientID')} {_date(header)} {header.Rows} {header.Columns}" if whole else ""


def _check_kind(header: Dataset, is_zeiss: bool) -> None:
    kind = sop_class_of(header)
    modality = str(header.get("Modality", ""))
    has_pixels = "Rows" in header
    if not kind and not modality:
        raise UnreadableScan("not a DICOM file, or one whose header is truncated")
    if is_fundus_view(header):
        raise Localizer(str(header.get("SOPInstanceUID", "")), Frames(header).spacing())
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


def _slices(header: Dataset, count: int) -> list[Slice]:
    """Return the frames stack by stack, each in its order."""
    frames = Frames(header)
    common = _common_facts(header, frames)
    slices = [frames.slice(number, common) for number in range(count)]
    if count == 1:  # the other slices of its series, and so its pattern, may be in other files
        return slices
    stacks = stacks_of(slices)
    arranged = []
    for number, stack in enumerate(stacks, 1):
        volume = str(number) if len(stacks) > 1 else ""
        for scan, (_, placement) in zip(with_geometry(stack), stack, strict=True):
            arranged.append(Slice(replace(scan, volume=volume), placement))
    return arranged


def _common_facts(header: Dataset, frames: Frames) -> Scan:
    patient = known_id(header.get("PatientID"))
    return Scan("", patient=patient, source=SOURCE, date=_date(header), optic_disc=frames.is_of_optic_disc())


def _date(header: Dataset) -> datetime.date | None:
    for keyword in DATES:
        if date := iso_date(str(header.get(keyword, ""))[:8]):
            return date
    return None
