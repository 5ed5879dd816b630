"""This keeps an output from replacing a table of labels."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from octreview.errors import UserError
from octreview.scans.folder import ScanFolder
from octreview.scans.labels.table import is_label_table
from octreview.support.storage import cache_folder


def check_output(path: Path, folder: ScanFolder | None = None, is_listing: bool = False) -> Path:
    """Refuse `path` if the folder's labels come from it, or if it is anyone's table of labels or patients.

    A listing by `octreview scan` is such a table once it has been edited. Until then a new listing may replace it, and
    so may any output where no folder reads it.
    """
    is_unedited = _is_unedited_listing(path)
    if is_listing and is_unedited:
        return path
    if folder and any(_is_same_file(path, table) for table in folder.label_tables()):
        raise UserError(f"The folder's labels or patients come from {path}. Give the output another name.")
    if not is_unedited and is_label_table(path):
        raise UserError(f"{path} is a table of labels or patients, which may hold edits. Give the output another name.")
    return path


def check_outputs(outputs: Sequence[Path | None], folder: ScanFolder, others: Sequence[str | Path | None]) -> None:
    """No output may take the place of a label table, of another output, or of the `others` that the command uses."""
    for path in filter(None, outputs):
        check_output(path, folder)
    check_distinct(outputs, others)


def check_distinct(outputs: Sequence[Path | None], others: Sequence[str | Path | None]) -> None:
    taken = {str(Path(other).resolve()).casefold() for other in others if other}
    for path in filter(None, outputs):
        place = str(path.resolve()).casefold()
        if place in taken:
            raise UserError(f"{path} is given twice. Give each output another file.")
        taken.add(place)


def remember_listing(path: Path) -> None:
    """Note the content of a listing that was just written. Without the note, it counts as edited."""
    with suppress(OSError):
        marker = _marker(path)
        marker.parent.mkdir(parents=True, exist_ok=True)
        marker.touch()


def _is_unedited_listing(path: Path) -> bool:
    try:
        return path.is_file() and _marker(path).exists()
    except OSError:
        return False


def _marker(path: Path) -> Path:
    """The marker's name covers the place too, since an edited listing may equal a new one that was made from it."""
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(bytes(path.resolve()))
    return cache_folder() / "listings" / digest.hexdigest()


def _is_same_file(one: Path, other: Path) -> bool:
    """Letter case is ignored on every system, since a drive may be shared with one that ignores it."""
    with suppress(OSError):
        if one.samefile(other):
            return True
    return str(one.resolve()).casefold() == str(other.resolve()).casefold()
