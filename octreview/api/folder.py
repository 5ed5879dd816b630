"""An opened folder lists its patients, series and scans, and reads their pixels."""

import datetime
import os
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from octreview.api.results import Results, Row
from octreview.domain import patient as domain_patient
from octreview.domain import scan as domain_scan
from octreview.domain.geometry import Geometry, Spacing
from octreview.domain.patient_id import canonical_id
from octreview.errors import UserError
from octreview.inference.notices import announce
from octreview.review.project.corrections import open_folder
from octreview.review.project.file import Project
from octreview.scans.corrections import ListingNotes
from octreview.scans.folder import ScanFolder

PathName = str | os.PathLike[str]


@dataclass(frozen=True, eq=False)
class Scan:
    """This is one B-scan. A field that is empty or None is unknown."""

    path: str  # relative to the opened folder, with forward slashes
    frame: int  # within its file, from 0
    patient: str
    label: str
    eye: str  # OD or OS
    date: datetime.date | None
    volume: str  # the same for all slices of one; empty for a lone scan
    spacing: Spacing | None  # of a pixel across and down, in millimetres
    folder: "Folder" = field(repr=False)
    listed: domain_scan.Scan = field(repr=False)

    def pixels(self, native: bool = False) -> NDArray:
        """Return the picture as (height, width) in 8-bit grey or, with `native`, at the file's own depth."""
        return pixels_of(self.folder.files, self.listed, native)

    def row(self) -> Row:
        across, down = self.spacing or (None, None)
        return {
            "path": self.path,
            "frame": self.frame,
            "patient": self.patient,
            "label": self.label,
            "eye": self.eye,
            "date": self.date,
            "volume": self.volume,
            "spacing_across_mm": across,
            "spacing_down_mm": down,
        }


@dataclass(frozen=True, eq=False)
class Series:
    """These are the scans of one acquisition, in order. A lone picture is a series of one."""

    name: str  # as in the column `volume` of measurements
    patient: str
    eye: str
    date: datetime.date | None
    geometry: Geometry = field(repr=False)
    scans: Results[Scan] = field(repr=False)

    def pixels(self, native: bool = False) -> NDArray:
        """Return the slices as (slices, height, width)."""
        slices = [scan.pixels(native) for scan in self.scans]
        if len({pixels.shape for pixels in slices}) > 1:
            raise UserError(f"The slices of {self.name} differ in size. Read the pixels of each of its scans.")
        return np.stack(slices)

    def row(self) -> Row:
        return {
            "volume": self.name,
            "patient": self.patient,
            "eye": self.eye,
            "date": self.date,
            "slices": len(self.scans),
        }


@dataclass(frozen=True, eq=False)
class Patient:
    """The series of the right eye come first, and each eye's run from the oldest to the latest."""

    id: str
    series: Results[Series] = field(repr=False)

    @property
    def scans(self) -> Results[Scan]:
        return Results(scan for series in self.series for scan in series.scans)

    def row(self) -> Row:
        return {"patient": self.id, "series": len(self.series), "scans": len(self.scans)}


class Folder:
    """This is a folder of scans, or one file, as `octreview.open` has listed it. No pixel is read until asked for."""

    def __init__(self, files: ScanFolder, listed: list[domain_scan.Scan], project: Path | None) -> None:
        self.path = files.path
        self.project = project
        self.files = files
        self.listed = listed

    def __repr__(self) -> str:
        return f"Folder({str(self.path)!r}, scans={len(self.listed)})"

    @cached_property
    def scans(self) -> Results[Scan]:
        """These come in the order of `octreview scan`."""
        return Results(map(self._scan, self.listed))

    @cached_property
    def series(self) -> Results[Series]:
        from octreview.review.measuring.folder_measurement import series_of

        by_listing = dict(zip(self.listed, self.scans, strict=True))
        return Results(_series(series, by_listing) for series in series_of(self.listed))

    @cached_property
    def patients(self) -> Results[Patient]:
        """A scan that names no patient is in `series` and `scans` only."""
        by_person = defaultdict(list)
        for series in self.series:
            if series.patient:
                by_person[canonical_id(series.patient)].append(series)
        return Results(
            Patient(series[0].patient, Results(sorted(series, key=_by_eye_and_date))) for series in by_person.values()
        )

    def _scan(self, listed: domain_scan.Scan) -> Scan:
        return Scan(
            path=listed.path,
            frame=listed.frame,
            patient=listed.patient,
            label=listed.label,
            eye=listed.eye.value,
            date=listed.date,
            volume=listed.volume,
            spacing=listed.spacing,
            folder=self,
            listed=listed,
        )


def open(path: PathName, *, labels: PathName = "", project: PathName | None = None) -> Folder:
    """List the scans of a folder or of one file, as the window and the commands do.

    `labels` is a table of files, labels and patients if not one in the folder, or "none" to do without.
    `project` is the project file whose corrections apply, if not the one in your data folder.
    """
    project_path = None if project is None else Path(project).expanduser()
    files = open_folder(Path(path).expanduser(), Project(project_path), os.fspath(labels))
    notes = ListingNotes()
    listed = files.scans(notes)
    for warning in notes.warnings:
        announce(warning)
    return Folder(files, listed, project_path)


def pixels_of(files: ScanFolder, scan: domain_scan.Scan, native: bool) -> NDArray:
    reading = files.read(scan)
    values = reading.native if native else reading.pixels
    if values is None:
        raise UserError(f"{scan.path} cannot be read: {reading.problem}.")
    return np.array(values[reading.part.slices] if reading.part else values)


def _series(series: domain_patient.Series, by_listing: dict[domain_scan.Scan, Scan]) -> Series:
    from octreview.reports.eye.measurements import series_cells

    name, *_ = series_cells(series)
    scans = Results(by_listing[listed] for listed in series.scans)
    return Series(str(name), scans[0].patient, scans[0].eye, scans[0].date, series.geometry, scans)


def _by_eye_and_date(series: Series) -> tuple[int, datetime.date]:
    return list(domain_scan.Laterality).index(domain_scan.Laterality(series.eye)), series.date or datetime.date.min
