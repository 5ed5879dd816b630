"""An acquisition is what a scanner recorded beside the B-scans of one series."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from octreview.domain.geometry import Point, Spacing
from octreview.domain.outline import Lines

# The ETDRS zones: the central subfield, then nasal, superior, temporal and inferior in the inner and the outer ring.
ZONES = ("cst", "n1", "s1", "t1", "i1", "n2", "s2", "t2", "i2")


@dataclass(frozen=True, eq=False)
class Localizer:
    """It is the fundus image on which a series' slices lie."""

    pixels: NDArray[np.uint8]  # grey
    spacing: Spacing | None = None  # without it, the slices cannot be placed on the image


@dataclass(frozen=True)
class ScannerGrid:
    """It is the scanner's own ETDRS grid of 1, 3 and 6 mm."""

    centre: Point  # in millimetres on the localizer, as a slice's position is
    thickness_um: Mapping[str, float] = field(default_factory=dict)  # for those of `ZONES` that the file gives
    volume_mm3: float | None = None


@dataclass(frozen=True, eq=False)
class Acquisition:
    """What the file does not state is None or empty."""

    localizer: Localizer | None = None
    grid: ScannerGrid | None = None
    lines: tuple[Lines | None, ...] = ()  # the scanner's own: one for each slice of the series, or none
    quality_db: tuple[float | None, ...] = ()  # likewise
    scanner: str = ""  # its maker and model
