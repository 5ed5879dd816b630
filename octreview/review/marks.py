"""Marks are boxes, polygons, points and calipers, in pixels right of and below a scan's top left corner."""

import math
import uuid
from dataclasses import field
from functools import lru_cache
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator
from pydantic.dataclasses import dataclass

from octreview.domain.geometry import Point, Spacing
from octreview.models.card import Strict
from octreview.review.project.record import Kind, Topic, Work
from octreview.support.text import joined

Shape = Literal["box", "polygon", "point", "caliper"]
FINDINGS = ("drusen", "intraretinal fluid", "subretinal fluid", "PED")
POINTS = {"box": range(2, 3), "polygon": range(3, 2001), "point": range(1, 2), "caliper": range(2, 3)}


class Mark(Strict):
    shape: Shape
    finding: str = Field(max_length=80)  # a caliper may have none
    points: tuple[Point, ...]
    size: tuple[int, int]  # the scan's width and height

    @model_validator(mode="after")
    def _has_its_points(self) -> Self:
        if len(self.points) not in POINTS[self.shape]:
            raise ValueError(f"a {self.shape} cannot have {len(self.points)} points")
        return self

    @property
    def outline(self) -> tuple[Point, ...]:
        if self.shape != "box":
            return self.points
        (left, top), (right, bottom) = self.points
        return (left, top), (right, top), (right, bottom), (left, bottom)

    def length(self, spacing: Spacing | None) -> tuple[float, str]:
        """Return a caliper's length and its unit. Pixels are not square, so each axis has its own scale."""
        (x0, y0), (x1, y1) = self.points
        if spacing is None:
            return math.hypot(x1 - x0, y1 - y0), "pixels"
        across, down = spacing
        return math.hypot((x1 - x0) * 1000 * across, (y1 - y0) * 1000 * down), "µm"

    def caption(self, spacing: Spacing | None) -> str:
        if self.shape == "caliper":
            length, unit = self.length(spacing)
            return joined(self.finding, f"{length:.0f} {unit}", by=", ")
        if spacing is None or self.shape == "point":
            return self.finding
        if self.shape == "polygon":
            return f"{self.finding}, {self.area * spacing.across * spacing.down:.3f} mm²"
        width, height = 1000 * np.ptp(self.points, 0) * spacing
        return f"{self.finding}, {width:.0f} × {height:.0f} µm"

    @property
    def area(self) -> float:
        """This is in pixels, by the shoelace formula."""
        x, y = np.array(self.outline).T
        return abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2


@dataclass
class MarkedImage:
    """It is what another tool's file says of one picture. Some tools write its numbers as text."""

    file: str
    frame: int | None  # None where the file does not say
    size: tuple[int, int]
    marks: list[tuple[str, Mark]] = field(default_factory=list)  # each with its reader, if the file names one
    left_out: list[str] = field(default_factory=list)  # the kind of each shape that cannot be a mark

    def add(self, shape: str, finding: str, points: object, reader: str) -> None:
        mark = Mark.model_validate({"shape": shape, "finding": finding, "points": points, "size": self.size})
        self.marks.append((str(reader), mark))


def new_mark_id() -> str:
    return uuid.uuid4().hex[:12]


def mark_topic(mark_id: str) -> Topic:
    return Topic(Kind.MARK, mark_id)


@lru_cache(4096)
def read_mark(value: str) -> Mark:
    return Mark.model_validate_json(value)


def marks_of(work: Work, reader: str) -> tuple[dict[str, Mark], list[tuple[str, Mark]]]:
    """Return the reader's own marks by id, and the others' marks with their readers."""
    own = {record.topic.item: read_mark(record.value) for record in work.marks if record.reader == reader}
    others = [(record.reader, read_mark(record.value)) for record in work.marks if record.reader != reader]
    return own, others
