"""An outline is what a segmenter, a scanner or a reader has drawn on one B-scan: layer lines and lesions."""

from dataclasses import dataclass, replace
from enum import IntEnum, StrEnum
from functools import cached_property
from typing import NamedTuple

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
    lines_by: str = ""  # the reader who has corrected or accepted the lines
    mask_by: str = ""


class Source(StrEnum):
    """It is the kind of author that an outline has, or that a reader's outline began with."""

    NONE = ""
    MODEL = "model"
    SCANNER = "scanner"
    DATA_SET = "data set"
    READER = "reader"
    FILE = "file"


class Provenance(NamedTuple):
    reader: str = ""  # empty until a reader has accepted or edited the outline
    began_as: Source = Source.NONE
    proposed_by: str = ""  # the model whose proposal is in it, even if by way of another reader
    based_on: str = ""  # that other reader
    action: str = ""  # the reader's last


class MaskClass(NamedTuple):
    """It is a finding as a mask names it, so that a later change to the project's findings reinterprets no mask."""

    name: str
    lesion: Lesion | None = None  # what it is measured as


LESION_CLASSES = tuple(MaskClass(LESION_NAMES[lesion], lesion) for lesion in Lesion)


@dataclass(frozen=True, eq=False)
class FindingMask:
    """A pixel's label is 0, or its finding's place in the legend from 1.

    The mask speaks only for the findings in its legend: where it shows none of one, there is none.
    """

    labels: NDArray[np.uint8]
    legend: tuple[MaskClass, ...] = ()
    provenance: Provenance = Provenance()  # noqa: RUF009 (it is frozen)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.labels.shape

    @property
    def names(self) -> list[str]:
        return [mask_class.name for mask_class in self.legend]

    @property
    def lesions(self) -> set[Lesion]:
        """Return those that it speaks for."""
        return {mask_class.lesion for mask_class in self.legend if mask_class.lesion}

    @cached_property
    def lesion_mask(self) -> NDArray[np.uint8]:
        """Give it the numbers of an outline's mask."""
        numbers = [mask_class.lesion or 0 for mask_class in self.legend]
        return np.array([0, *numbers], np.uint8)[self.labels]

    def label_of(self, name: str) -> int:
        return self.names.index(name) + 1

    def region(self, name: str) -> NDArray[np.bool_]:
        if name not in self.names:
            return np.zeros(self.shape, bool)
        return self.labels == self.label_of(name)

    def covering(self, *mask_classes: MaskClass) -> "FindingMask":
        """Return the mask with these findings in its legend too. No label changes."""
        by_name = {mask_class.name: mask_class for mask_class in (*self.legend, *mask_classes)}
        return replace(self, legend=tuple(by_name.values()))


@dataclass(frozen=True, eq=False)
class LayerLines:
    """A height is NaN where the line has not been drawn, and in the columns that are said to hold no retina."""

    heights: Lines
    without_retina: NDArray[np.bool_]  # for each column
    rows: int  # of the picture
    provenance: Provenance = Provenance()  # noqa: RUF009 (it is frozen)

    @classmethod
    def blank(cls, shape: tuple[int, ...]) -> "LayerLines":
        rows, columns = shape
        return cls(np.full((len(LINES), columns), np.nan, np.float32), np.zeros(columns, bool), rows)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.rows, self.heights.shape[1]


Part = FindingMask | LayerLines


class Drawing(NamedTuple):
    """It is a mask of findings and layer lines on one B-scan, each with whose it is and what it began as."""

    mask: FindingMask | None = None
    lines: LayerLines | None = None

    @property
    def parts(self) -> list[Part]:
        return [part for part in (self.mask, self.lines) if part]

    def of_shape(self, shape: tuple[int, ...]) -> "Drawing":
        """Leave out a part of another size, which only a file that was made by hand can have brought."""
        mask = self.mask if self.mask and self.mask.shape == shape else None
        lines = self.lines if self.lines and self.lines.shape == shape else None
        return Drawing(mask, lines)

    def with_part(self, part: Part) -> "Drawing":
        if isinstance(part, FindingMask):
            return self._replace(mask=part)
        return self._replace(lines=part)


NO_DRAWING = Drawing()


@dataclass(frozen=True, slots=True)
class OutlineOutcome:
    """It holds a segmenter's outline of a scan, or says why there is none. With neither, it is not yet outlined."""

    scan: Scan
    digest: str = ""
    outline: Outline | None = None
    declined: str = ""  # why a readable picture gets no outline, such as "unfamiliar"
    problem: str = ""  # why the scan cannot be read
    drawing: Drawing = NO_DRAWING  # the readers' corrections, which stay apart from the segmenter's outline
