"""A scan is one B-scan, with what its file, its path and any label table say about it."""

import datetime
from dataclasses import dataclass
from enum import StrEnum
from typing import Final

from octreview.domain.geometry import Pattern, Position, Spacing

SCAN_COLUMNS = ("path", "frame", "patient", "label", "status")
DETAIL_COLUMNS = ("eye", "date", "volume", "spacing_across_mm", "spacing_down_mm")
STACK = "Array stack"  # a source whose frames need not belong to one eye
PRINTOUT = "Printout"  # a source whose frames are the B-scans on one picture or in one PDF
GONE = "it is no longer among the folder's scans"  # the problem of one that has left an open folder


class Laterality(StrEnum):
    RIGHT = "OD"
    LEFT = "OS"
    UNKNOWN = ""


@dataclass(slots=True, unsafe_hash=True)
class Scan:
    """A field that is empty or None is unknown.

    It never changes. `Final` sees to that, because a frozen dataclass takes five times as long to make for each file.
    """

    path: Final[str]  # relative to the opened folder, with forward slashes
    frame: Final[int] = 0
    patient: Final[str] = ""
    label: Final[str] = ""  # the data set's, never a model's or a reader's
    source: Final[str] = ""  # the format or data set that it was recognised as
    volume: Final[str] = ""  # the same for all slices of one; empty for a lone scan
    eye: Final[Laterality] = Laterality.UNKNOWN
    date: Final[datetime.date | None] = None  # of the visit
    spacing: Final[Spacing | None] = None
    problem: Final[str] = ""  # known without decoding
    pattern: Final[Pattern] = Pattern.UNKNOWN
    position: Final[Position | None] = None
    slice_gap: Final[float | None] = None  # in millimetres, where a raster states it
    optic_disc: Final[bool] = False  # whether the file says that the scan is of the optic disc
    starts_below: Final[bool] = False  # whether its raster is known to run upwards, though it has no positions

    @property
    def iso_date(self) -> str:
        return self.date.isoformat() if self.date else ""

    def row(self, status: str) -> list[object]:
        """Return the cells under `SCAN_COLUMNS`."""
        return [self.path, self.frame, self.patient, self.label, status]

    def details(self) -> list[object]:
        """Return the cells under `DETAIL_COLUMNS`."""
        across, down = self.spacing or ("", "")
        return [self.eye.value, self.iso_date, self.volume, across, down]


def status_of(problem: str) -> str:
    return f"unreadable: {problem}" if problem else "ok"
