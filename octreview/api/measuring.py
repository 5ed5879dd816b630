"""`measure` gives what `octreview measure` writes."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from octreview.api.folder import PathName
from octreview.api.inputs import Inputs, Labels, Selection, select
from octreview.api.models import load_model
from octreview.api.results import Results, Row
from octreview.domain.geometry import Pattern
from octreview.domain.outline import Outline
from octreview.domain.patient import group_key
from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.review.project.file import Project
from octreview.scans.fields import eye_of, millimetres, slice_gap_of
from octreview.scans.stated_protocol import with_stated_protocol
from octreview.support.parallel import Progress, no_progress

NUMBER_UNITS = ("_um", "_px", "_mm", "_mm2", "_mm3", "_nl", "_slices")
NO_READER = "none"


class Measurement(Mapping[str, Any]):
    """These are the numbers of one series, by the columns of `octreview measure`, as keys and as attributes.

    A number that the scan's geometry cannot give is None.
    """

    def __init__(self, cells: Row, outlines: list[Outline | None]) -> None:
        self._cells = cells
        self.outlines = outlines  # if they were asked for: each slice's `mask` and `lines`, or None if it has none

    def __getitem__(self, column: str) -> Any:
        return self._cells[column]

    def __getattr__(self, column: str) -> Any:
        if column.startswith("_") or column not in self._cells:
            raise AttributeError(f"a measurement has no column {column!r}")
        return self._cells[column]

    def __iter__(self) -> Iterator[str]:
        return iter(self._cells)

    def __len__(self) -> int:
        return len(self._cells)

    def __repr__(self) -> str:
        known = ", ".join(f"{column}={value!r}" for column, value in self.items() if value not in (None, ""))
        return f"Measurement({known})"

    def row(self) -> Row:
        return dict(self._cells)


def measure(
    scans: Inputs,
    model: PathName = "segmenter",
    *,
    protocol: str = "",
    spacing: Sequence[float] | None = None,
    eye: str = "",
    outlines: bool = False,
    reader: str = "",
    device: str = "auto",
    exact: bool = False,
    labels: Labels = "",
    project: PathName | None = None,
    progress: Progress = no_progress,
) -> Results[Measurement]:
    """Return a list with an item for each volume and each lone scan. An array of several scans is one volume.

    Where the files state no sizes, as for arrays, give a `protocol` such as "raster:6x6x2,upwards", or the `spacing`
    in millimetres of a pixel across, a pixel down and optionally from slice to slice. `eye` is OD or OS, for scans
    that name none. `outlines` keeps each slice's mask and lines with the numbers. `reader` counts only that reader's
    corrections, or "none"; by default each scan's latest count. The rest is as for `classify`.
    """
    from octreview.reports.eye.measurements import COLUMNS, measurement_cells
    from octreview.review.drawing.store import Drawings
    from octreview.review.measuring.folder_measurement import measure_folder

    loaded = load_model(model, device=device, exact=exact)
    results = Results[Measurement]()
    with closing(select(scans, labels, project=project)) as selection, loaded.outlining() as outliner:
        folder = with_stated_protocol(selection.folder, protocol)
        stated = [_with_stated(scan, spacing, eye) for scan in _with_whole_volumes(selection)]
        drawings = None
        if reader != NO_READER:
            drawings = Drawings.of_folder(Project(selection.project), folder, loaded.cache, stated, reader)
        for measurement in measure_folder(folder, stated, outliner, progress, drawings):
            cells = measurement_cells(measurement) | {"segmenter": outliner.model.card.name}
            row = {column: cells.get(column, None if column.endswith(NUMBER_UNITS) else "") for column in COLUMNS}
            kept = [outcome.outline for outcome in measurement.outcomes] if outlines else []
            results.append(Measurement(row, kept))
    return results


def _with_whole_volumes(selection: Selection) -> list[Scan]:
    """A volume's slices are put in their own order, however they were given.

    Only some slices of a volume are measured as lone scans, since the gaps between them would be wrong.
    """
    if not selection.whole:
        return selection.scans
    in_part = {group_key(scan) for scan in selection.others() if scan.volume}
    slices_of = defaultdict(list)
    for scan in selection.whole:
        slices_of[group_key(scan)].append(scan)
    scans = []
    for scan in selection.scans:
        if scan.volume and group_key(scan) not in in_part:
            scans += slices_of.pop(group_key(scan), [])
        else:
            scans.append(replace(scan, volume=""))
    return scans


def _with_stated(scan: Scan, spacing: Sequence[float] | None, eye: str) -> Scan:
    """What a file states itself is never overruled."""
    if eye and not scan.eye:
        if not eye_of(eye):
            raise UserError(f"An eye is OD or OS, not {eye!r}.")
        scan = replace(scan, eye=eye_of(eye))
    if spacing is None or scan.spacing:
        return scan
    if np.shape(spacing) not in ((2,), (3,)) or not millimetres(spacing[0], spacing[1]):
        raise UserError(f"A spacing is in millimetres across and down, such as (0.0113, 0.0039); not {spacing!r}.")
    scan = replace(scan, spacing=millimetres(spacing[0], spacing[1]))
    if len(spacing) == 2 or spacing[2] is None or not scan.volume:
        return scan
    if not slice_gap_of(spacing[2]):
        raise UserError(f"Slices cannot lie {spacing[2]:g} mm apart.")
    return replace(scan, pattern=Pattern.RASTER, slice_gap=slice_gap_of(spacing[2]))
