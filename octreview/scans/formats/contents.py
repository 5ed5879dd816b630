"""`Contents` is what a format's reader learns from a file's header."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import BinaryIO

from numpy.typing import NDArray

from octreview.domain.scan import Scan


@dataclass(frozen=True)
class Contents:
    """It keeps no open file, so any thread may read a frame through a handle of its own."""

    scans: Sequence[Scan]  # with no path yet, and a `volume` that only tells this file's volumes apart
    read: Callable[[BinaryIO, int], NDArray]  # gives a frame, grey and upright, at its own depth
    bits: int = 0  # where the file says how many it uses
    series: str = ""  # joins files of one slice each
    place: int = 0  # in that series
    skipped: Sequence[tuple[str, str]] = ()  # parts of the file, each with the reason
    date_problems: Sequence[str] = ()  # one for each date that is not understood
