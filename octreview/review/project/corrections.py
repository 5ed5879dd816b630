"""The project keeps the corrections to how a folder is read, so that the window and the commands agree."""

import json
from collections.abc import Sequence
from pathlib import Path

from octreview.domain.scan import Scan
from octreview.imaging.crop import Box
from octreview.review.project.file import Project
from octreview.review.project.folders import Sample, recognise_folder, remember_folder
from octreview.review.project.identities import stated_identities
from octreview.scans.corrections import NO_TABLE, Corrections
from octreview.scans.decoding.digests import digest_of, stamp_of
from octreview.scans.folder import ScanFolder
from octreview.support.storage import storable


def open_folder(path: Path, project: Project, table: str = "") -> ScanFolder:
    """Open it with its corrections. A `table` takes the place of the one that the project names."""
    folder = ScanFolder(path)
    fields = _stored_fields(project, folder) or {}
    fields["crops"] = fields.get("crops", {}) | _crops_of_pictures(project, folder)
    if table == NO_TABLE:
        fields["table"] = NO_TABLE
    elif table:
        fields["table"] = str(Path(table).absolute())
    corrections = Corrections.model_validate(fields)
    return ScanFolder(path, corrections.model_copy(update={"identities": stated_identities(project)}))


def save_corrections(
    folder: ScanFolder, project: Project, corrections: Corrections, scans: Sequence[Scan], cropped: Scan | None = None
) -> None:
    """`scans` are the folder's, and `cropped` is the one whose crop may have changed."""
    before, after = folder.corrections.crops, corrections.crops
    changed_digests = [key for key in before | after if not _is_size(key) and before.get(key) != after.get(key)]
    sample = json.dumps(Sample.of(cropped, folder.root)) if cropped else ""
    fields = corrections.model_dump() | {"crops": {key: box for key, box in after.items() if _is_size(key)}}
    first_path = remember_folder(project, folder, scans)
    with project.writing() as database:
        cells = (first_path, storable(folder.path), json.dumps(fields))
        database.execute("INSERT INTO corrections VALUES (NULL, ?, ?, ?)", cells)
        for digest in changed_digests:
            database.execute(
                "INSERT INTO crops VALUES (NULL, ?, ?, ?)", (digest, json.dumps(after.get(digest)), sample)
            )


def follow_folder(project: Project, folder: ScanFolder, scans: Sequence[Scan]) -> None:
    """If anything is filed under the folder, keep its samples up to date with where it is and what it holds."""
    first_path, is_known = recognise_folder(project, folder)
    with project.reading() as database:
        query = "SELECT 1 FROM corrections WHERE folder = :path UNION SELECT 1 FROM pseudonyms WHERE folder = :path"
        is_in_use = database.execute(query, {"path": first_path}).fetchone()
    if is_in_use and not is_known:
        remember_folder(project, folder, scans)


def _is_size(key: str) -> bool:
    """Any other key of a crop is a file's digest."""
    return "×" in key


def _stored_fields(project: Project, folder: ScanFolder) -> dict | None:
    first_path, _ = recognise_folder(project, folder)
    with project.reading() as database:
        query = "SELECT path, value FROM corrections WHERE folder = ? ORDER BY id DESC LIMIT 1"
        row = database.execute(query, (first_path,)).fetchone()
    if row is None:
        return None
    fields = json.loads(row[1])
    if fields.get("table", "") not in ("", NO_TABLE):
        fields["table"] = str(_table_after_moving(Path(fields["table"]), Path(row[0]), folder.path))
    return fields


def _table_after_moving(table: Path, old_folder: Path, new_folder: Path) -> Path:
    """A table in the folder has moved with it, and one beside it has if their parent was renamed."""
    if table.is_relative_to(old_folder):
        return new_folder / table.relative_to(old_folder)
    if not table.exists() and table.is_relative_to(old_folder.parent):
        return new_folder.parent / table.relative_to(old_folder.parent)
    return table


def _crops_of_pictures(project: Project, folder: ScanFolder) -> dict[str, Box]:
    """Return them by digest, from the whole project, so that a picture keeps its crop in any folder."""
    with project.reading() as database:
        rows = database.execute("SELECT digest, box, sample FROM crops ORDER BY id").fetchall()
    boxes = {}
    for key, box, sample in rows:
        boxes[key] = json.loads(box)
        digest, separator, frame = key.partition(" ")  # each B-scan of a printout has a crop of its own
        if sample and (new_digest := _digest_if_rewritten(Sample(*json.loads(sample)), digest, folder.root)):
            boxes[new_digest + separator + frame] = boxes[key]
    return {digest: Box(*box) for digest, box in boxes.items() if box}


def _digest_if_rewritten(sample: Sample, old_digest: str, root: Path) -> str:
    path = root / sample.path
    try:
        digest = digest_of(path, stamp_of(path))
    except OSError:
        return ""
    if digest not in ("", old_digest) and sample.is_in(root):
        return digest
    return ""
