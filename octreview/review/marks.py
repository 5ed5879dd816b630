"""Boxes, polygons, points and calipers, in a scan's own pixels: x to the right and y down from its top left corner."""

import json
import math
import uuid
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from octreview.domain.scan import Scan
from octreview.models.card import Strict
from octreview.review.project.record import MARK, Work
from octreview.support.storage import check_destination, write_text

Point = tuple[float, float]
Shape = Literal["box", "polygon", "point", "caliper"]
FINDINGS = ("drusen", "intraretinal fluid", "subretinal fluid", "PED")
POINTS = {"box": range(2, 3), "polygon": range(3, 2001), "point": range(1, 2), "caliper": range(2, 3)}


class Mark(Strict):
    shape: Shape
    finding: str = Field(max_length=80)  # a caliper has none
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

    def length(self, spacing: tuple[float, float] | None) -> tuple[float, str]:
        """A caliper's, with its unit. Pixels are not square, so each axis has its own scale."""
        (x0, y0), (x1, y1) = self.points
        across, down = (1000 * each for each in spacing) if spacing else (1, 1)
        return math.hypot((x1 - x0) * across, (y1 - y0) * down), "µm" if spacing else "pixels"

    def caption(self, spacing: tuple[float, float] | None) -> str:
        if self.shape == "caliper":
            return "{:.0f} {}".format(*self.length(spacing))
        if not spacing or self.shape == "point":
            return self.finding
        if self.shape == "polygon":
            return f"{self.finding}, {self.area * spacing[0] * spacing[1]:.3f} mm²"
        return "{}, {:.0f} × {:.0f} µm".format(self.finding, *1000 * np.ptp(self.points, 0) * spacing)

    @property
    def area(self) -> float:
        """In pixels."""
        x, y = np.array(self.outline).T
        return abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2


def new_mark_kind() -> str:
    return MARK + uuid.uuid4().hex[:12]


@lru_cache(4096)
def read_mark(value: str) -> Mark:
    return Mark.model_validate_json(value)


def marks_of(work: Work, reader: str) -> tuple[dict[str, Mark], list[tuple[str, Mark]]]:
    """The reader's own by kind, and the others' with their readers."""
    records = work.standing(MARK)
    own = {each.kind: read_mark(each.value) for each in records if each.reader == reader}
    return own, [(each.reader, read_mark(each.value)) for each in records if each.reader != reader]


def write_coco(path: Path, scans: Iterable[tuple[Scan, Work]]) -> int:
    """Every reader's marks. Gives their number."""
    check_destination(path, [".json"])
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    categories = {name: number for number, name in enumerate(FINDINGS, 1)}
    for scan, work in scans:
        if not (records := work.standing(MARK)):
            continue
        width, height = read_mark(records[0].value).size
        images.append(
            {"id": len(images) + 1, "file_name": scan.path, "frame": scan.frame, "width": width, "height": height}
        )
        for record in records:
            mark = read_mark(record.value)
            category = categories.setdefault(mark.finding or mark.shape, len(categories) + 1)
            ids = {"id": len(annotations) + 1, "image_id": len(images), "category_id": category}
            annotations.append(
                ids | _geometry(mark, scan) | {"iscrowd": 0, "shape": mark.shape, "reader": record.reader}
            )
    names = [{"id": number, "name": name} for name, number in categories.items()]
    whole = {"info": {"description": "Marks from octreview"}, "images": images, "annotations": annotations}
    write_text(path, json.dumps(whole | {"categories": names}))
    return len(annotations)


def _geometry(mark: Mark, scan: Scan) -> dict[str, Any]:
    x, y = np.array(mark.outline).T
    box = {"bbox": [x.min(), y.min(), np.ptp(x), np.ptp(y)]}
    if mark.shape in ("box", "polygon"):
        return box | {"segmentation": [np.ravel(mark.outline).tolist()], "area": mark.area}
    keypoints = [value for point in mark.points for value in (*point, 2)]  # 2 is COCO's "labelled and visible"
    length = dict(zip(("length", "unit"), mark.length(scan.spacing), strict=True)) if mark.shape == "caliper" else {}
    return box | {"segmentation": [], "area": 0, "keypoints": keypoints, "num_keypoints": len(x)} | length
