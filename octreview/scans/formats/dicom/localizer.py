"""This finds and reads the fundus image that a DICOM series refers to."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from pydicom.filereader import read_partial
from pydicom.tag import Tag
from pydicom.uid import OphthalmicTomographyImageStorage

from octreview.domain.acquisition import Localizer
from octreview.domain.geometry import Position, Spacing
from octreview.imaging.depth import Extent, to_bytes
from octreview.scans.fields import millimetres
from octreview.scans.formats.contents import Placement
from octreview.scans.formats.dicom.frames import Frames, is_fundus_view
from octreview.scans.formats.dicom.pixels import MAGIC, PixelData, is_dicom, read_header
from octreview.scans.limits import check_size

# A disc has a folder for each series of a study. A longer row of folders is one of patients, and is not searched.
MOST_SERIES_FOLDERS = 64
INSTANCE_UID = Tag("SOPInstanceUID")


def read_localizer(root: Path, path: Path, placement: Placement, position: Position | None) -> Localizer | None:
    """Look beside the B-scans' file, and then in the folders beside its own, but never outside `root`."""
    if not placement.localizer:
        return None
    for folder in _nearby_folders(root, path.parent):
        for candidate in _files_by_uid(folder, folder.stat().st_mtime_ns).get(placement.localizer, ()):
            with suppress(Exception):  # The libraries raise many types on damaged files.
                if localizer := _read(candidate, path):
                    return Localizer(localizer.pixels, _scale(placement.line, position) or localizer.spacing)
    return None


def _nearby_folders(root: Path, folder: Path) -> Iterator[Path]:
    yield folder
    if folder != root:
        siblings = sorted(path for path in folder.parent.iterdir() if path != folder and path.is_dir())
        if len(siblings) < MOST_SERIES_FOLDERS:
            yield from siblings


@lru_cache(2 * MOST_SERIES_FOLDERS)
def _files_by_uid(folder: Path, changed_at: int) -> dict[str, list[Path]]:
    files: dict[str, list[Path]] = {}
    for path in sorted(filter(Path.is_file, folder.iterdir())):
        with suppress(Exception), path.open("rb") as file:  # The libraries raise many types on damaged files.
            if is_dicom(file.read(MAGIC.stop)):
                file.seek(0)
                start = read_partial(file, stop_when=lambda tag, kind, length: tag > INSTANCE_UID, force=True)
                files.setdefault(str(start.SOPInstanceUID), []).append(path)
    return files


def _read(path: Path, scans_path: Path) -> Localizer | None:
    """Anonymisers may give many files one UID, so the image must also be of the same patient, eye and day."""
    with scans_path.open("rb") as file:
        scans_header = read_header(file)
    with path.open("rb") as file:
        header = read_header(file)
        if header.get("SOPClassUID") == OphthalmicTomographyImageStorage and not is_fundus_view(header):
            return None
        for keyword in ("PatientID", "ImageLaterality", "StudyDate"):
            if header.get(keyword) and scans_header.get(keyword) and header.get(keyword) != scans_header.get(keyword):
                return None
        check_size(header.Columns, header.Rows)
        pixel_data = PixelData(header, file, int(header.get("NumberOfFrames") or 1))
        values = pixel_data.read(file, 0)
    pixels = to_bytes(values, Extent.of(values), pixel_data.bits)
    return Localizer(pixels, Frames(header).spacing())


def _scale(in_pixels: Position | None, in_millimetres: Position | None) -> Spacing | None:
    """Return the size of pixel by which the listing placed the slices, so that they lie where the file drew them."""
    if not in_pixels or not in_millimetres or not all(in_pixels.middle):
        return None
    return millimetres(*(mm / pixels for mm, pixels in zip(in_millimetres.middle, in_pixels.middle, strict=True)))
