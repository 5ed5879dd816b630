"""The window exports the table of `octreview measure` for the open folder."""

from pathlib import Path

from octreview.gui.actions.exports import Exports
from octreview.gui.workspace import Workspace
from octreview.reports.eye.measurements import write_measurements
from octreview.review.drawing.store import Drawings
from octreview.support.parallel import Progress


def export_measurements(exports: Exports, space: Workspace) -> None:
    """Scans that have yet to be outlined are outlined first. Corrections count as they do on screen."""
    session = space.session
    if session.outlining is None or not space.is_listed():
        return
    outliner = session.outlining.outliner
    scans = [entry.scan for entry in session.entries]
    drawings = Drawings.of_entries(session.project, session.entries, session.role.reader)

    def write(path: Path, progress: Progress) -> str:
        statuses = write_measurements(path, session.folder, scans, outliner, progress, drawings=drawings)
        return f"the measurements of {statuses.total():,} series"

    exports.ask_and_write(space, "measurements", [".csv"], write)
