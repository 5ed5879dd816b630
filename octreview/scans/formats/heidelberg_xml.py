"""Heidelberg's XML export: a list of pictures beside it, with what each one is.

eyepy's reader is not used here, because it joins all series into one volume and calls an unstated eye the left.
"""

from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from octreview.domain.scan import Scan
from octreview.errors import cause_of
from octreview.scans.fields import eye_of, iso_date, known_id, millimetres
from octreview.scans.limits import CIRCLE, NotAScan, UnreadableScan, check_bytes

SOURCE = "Heidelberg XML"


def read_export(path: Path) -> tuple[list[Scan], list[str]]:
    """The B-scans in their order, with a file's name as the path; and the names of the other pictures."""
    try:
        with path.open("rb") as file:
            if b"<HEDX" not in file.read(1024):
                raise NotAScan("XML, but not a Heidelberg export")
        check_bytes(path.stat().st_size)
        root = ElementTree.parse(path).getroot()
    except (OSError, ElementTree.ParseError, LookupError, ValueError) as error:
        raise UnreadableScan(f"damaged Heidelberg XML: {cause_of(error)}") from error
    others = [_name(image) for image in root.iter("Image") if image.findtext("ImageType/Type") != "OCT"]
    return list(_scans(root)), others


def _scans(root: Element) -> Iterator[Scan]:
    numbers = {series: number for number, series in enumerate(root.iter("Series"), 1)}
    for patient in root.iter("Patient"):
        internal = known_id(patient.findtext("ID")).lstrip("0")
        identity = known_id(patient.findtext("PatientID")) or f"HEYEX {internal}" * bool(internal)
        for study in patient.iter("Study"):
            day = (study.findtext(f"StudyDate/Date/{part}", "").strip().zfill(2) for part in ("Year", "Month", "Day"))
            date = iso_date("-".join(day))
            for series in study.iter("Series"):
                for image in series.iterfind("Image/ImageType[Type='OCT']/.."):
                    scales = (image.findtext(f"OphthalmicAcquisitionContext/Scale{axis}") for axis in "XY")
                    circle = (
                        series.findtext("Type", "").lower().startswith("circ") or image.find("*/Center") is not None
                    )
                    yield Scan(
                        _name(image),
                        patient=identity,
                        source=SOURCE,
                        volume=str(numbers[series]),
                        eye=eye_of(image.findtext("Laterality") or series.findtext("Laterality")),
                        date=date,
                        spacing=millimetres(*scales),
                        problem=CIRCLE * circle,
                    )


def _name(image: Element) -> str:
    """Only the name: the rest of the address is the exporting computer's."""
    return PureWindowsPath(image.findtext("ImageData/ExamURL", "").strip()).name
