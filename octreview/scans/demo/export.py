"""This writes the demo's patients in Heidelberg's XML export, with a folder for each eye at each visit."""

from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
from PIL import Image

from octreview.domain.geometry import Position
from octreview.domain.scan import Laterality
from octreview.imaging.depth import Pixels
from octreview.imaging.drawn.synthetic import WIDTH
from octreview.scans.demo.fundus import MIDDLE_MM, PIXEL_MM, Aim, draw_localizer, grow_vessels, vessel_shadows
from octreview.scans.demo.patients import EYES, VISITS, DrawnEye
from octreview.scans.demo.retina import Retina
from octreview.scans.formats.heidelberg.conventions import SPECTRALIS_ROW_MM
from octreview.scans.formats.heidelberg.xml_export import CONTEXT
from octreview.support.parallel import in_parallel
from octreview.support.storage import write_text

SLICES = 25
HALF_WIDTH_MM = WIDTH * PIXEL_MM / 2
XML_NAME = "synthetic.xml"


def write_demo(folder: Path) -> Path:
    """Visits that are already there are kept, so that their grades stay with them."""
    missing = [
        (eye, number)
        for eye in EYES
        for number in range(len(VISITS))
        if not (_folder_of(folder, eye, number) / XML_NAME).exists()
    ]
    list(in_parallel(lambda visit: write_visit(folder, *visit), missing))
    return folder


def write_visit(demo_folder: Path, eye: DrawnEye, number: int) -> None:
    """The XML comes last, so it shows that the pictures are whole."""
    folder = _folder_of(demo_folder, eye, number)
    folder.mkdir(parents=True, exist_ok=True)
    of_eye = np.random.default_rng(eye.seed)
    of_visit = np.random.default_rng([number, *eye.seed])
    retina = Retina(eye.disease, of_eye)
    aim = Aim.at_random(eye.side, of_visit)
    shadows = vessel_shadows(grow_vessels(of_eye), aim)

    root, series = _header(eye, number)
    _add_image(series, folder / "synthetic localizer.jpg", draw_localizer(shadows, aim, of_visit))
    across = np.linspace(MIDDLE_MM - HALF_WIDTH_MM, MIDDLE_MM + HALF_WIDTH_MM, WIDTH)
    for slice_number, down in enumerate(MIDDLE_MM + np.linspace(HALF_WIDTH_MM, -HALF_WIDTH_MM, SLICES), 1):
        shadows_on_line = shadows[int(down / PIXEL_MM), (across / PIXEL_MM).astype(int)]
        pixels = retina.draw(aim.on_retina(across + 1j * down), eye.activity[number], shadows_on_line, of_visit)
        position = Position((across[0], down), (across[-1], down))
        _add_image(series, folder / f"synthetic {slice_number}.jpg", pixels, position)
    write_text(folder / XML_NAME, tostring(root, encoding="unicode"))


def _folder_of(demo_folder: Path, eye: DrawnEye, number: int) -> Path:
    return demo_folder / eye.patient / f"{VISITS[number]} {eye.side}"


def _header(eye: DrawnEye, number: int) -> tuple[Element, Element]:
    """Return the export's root and its one series."""
    root = Element("HEDX")
    _put(root, "BODY/Patient", PatientID=eye.patient)
    date = VISITS[number]
    _put(root, "BODY/Patient/Study/StudyDate/Date", Year=date.year, Month=date.month, Day=date.day)
    laterality = "R" if eye.side == Laterality.RIGHT else "L"
    series = _put(root, "BODY/Patient/Study/Series", Type="Volume", Laterality=laterality)
    _put(series, "GeneralEquipment", Manufacturer="octreview", ManufacturerModelName="synthetic scanner")
    return root, series


def _add_image(series: Element, path: Path, pixels: Pixels, position: Position | None = None) -> None:
    """Write a B-scan or, without a position, the localizer, and list it in the series."""
    Image.fromarray(pixels).save(path, quality=90)
    image = SubElement(series, "Image")
    _put(image, "ImageType", Type="OCT" if position else "LOCALIZER")
    _put(image, "ImageData", ExamURL=path.name)
    height, width = pixels.shape
    row_mm = SPECTRALIS_ROW_MM if position else PIXEL_MM
    context = _put(image, CONTEXT, Width=width, Height=height, ScaleX=PIXEL_MM, ScaleY=row_mm)
    if position:
        for end, (x, y) in zip(("Start", "End"), position, strict=True):
            _put(context, f"{end}/Coord", X=f"{x:.4f}", Y=f"{y:.4f}")


def _put(parent: Element, path: str, **values: object) -> Element:
    """Give these children to the element at the path, which is made if it is missing."""
    for tag in path.split("/"):
        child = parent.find(tag)
        parent = SubElement(parent, tag) if child is None else child
    for tag, value in values.items():
        SubElement(parent, tag).text = str(value)
    return parent
