"""Whatever the API is given, be it paths, arrays or parts of an opened folder, becomes some scans of one folder."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike
from PIL import Image

from octreview.api import folder as opened
from octreview.api.arrays import is_array, write_array
from octreview.api.folder import Folder, PathName, Patient, Series
from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.review.project.corrections import open_folder
from octreview.review.project.file import Project
from octreview.scans.corrections import NO_TABLE, Corrections
from octreview.scans.fields import known_id
from octreview.scans.folder import ScanFolder
from octreview.scans.labels.table import tidy_label

Part = Folder | Patient | Series | opened.Scan
Input = PathName | ArrayLike | Image.Image | Part
Inputs = Input | Iterable[Input]
Labels = PathName | Iterable[Any]  # a table, or one label for each scan

# A scratch file's name says nothing of its label, its patient or its neighbours.
AS_GIVEN = Corrections(labels="none", patients="none", table=NO_TABLE, slices=False)
KINDS = "a path, an array, what octreview.open lists, or a list of one of these kinds"


class Scratch:
    """This is a folder that only the user can read. It is deleted once it is closed or dropped."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="octreview-"))
        self.close = weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


@dataclass(frozen=True)
class Selection:
    folder: ScanFolder
    scans: list[Scan]
    project: Path | None = None
    whole: list[Scan] = field(default_factory=list)  # all the scans of an opened folder that these were chosen from
    scratch: Scratch | None = None  # where arrays lie
    listings: list[Folder] = field(default_factory=list)  # one for each path, if a list of them was given

    def others(self) -> list[Scan]:
        """Return the scans of the opened folder that were not chosen."""
        chosen = {(scan.path, scan.frame) for scan in self.scans}
        return [scan for scan in self.whole if (scan.path, scan.frame) not in chosen]

    def close(self) -> None:
        if self.scratch:
            self.scratch.close()


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def select(
    inputs: Inputs, labels: Labels = "", patients: Iterable[Any] | None = None, project: PathName | None = None
) -> Selection:
    """Return the scans in the order given, with any labels and patients that are given for each."""
    table = os.fspath(labels) if isinstance(labels, str | os.PathLike) else ""
    if isinstance(inputs, str | os.PathLike):
        folder = opened.open(inputs, labels=table, project=project)
        selection = Selection(folder.files, folder.listed, folder.project)
    elif table:
        raise UserError("A table of labels goes with one path. Give it to octreview.open, or give a label a scan.")
    else:
        selection = _of_items(_items(inputs), None if project is None else Path(project))
    try:
        return _relabelled(selection, None if isinstance(labels, str | os.PathLike) else labels, patients)
    except UserError:
        selection.close()
        raise


def _items(inputs: Any) -> list[Any]:
    """A column of a data frame, or an array of objects, is a list although it looks like an array."""
    if isinstance(inputs, Part) or (is_array(inputs) and not _holds_objects(inputs)):
        return [inputs]
    if not isinstance(inputs, Iterable) or isinstance(inputs, bytes | dict):
        raise UserError(f"Give {KINDS}; not {type(inputs).__name__}.")
    if items := list(inputs):
        return items
    raise UserError("The list of scans is empty.")


def _holds_objects(array: Any) -> bool:
    return getattr(getattr(array, "dtype", None), "kind", "") in ("O", "U") and array.ndim == 1


def _of_items(items: Sequence[Any], project: Path | None) -> Selection:
    if all(map(is_path, items)):
        return _of_paths([Path(os.path.abspath(Path(item).expanduser())) for item in items], project)  # noqa: PTH100
    if all(isinstance(item, Part) for item in items):
        return _of_parts(items, project)
    if all(map(is_array, items)):
        return _of_arrays(items, project)
    found = ", ".join(sorted({type(item).__name__ for item in items}))
    raise UserError(f"Give {KINDS}; not a list of {found}.")


def _of_arrays(arrays: Sequence[Any], project: Path | None) -> Selection:
    scratch = Scratch()
    try:
        for number, array in enumerate(arrays):
            write_array(array, scratch.path / f"array-{number}")
        folder = ScanFolder(scratch.path, AS_GIVEN)
        scans = folder.scans()
        _require_all(scans, len(arrays))
    except BaseException:
        scratch.close()
        raise
    return Selection(folder, scans, project, scratch=scratch)


def _require_all(scans: Sequence[Scan], count: int) -> None:
    """A listing passes over what is no B-scan, after which results would no longer line up with their arrays."""
    listed = {Path(scan.path).stem for scan in scans}
    for number in range(count):
        if f"array-{number}" not in listed:
            raise UserError(f"The array at index {number} holds no B-scan.")


def _of_paths(paths: Sequence[Path], project: Path | None) -> Selection:
    """Each path is listed by itself, and its scans are then named from the folder that holds them all."""
    listings = [opened.open(path, project=project) for path in paths]
    try:
        root = Path(os.path.commonpath([listing.files.root for listing in listings]))
    except ValueError as error:
        raise UserError("These paths lie on different drives. Give those of one drive at a time.") from error
    scans = []
    crops: dict[str, Any] = {}
    for listing in listings:
        prefix = listing.files.prefix_in(root)
        crops |= listing.files.corrections.crops
        for scan in listing.listed:
            volume = prefix + scan.volume if scan.volume else ""
            scans.append(replace(scan, path=prefix + scan.path, volume=volume))
    corrections = open_folder(root, Project(project)).corrections
    folder = ScanFolder(root, corrections.model_copy(update={"crops": crops}))
    return Selection(folder, scans, project, listings=listings)


def _of_parts(parts: Sequence[Part], project: Path | None) -> Selection:
    scans = [scan for part in parts for scan in ([part] if isinstance(part, opened.Scan) else part.scans)]
    folder = scans[0].folder
    if any(scan.folder is not folder for scan in scans):
        raise UserError("These scans come from different folders. Give those of one opened folder at a time.")
    chosen = [scan.listed for scan in scans]
    return Selection(folder.files, chosen, project or folder.project, whole=folder.listed)


def _relabelled(selection: Selection, labels: Iterable[Any] | None, patients: Iterable[Any] | None) -> Selection:
    if labels is None and patients is None:
        return selection
    scans = selection.scans
    if selection.scratch:  # a stack with a label for each scan is a batch, and not one eye's volume
        scans = [replace(scan, volume="") for scan in scans]
    if labels is not None:
        texts = one_for_each(labels, len(scans), "labels")
        scans = [replace(scan, label=tidy_label(text)) for scan, text in zip(scans, texts, strict=True)]
    if patients is not None:
        texts = one_for_each(patients, len(scans), "patients")
        scans = [replace(scan, patient=known_id(text)) for scan, text in zip(scans, texts, strict=True)]
    return replace(selection, scans=scans)


def one_for_each(values: Iterable[Any], count: int, what: str) -> list[str]:
    """Return the values as text, which is empty for a missing one."""
    if isinstance(values, str):
        values = [values]
    texts = list(map(_text, values.tolist() if hasattr(values, "tolist") else values))
    if len(texts) != count:
        raise UserError(f"There are {count:,} scans, but {len(texts):,} {what}. Give one for each scan.")
    return texts


def _text(value: object) -> str:
    """A data frame's column of whole numbers turns into floats as soon as one is missing."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    text = str(value)
    return "" if text in ("None", "nan", "<NA>", "NaT") else text
