"""This reads Heidelberg's XML export, which lists the pictures beside it and says what each one is.

eyepy's reader is not used here, because it joins all series into one volume and calls an unstated eye the left.
"""

import datetime
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from octreview.domain.geometry import Pattern, Position, Spacing, pattern_of
from octreview.domain.scan import Scan
from octreview.errors import cause_of
from octreview.scans.fields import eye_of, iso_date, millimetres, names_optic_disc, position_of
from octreview.scans.formats.heidelberg.conventions import SPECTRALIS_ROW_MM, patient_of
from octreview.scans.limits import NotAScan, UnreadableScan, check_bytes

SOURCE = "Heidelberg XML"
MAX_BYTES = 256 * 2**20  # parsed, it takes several times as much memory
ROOTS = ("HEDX", "BODY", "Patient", "Study", "Series")  # a whole export has the first
FIRST_TAG = re.compile(rb"<(?:\w+:)?(\w+)")
ROOT_WITHIN_BYTES = 4096
LONGEST_NAME = 255  # bytes; asking the file system about a longer one is an error
OTHER_XML = "XML, but not a Heidelberg export"
CONTEXT = "OphthalmicAcquisitionContext"


def read_export(path: Path) -> tuple[list[Scan], list[str]]:
    """Return the B-scans in their order, with a file's name as the path, and the names of the other pictures."""
    root = parse_export(path)
    others = [file_name(image) for image in root.iter("Image") if image.findtext("ImageType/Type") != "OCT"]
    return list(_scans(root)), others


def parse_export(path: Path) -> Element:
    try:
        if _root_tag(path) not in ROOTS:
            raise NotAScan(OTHER_XML)
        check_bytes(path.stat().st_size, MAX_BYTES)
        root = _parse(path.read_bytes())
    except (OSError, ElementTree.ParseError, LookupError, ValueError) as error:
        raise UnreadableScan(f"damaged Heidelberg XML: {cause_of(error)}") from error
    for element in root.iter():
        element.tag = _without_namespace(element.tag)
    if root.tag != "HEDX" and root.find(".//ExamURL") is None:
        raise NotAScan(OTHER_XML)
    return root


def _parse(content: bytes) -> Element:
    try:
        return ElementTree.fromstring(content)
    except ElementTree.ParseError:  # HEYEX may write a name in Windows' code page into a file that declares UTF-8
        return ElementTree.fromstring(content.decode("utf-8-sig", "backslashreplace"))


def _root_tag(path: Path) -> str:
    """It is empty if the file does not start as XML."""
    with path.open("rb") as file:
        start = file.read(ROOT_WITHIN_BYTES)
    match = FIRST_TAG.search(start.replace(b"\0", b""))  # UTF-16 has a zero beside each of these letters
    return match[1].decode() if match else ""


def _without_namespace(tag: str) -> str:
    return tag.rpartition("}")[2]


def _scans(root: Element) -> Iterator[Scan]:
    """A file that was cut down to one study or series names no patient, or no date either."""
    patients = {series: _patient_id(patient) for patient in root.iter("Patient") for series in patient.iter("Series")}
    studies = {series: study for study in root.iter("Study") for series in study.iter("Series")}
    for number, series in enumerate(root.iter("Series"), 1):
        # The series' own date is the day of the scan. That under `ReferenceSeries` is an earlier visit's.
        date = _date(series.find("ExamDate"))
        if not date and series in studies:
            date = _date(studies[series].find("StudyDate"))
        common = Scan("", patient=patients.get(series, ""), source=SOURCE, volume=str(number), date=date)
        yield from _slices(series, common)


def _slices(series: Element, common: Scan) -> Iterator[Scan]:
    """A scan of the optic disc has radial lines and circles in one series. They become two."""
    images = series.findall("Image/ImageType[Type='OCT']/..")
    is_circle_series = series.findtext("Type", "").strip().lower().startswith("circ")
    circles = [image for image in images if _is_circle(image, is_circle_series)]
    lines = [image for image in images if not _is_circle(image, is_circle_series)]
    positions = [_position(image) for image in lines]
    pattern = pattern_of(positions)
    common = replace(common, optic_disc=names_optic_disc(series.findtext("ExaminedStructure")))
    for image, position in zip(lines, positions, strict=True):
        yield replace(_scan(image, series, common), pattern=pattern, position=position)
    for image in circles:
        volume = f"{common.volume} circles" if lines else common.volume
        yield replace(_scan(image, series, common), pattern=Pattern.CIRCLE, volume=volume)


def _is_circle(image: Element, is_circle_series: bool) -> bool:
    return is_circle_series or image.find("*/Center") is not None


def _scan(image: Element, series: Element, common: Scan) -> Scan:
    spacing = spacing_of(image)
    if "spectralis" in series.findtext("GeneralEquipment/ManufacturerModelName", "").lower():
        spacing = _unrounded(spacing)
    eye = eye_of(image.findtext("Laterality") or series.findtext("Laterality"))
    return replace(common, path=file_name(image), eye=eye, spacing=spacing)


def spacing_of(image: Element) -> Spacing | None:
    return millimetres(image.findtext(f"{CONTEXT}/ScaleX"), image.findtext(f"{CONTEXT}/ScaleY"))


def _unrounded(spacing: Spacing | None) -> Spacing | None:
    """The XML rounds a Spectralis' rows to 3.9 µm, which would make every retina 2 µm thicker than HEYEX says."""
    if spacing and spacing.down == round(SPECTRALIS_ROW_MM, 4):
        return Spacing(spacing.across, SPECTRALIS_ROW_MM)
    return spacing


def _patient_id(patient: Element) -> str:
    return patient_of(patient.findtext("PatientID"), patient.findtext("ID"))


def _date(element: Element | None) -> datetime.date | None:
    if element is None:
        return None
    parts = [element.findtext(f"Date/{part}", "").strip().zfill(2) for part in ("Year", "Month", "Day")]
    return iso_date("-".join(parts))


def _position(image: Element) -> Position | None:
    return position_of(*(image.findtext(f"{CONTEXT}/{end}/Coord/{axis}") for end in ("Start", "End") for axis in "XY"))


def file_name(image: Element) -> str:
    """Return only the name, since the rest of the address is the exporting computer's."""
    name = PureWindowsPath(image.findtext("ImageData/ExamURL", "").strip()).name
    return name if len(name.encode()) <= LONGEST_NAME else ""
