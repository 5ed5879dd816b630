"""This finds and reads the masks and layer lines that a data set keeps beside its scans."""

import math
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from octreview.domain.outline import LINES, Lines
from octreview.domain.scan import Scan
from octreview.errors import UserError, cause_of
from octreview.scans.decoding.decode import BY_SUFFIX, PICTURES, read_values, suffix_of
from octreview.scans.decoding.digests import digest_of, stamp_of
from octreview.scans.listing.masks import (
    DOUBTFUL_FOLDER,
    IMAGE_FOLDER,
    MASK_ENDING,
    MASK_FOLDER,
    MASK_NAMES,
    RETOUCH_MASK,
)
from octreview.support.tables import Row, read_table

LINES_FOLDER = re.compile(r"lines|outlines", re.IGNORECASE)
OUTLINE_FOLDERS = (MASK_FOLDER, DOUBTFUL_FOLDER, LINES_FOLDER)
LOSSY = (".jpg", ".jpeg")
# The folders without those that only say what they hold, and the name without its ending. All is in lower case.
Key = tuple[str, ...]


class OutlineFiles(NamedTuple):
    """Each is a path within the folder, or empty. With a project, each is the digest of an attachment in that."""

    mask: str = ""
    lines: str = ""
    mask_frame: int = 0
    project: str = ""

    def digest(self, root: Path) -> str:
        if self.project:
            return f"{self.mask} {self.lines}"
        paths = [root / path for path in (self.mask, self.lines) if path]
        try:
            return " ".join(digest_of(path, stamp_of(path)) for path in paths)
        except OSError:
            return "unreadable"


class GivenLines(NamedTuple):
    lines: Lines
    without_retina: NDArray[np.bool_]  # for each column


def find_outline_files(root: Path, scans: Sequence[Scan], chosen: Sequence[str] | None = None) -> list[OutlineFiles]:
    """Match files to scans by name: `masks/a.png` or `a_mask.png` to `a.jpg`, or as `measure --outlines` names them.

    `chosen` are files within `root` that the user has called outlines. They need not lie in the scans' own folders.
    """
    masks: dict[Key, list[str]] = {}
    lines: dict[Key, list[str]] = {}
    for path, key in _keyed_files(root, scans, chosen):
        if suffix_of(path) == ".csv":
            lines.setdefault(key, []).append(path)
        elif suffix_of(path) in BY_SUFFIX:
            masks.setdefault(key, []).append(path)

    with_several_frames = {scan.path for scan in scans if scan.frame}
    found = []
    for scan in scans:
        folders, name = _split(scan.path)
        of_frame = (*folders, f"{name}.{scan.frame}")
        of_file = (*folders, _stem(name))
        mask, mask_frame = _only(masks, of_frame), 0
        if not mask:
            mask, mask_frame = _only(masks, of_file), scan.frame
        if not mask and scan.path in with_several_frames:
            mask = _only(masks, (*folders, ""))
        table = _only(lines, of_frame)
        if not table and scan.path not in with_several_frames:
            table = _only(lines, of_file)
        found.append(OutlineFiles(mask, table, mask_frame))
    _refuse_shared_masks(scans, found)
    return found


def _keyed_files(root: Path, scans: Sequence[Scan], chosen: Sequence[str] | None) -> Iterator[tuple[str, Key]]:
    if chosen is None:
        scan_paths = {scan.path for scan in scans}
        keys = ((path, _outline_key(path)) for path in files_under(root) if path not in scan_paths)
        yield from ((path, key) for path, key in keys if key)
        return
    folders_by_name: dict[str, set[Key]] = {}
    for scan in scans:
        folders, name = _split(scan.path)
        for known_as in (_stem(name), f"{name}.{scan.frame}"):
            folders_by_name.setdefault(known_as, set()).add(tuple(folders))
    for path in chosen:
        folders, name = _split(path)
        stem = _stem(name)
        if stem not in folders_by_name and (key := _outline_key(path)):
            stem = key[-1]
        places = folders_by_name.get(stem, set())
        # A name that only one folder of scans has needs no folders of its own, unless those that it has say otherwise.
        only_place = next(iter(places)) if len(places) == 1 else ()
        is_ending = not folders or tuple(folders) == only_place[-len(folders) :]
        yield path, (*(only_place if is_ending else folders), stem)


def files_under(root: Path) -> Iterator[str]:
    seen = set()
    for folder, folders, names in os.walk(root, followlinks=True):
        if os.path.realpath(folder) in seen:  # a link can lead in a circle
            folders.clear()
            continue
        seen.add(os.path.realpath(folder))
        within = Path(folder).relative_to(root)
        yield from ((within / name).as_posix() for name in names if not name.startswith("."))


