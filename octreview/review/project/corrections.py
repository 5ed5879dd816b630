"""Corrections to how a folder is read. The project keeps them, so that the window and the commands agree."""

import json
from pathlib import Path

from octreview.review.project.file import Project
from octreview.scans.corrections import NO_TABLE, Corrections
from octreview.scans.folder import ScanFolder
from octreview.support.storage import storable


def open_folder(path: Path, project: Project, table: str = "") -> ScanFolder:
    """A `table` takes the place of the one that the project names."""
    folder = ScanFolder(path)
    fields = json.loads(project.setting(storable(folder.path), "layout") or "{}")
    if table:
        fields["table"] = table if table == NO_TABLE else str(Path(table).absolute())
    return ScanFolder(path, Corrections.model_validate(fields))


def save_corrections(folder: ScanFolder, project: Project, layout: Corrections) -> None:
    project.set_setting(storable(folder.path), "layout", json.dumps(layout.model_dump()))
