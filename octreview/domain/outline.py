"""An outline is what a segmenter, a scanner or a reader has drawn on one B-scan: layer lines and lesions."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from octreview.domain.scan import Scan

LINES = ("ilm", "rpe", "bm")  # the inner limiting membrane, the pigment epithelium and Bruch's membrane
ILM, RPE, BM = range(len(LINES))

# One row for each of `LINES`, and one column for each of the picture's. A value is a height in the picture, where the
# middle of the first row of pixels is 0.5. It is NaN where the line is unknown.
Lines = NDArray[np.float32]


class Lesion(IntEnum):
    """These are the values of a mask, in which 0 is no lesion."""

    IRF = 1  # intraretinal fluid
    SRF = 2  # subretinal fluid
    PED = 3  # drusen, or a detachment of the pigment epithelium


LESION_NAMES = {Lesion.IRF: "intraretinal fluid", Lesion.SRF: "subretinal fluid", Lesion.PED: "drusen or PED"}


@dataclass(frozen=True, slots=True, eq=False)
class Outline:
    """It has the size of the whole picture, which may hold more than the B-scan."""

    lines: Lines
    mask: NDArray[np.uint8]
    columns: tuple[int, int]  # the B-scan's first column in the picture, and the one past its last
    in_doubt: bool = False  # whether the lines may be wrong
    rows: tuple[int, int] | None = None  # as `columns`; None is all of them


@dataclass(frozen=True, slots=True)
class OutlineOutcome:
    """It holds a segmenter's outline of a scan, or says why there is none. With neither, it is not yet outlined."""

    scan: Scan
    digest: str = ""
    outline: Outline | None = None
    declined: str = ""  # why a readable picture gets no outline, such as "unfamiliar"
    problem: str = ""  # why the scan cannot be read
