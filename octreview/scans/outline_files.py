"""An outline is written as a PNG of its mask and a CSV of its lines. Neither may later pass for a scan."""

import io
import os
import re
import zlib
from collections.abc import Collection, Iterable
from functools import lru_cache
from pathlib import Path

from PIL import Image
from PIL.PngImagePlugin import PngInfo

from octreview.domain.outline import LINES, Lines, Outline, OutlineOutcome
from octreview.domain.scan import Scan
from octreview.errors import UserError, cause_of
from octreview.support.storage import replacing

OUTLINES = "outlines that octreview wrote, not B-scans"
HEADER = ",".join(("x", *LINES))
MASK_TITLE = "octreview outline"
MARKS = {".png": f"tEXtTitle\0{MASK_TITLE}".encode(), ".csv": HEADER.encode()}
MARK_WITHIN_BYTES = 128
MASK_NAME = re.compile(r".+\.\d+\.png", re.DOTALL)


def outline_paths(folder: Path, scan: Scan) -> tuple[Path, Path]:
    """Return the file of a scan's lines and that of its mask."""
    stem = f"{scan.path}.{scan.frame}"
    return folder / f"{stem}.csv", folder / f"{stem}.png"


def check_outline_folder(folder: Path, scans: Iterable[Scan], table: Path) -> None:
    """Refuse the folder if an outline would replace anything but an earlier one, or land outside it through a link.

    `table` is a file that the same run will write.
    """
    checked_parents = set()
    try:
        if folder.exists() and not folder.is_dir():
            raise UserError(f"{folder} is a file. The outlines need a folder.")
        for scan in scans:
            paths = outline_paths(folder, scan)
            parent = paths[0].parent
            if parent not in checked_parents and not parent.resolve().is_relative_to(folder.resolve()):
                raise UserError(f"{parent} leads out of {folder}. Give the outlines another folder.")
            checked_parents.add(parent)
            if paths[0].name == table.name and paths[0].resolve() == table.resolve():
                raise UserError(f"{table} is the name of an outline. Give the table another name.")
            for path in paths:
                if os.path.lexists(path) and not is_outline_file(path):
                    raise UserError(f"{path} is no outline, and would be replaced. Give the outlines another folder.")
    except OSError as error:
        raise UserError(f"Cannot write to {folder}: {cause_of(error)}.") from error


def write_outline(folder: Path, outcome: OutlineOutcome) -> None:
    """Write the two files or, for a scan that has no outline, remove those of an earlier run."""
    lines_path, mask_path = outline_paths(folder, outcome.scan)
    if outcome.outline is None:
        for path in filter(is_outline_file, (mask_path, lines_path)):
            path.unlink()
        return
    with replacing(lines_path) as draft:
        draft.write_bytes(lines_as_csv(outcome.outline.lines))
    with replacing(mask_path) as draft:
        draft.write_bytes(_mask_as_png(outcome.outline))


def outlines_among(folder: Path, names: Collection[str]) -> set[str]:
    """Pick the masks and their lines from a folder's file names. A folder of scans with such names costs one read."""
    masks = [name for name in names if name.endswith(".png") and MASK_NAME.fullmatch(name)]
    if not masks:
        return set()
    tables = {name for name in names if name.endswith(".csv")}
    if not is_outline_file(folder / masks[0]):
        masks = [name for name in masks if _lines_name(name) in tables]
    masks = [name for name in masks if is_outline_file(folder / name)]
    return {*masks, *tables.intersection(map(_lines_name, masks))}


def _lines_name(mask_name: str) -> str:
    return f"{mask_name.removesuffix('.png')}.csv"


def is_outline_file(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return MARKS[path.suffix] in file.read(MARK_WITHIN_BYTES)
    except OSError:
        return False


def lines_as_csv(lines: Lines) -> bytes:
    """One call formats all rows, which is many times quicker than a CSV writer."""
    rows = _row_templates(lines.shape[1]) % tuple(lines.T.ravel().tolist())
    return f"{HEADER}\n{rows.replace('nan', '')}".encode()


@lru_cache(8)
def _row_templates(width: int) -> str:
    cells = ",%.2f" * len(LINES)
    return "".join(f"{x}{cells}\n" for x in range(width))


def _mask_as_png(outline: Outline) -> bytes:
    text = PngInfo()
    text.add_text("Title", MASK_TITLE)
    for part, reader in (("Mask", outline.mask_by), ("Lines", outline.lines_by)):
        if reader:
            text.add_itxt(f"{part} corrected by", reader)
    file = io.BytesIO()
    Image.fromarray(outline.mask).save(file, "PNG", pnginfo=text, compress_level=1, compress_type=zlib.Z_RLE)
    return file.getvalue()
