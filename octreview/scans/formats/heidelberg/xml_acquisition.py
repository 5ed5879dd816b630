"""This reads what Heidelberg's XML export records beside the B-scans: localizer, ETDRS grid, lines and quality."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from xml.etree.ElementTree import Element

import numpy as np

from octreview.domain.acquisition import ZONES, Acquisition, Localizer, ScannerGrid
from octreview.domain.geometry import Spacing
from octreview.domain.outline import Lines
from octreview.imaging.depth import Pixels
from octreview.scans.formats.heidelberg.conventions import ETDRS_DIAMETERS_MM, lines_of, measure_of, zones_in_microns
from octreview.scans.formats.heidelberg.xml_export import CONTEXT, file_name, spacing_of
from octreview.support.text import joined

ZONE_BY_NAME = {zone.upper(): zone for zone in ZONES} | {"C0": "cst"}
SCANNER_NAMES = ("GeneralEquipment/Manufacturer", "GeneralEquipment/ManufacturerModelName")
PictureReader = Callable[[str], Pixels | None]  # by the name that the XML lists; None if it cannot be read


def acquisition_of(series: Element, images: Sequence[Element | None], read_picture: PictureReader) -> Acquisition:
    """Describe a `<Series>`, with lines and quality for the given `<Image>`s in their order."""
    fundus = series.find("Image/ImageType[Type='LOCALIZER']/..")
    lines = tuple(None if image is None else _lines(image, read_picture) for image in images)
    quality = tuple(None if image is None else _quality(image) for image in images)
    scanner = joined(*map(series.findtext, SCANNER_NAMES))
    if fundus is None:
        return Acquisition(lines=lines, quality_db=quality, scanner=scanner)
    return Acquisition(_localizer(fundus, read_picture), _grid(series, spacing_of(fundus)), lines, quality, scanner)


def _size(image: Element) -> tuple[int, int]:
    """Return the stated width and height, or zeros."""
    try:
        return int(image.findtext(f"{CONTEXT}/Width", "")), int(image.findtext(f"{CONTEXT}/Height", ""))
    except ValueError:
        return 0, 0


def _localizer(image: Element, read_picture: PictureReader) -> Localizer | None:
    pixels = read_picture(file_name(image))
    if pixels is None:
        return None
    spacing = spacing_of(image)
    width, height = _size(image)
    if not spacing or min(width, height) <= 0:
        return Localizer(pixels, spacing)
    # The picture may have been resized since, or have HEYEX's caption below it.
    shrinkage = width / pixels.shape[1]
    rows = round(height / shrinkage)
    if not rows:  # the stated size is damaged
        return Localizer(pixels, None)
    return Localizer(pixels[:rows], Spacing(spacing.across * shrinkage, spacing.down * shrinkage))


def _grid(series: Element, localizer_pixel: Spacing | None) -> ScannerGrid | None:
    """HEYEX has grids of other diameters too. Such a grid gives its centre, but its zones are not the ETDRS zones."""
    grids = series.findall("ThicknessGrid")
    if not grids or not localizer_pixel:
        return None
    grid = next(filter(_is_etdrs, grids), grids[0])
    try:
        column, row = (float(grid.findtext(f"CenterPos/Coord/{axis}", "")) for axis in "XY")
    except ValueError:
        return None
    centre = (column * localizer_pixel.across, row * localizer_pixel.down)
    if not all(map(measure_of, centre)):
        return None
    if not _is_etdrs(grid):
        return ScannerGrid(centre)
    by_name = {zone.findtext("Name", "").strip(): zone.findtext("AvgThickness") for zone in grid.findall("Zone")}
    thickness = zones_in_microns({zone: by_name[name] for name, zone in ZONE_BY_NAME.items() if name in by_name})
    return ScannerGrid(centre, thickness, measure_of(grid.findtext("TotalVolume")))


def _is_etdrs(grid: Element) -> bool:
    return tuple(measure_of(grid.findtext(f"Diameter{ring}")) for ring in "123") == ETDRS_DIAMETERS_MM


def _lines(image: Element, read_picture: PictureReader) -> Lines | None:
    """They would lie in the wrong place on a picture that was resized or cropped since."""
    rows_by_line = {}
    for line in image.iter("SegLine"):
        with suppress(ValueError):
            rows_by_line[line.findtext("Name", "").strip().lower()] = np.array(
                line.findtext("Array", "").split(), float
            )
    width, height = _size(image)
    pixels = read_picture(file_name(image)) if rows_by_line else None
    if pixels is None or pixels.shape != (height, width):
        return None
    return lines_of(rows_by_line, width, height)


def _quality(image: Element) -> float | None:
    return measure_of(image.findtext(f"{CONTEXT}/ImageQuality"))