def _split(path: str) -> tuple[list[str], str]:
    *folders, name = PurePosixPath(path.lower()).parts
    return [folder for folder in folders if not _matches(folder, (IMAGE_FOLDER, *OUTLINE_FOLDERS))], name


def _matches(folder: str, patterns: Sequence[re.Pattern[str]]) -> bool:
    return any(pattern.fullmatch(folder) for pattern in patterns)


def _stem(name: str) -> str:
    return name.removesuffix(suffix_of(name))


def _outline_key(path: str) -> Key | None:
    """A mask with a name such as `mask.nii` belongs to the volume beside it, and its key has an empty name."""
    folders, name = _split(path)
    stem = _stem(name)
    if stem in MASK_NAMES or name == RETOUCH_MASK:
        return (*folders, "")
    if ending := MASK_ENDING.fullmatch(stem):
        return (*folders, ending[1])
    if any(_matches(folder, OUTLINE_FOLDERS) for folder in PurePosixPath(path).parent.parts):
        return (*folders, stem)
    return None


def _only(files: dict[Key, list[str]], key: Key) -> str:
    first, *others = sorted(files.get(key, [""]))
    if others:
        raise UserError(f"{first} and {others[0]} outline the same scan. Keep one of them in the folder.")
    return first


def _refuse_shared_masks(scans: Sequence[Scan], found: Sequence[OutlineFiles]) -> None:
    owners: dict[str, str] = {}
    for scan, files in zip(scans, found, strict=True):
        if files.mask and owners.setdefault(files.mask, scan.path) != scan.path:
            raise UserError(f"{files.mask} could belong to {owners[files.mask]} or to {scan.path}. Rename one of them.")


def read_mask(root: Path, files: OutlineFiles) -> NDArray:
    """Return the mask's own numbers. Those of a picture with a palette are its indices, not its colours."""
    path = root / files.mask
    if suffix_of(path.name) in LOSSY:
        raise UserError(f"{files.mask} is a JPEG, whose compression changes a mask's numbers. Save masks as PNG.")
    try:
        if BY_SUFFIX.get(suffix_of(path.name)) not in PICTURES:
            return read_values(path, files.mask_frame).astype(np.int32)
        with Image.open(path) as image:
            image.seek(files.mask_frame)
            values = np.asarray(image).astype(np.int32)
            has_alpha = image.getbands()[-1] == "A"
    except Exception as error:  # Pillow raises many types on damaged files.
        raise UserError(f"Cannot read the mask {files.mask}: {cause_of(error)}.") from error
    if values.ndim == 2:
        return values
    if has_alpha:  # a paint program's layer is transparent wherever nothing was drawn
        is_drawn = values[:, :, -1] > 0
        values = values[:, :, :-1] * is_drawn[:, :, None]
        if is_drawn.any() and not is_drawn.all() and not values.any():
            raise UserError(f"{files.mask} is black on a transparent ground. Draw a mask in white or grey.")
    if values.shape[2] > 2 and np.ptp(values[:, :, :3], axis=2).any():
        raise UserError(f"{files.mask} is in colour. A mask has one number for each pixel: grey, or with a palette.")
    return values[:, :, 0]


def read_lines(path: Path, width: int) -> GivenLines:
    """A column that the table leaves out is unknown. One whose cells are all empty has no retina."""
    table = read_table(path, ["x", LINES])
    lines = np.full((len(LINES), width), np.nan, np.float32)
    without_retina = np.zeros(width, bool)
    listed = set()
    for row in table.rows:
        x = math.floor(row.number("x"))
        if not 0 <= x < width:
            raise UserError(f"{row.place}: x is {x}, but its scan has the columns 0 to {width - 1}.")
        if x in listed:
            raise UserError(f"{row.place}: x is {x} again. Give each B-scan's lines a file of their own.")
        listed.add(x)
        for index, name in enumerate(LINES):
            if row.cells.get(name, "").lower() not in ("", "nan", "na"):
                lines[index, x] = _height(row, name)
        without_retina[x] = np.isnan(lines[:, x]).all()
    return GivenLines(lines, without_retina)


def _height(row: Row, line: str) -> float:
    height = row.number(line)
    if abs(height) > float(np.finfo(np.float32).max):
        raise UserError(f"{row.place}: {line} is {row.cells[line]}, which is no height in pixels.")
    return height
