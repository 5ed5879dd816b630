"""`Contents` is what a format's reader learns from a file's header."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple

from numpy.typing import NDArray

from octreview.domain.acquisition import Acquisition
from octreview.domain.geometry import Position
from octreview.domain.scan import Scan


class Placement(NamedTuple):
    """This is where a DICOM frame belongs among the others of its series."""

    stack: str
    order: tuple[int, ...]
    localizer: str  # its UID
    line: Position | None  # in the localizer's pixels
    columns: int
    stated_gap: float | None  # in millimetres to the next slice


@dataclass(frozen=True)
class Contents:
    """It keeps no open file, so any thread may read a frame through a handle of its own."""

    scans: Sequence[Scan]  # with no path yet, and a `volume` that only tells this file's volumes apart
    read: Callable[[BinaryIO, int], NDArray]  # gives a frame, grey and upright, at its own depth
    bits: int = 0  # where the file says how many it uses
    series: str = ""  # joins files that each hold a part of one
    uid: str = ""  # by which other files refer to this one
    placements: Sequence[Placement] = ()  # one for each scan of a DICOM file, whose frames all have one scale
    scanner: str = ""  # its maker and model, as a DICOM file names them
    skipped: Sequence[tuple[str, str]] = ()  # parts of the file, each with the reason
    date_problems: Sequence[str] = ()  # one for each date that is not understood
    acquisition: Callable[[BinaryIO, Sequence[int]], Acquisition] | None = None  # for the frames of one series
