"""This command measures the retina, and writes a row for each series."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from octreview.cache import Cache
from octreview.cli.opening import folder_with_protocol, scans_of
from octreview.cli.options import (
    NONE,
    SEGMENTER_HELP,
    CorrectedBy,
    Device,
    Exact,
    LabelTable,
    OutTable,
    ProjectFile,
    Protocol,
    Scans,
)
from octreview.reports.terminal import say_written, showing_progress
from octreview.scans.outputs import check_output
from octreview.support.text import counted


def measure(
    path: Scans,
    out: OutTable,
    outlines: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write each scan's mask and lines there.")
    ] = None,
    model: Annotated[str, typer.Option(metavar="NAME|DIR", help=SEGMENTER_HELP)] = "segmenter",
    reader: CorrectedBy = "",
    protocol: Protocol = "",
    device: Device = "auto",
    exact: Exact = False,
    labels: LabelTable = "",
    project: ProjectFile = None,
) -> None:
    """Measure the retina's thickness in the ETDRS zones, and its fluid and drusen."""
    from octreview.inference.outliner import Outliner
    from octreview.models.saved import SavedModel
    from octreview.reports.eye.measurements import write_measurements
    from octreview.review.drawing.store import Drawings

    store, folder = folder_with_protocol(path, project, labels, protocol)
    check_output(out, folder)
    saved = SavedModel.open_segmenter(model)
    scans = scans_of(folder)
    with closing(Cache()) as cache, showing_progress() as progress:
        outliner = Outliner(saved, cache, device, exact)
        if device != "auto":
            outliner.engine()  # refuse a wrong device even when every result is cached
        drawings = None if reader == NONE else Drawings.of_folder(store, folder, cache, scans, reader)
        statuses = write_measurements(out, folder, scans, outliner, progress, outlines, drawings)
    say_written(out, statuses, f"{statuses.total():,} series of {counted(len(scans), 'scan')}")
