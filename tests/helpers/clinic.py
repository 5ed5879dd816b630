"""Writes a patient's visits as Heidelberg XML exports of phantoms, with localizers that show the eye's vessels."""

import numpy as np
from drawn_eye import _image, _point, _size, picture_of
from fundus import drawn_fundus, photographed_again
from phantoms import HEIGHT, SPACING, WIDTH, Phantom, dome, macula, raster
from PIL import Image

from octreview.anatomy.motion import Motion
from octreview.domain.outline import Lesion

SLICES = 13
FLUID_AT = (3.6, 4.5)
STILL = Motion()
# As a scanner does, this centres the grid on the scan, wherever the fovea is.
SCANNERS_GRID = f"<ThicknessGrid>{_point('CenterPos', 150, 150)}</ThicknessGrid>"


def seen_after(motion, height):
    """Give a phantom's heights as a scanner sees them once the eye has moved."""

    def moved(x, y):
        places = motion.inverse.of_places(x + 1j * y)
        return height(places.real, places.imag)

    return moved


def moved_eye(motion=STILL, fluid_um=0, pit_um=130):
    fluid = {Lesion.SRF: seen_after(motion, dome(FLUID_AT, 1.2, fluid_um))}
    return Phantom(seen_after(motion, macula(pit_um=pit_um)), fluid)


def write_visit(root, patient, eye, date, fluid_um=0, motion=STILL, name="", slices=SLICES, pit_um=130, more_xml=""):
    """No two visits have the same pixels, as no two real ones do."""
    folder = root / (name or f"{patient} {eye} {date}")
    folder.mkdir(parents=True)
    random = np.random.default_rng(list(folder.name.encode()))
    fundus = photographed_again(drawn_fundus(list(f"{patient}{eye}".encode())), motion, random, 5)
    Image.fromarray(fundus.pixels).save(folder / "fundus.png")
    images = _image("fundus.png", "LOCALIZER", _size(*fundus.pixels.shape, *fundus.spacing))
    table = root / "labels.csv"
    rows = table.read_text() if table.exists() else "path,label,patient,eye,date\n"
    for number, position in enumerate(raster(slices)):
        picture = picture_of(moved_eye(motion, fluid_um, pit_um).outline(position))
        picture[165, :8] = random.integers(110, 130, 8)
        Image.fromarray(picture).save(folder / f"{number}.png")
        context = _size(WIDTH, HEIGHT, *SPACING) + _point("Start", *position.start) + _point("End", *position.end)
        images += _image(f"{number}.png", "OCT", context)
        rows += f"{folder.name}/{number}.png,,{patient},{eye},{date}\n"
    (folder / "export.xml").write_text(f"<Series>{images}{more_xml}</Series>")
    table.write_text(rows)
    return folder
