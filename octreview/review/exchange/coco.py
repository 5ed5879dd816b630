"""Marks are exported as COCO JSON, and imported from it."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from octreview.domain.scan import Scan
from octreview.review.marks import FINDINGS, Mark, MarkedImage, read_mark
from octreview.review.project.record import Work
from octreview.support.storage import check_destination, write_text

LABELLED_AND_VISIBLE = 2  # COCO's flag on a keypoint
KEYPOINTS = ("start", "end")  # a point has only the first
HALF_WIDTH = 1  # pixels


def write_coco(path: Path, scans: Iterable[tuple[Scan, Work]], reader: str = "") -> int:
    """Write one reader's marks, or without a name every reader's. Return their number."""
    check_destination(path, [".json"])
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    categories = {name: number for number, name in enumerate(FINDINGS, 1)}
    for scan, work in scans:
        records = [record for record in work.marks if reader in ("", record.reader)]
        if not records:
            continue
        image_id = len(images) + 1
        width, height = read_mark(records[0].value).size
        images.append({"id": image_id, "file_name": scan.path, "frame": scan.frame, "width": width, "height": height})
        for record in records:
            mark = read_mark(record.value)
            category_id = categories.setdefault(mark.finding or mark.shape, len(categories) + 1)
            annotation = {"id": len(annotations) + 1, "image_id": image_id, "category_id": category_id}
            extras = {"iscrowd": 0, "shape": mark.shape, "reader": record.reader}
            annotations.append(annotation | _geometry(mark, scan) | extras)
    skeleton = {"supercategory": "finding", "keypoints": KEYPOINTS, "skeleton": [[1, 2]]}
    document = {
        "info": {"description": "Marks from octreview"},
        "licenses": [],
        "images": images,
        "annotations": annotations,
        "categories": [{"id": number, "name": name} | skeleton for name, number in categories.items()],
    }
    write_text(path, json.dumps(document))
    return len(annotations)


def _geometry(mark: Mark, scan: Scan) -> dict[str, Any]:
    """COCO's tools need every annotation to have a region, so a point and a caliper get a thin one."""
    has_region = mark.shape in ("box", "polygon")
    corners = np.array(mark.outline) if has_region else _around(mark)
    x, y = corners.T
    area = Mark.model_construct(shape="polygon", points=corners).area
    fields = {
        "bbox": [x.min(), y.min(), np.ptp(x), np.ptp(y)],
        "segmentation": [corners.ravel().tolist()],
        "area": area,
    }
    points = () if has_region else mark.points
    keypoints = [value for point in points for value in (*point, LABELLED_AND_VISIBLE)]
    fields |= {"keypoints": keypoints + [0, 0, 0] * (len(KEYPOINTS) - len(points)), "num_keypoints": len(points)}
    if mark.shape == "caliper":
        fields["length"], fields["unit"] = mark.length(scan.spacing)
    return fields


def _around(mark: Mark) -> NDArray:
    start, end = np.array(mark.points[0]), np.array(mark.points[-1])
    length = np.linalg.norm(end - start)
    along = HALF_WIDTH * ((end - start) / length if length else np.array([1, 0]))
    across = np.array([-along[1], along[0]])
    corners = [start - along - across, end + along - across, end + along + across, start - along + across]
    return np.clip(corners, 0, mark.size).round(2)


def marks_in_coco(document: dict[str, Any]) -> list[MarkedImage]:
    """A document that is no COCO raises KeyError, TypeError or ValueError."""
    names = {category["id"]: category["name"] for category in document["categories"]}
    images = {
        image["id"]: MarkedImage(image["file_name"], image.get("frame"), (image["width"], image["height"]))
        for image in document["images"]
    }
    for annotation in document["annotations"]:
        image = images[annotation["image_id"]]
        if isinstance(annotation.get("segmentation"), dict):
            image.left_out.append("run-length mask")
            continue
        for shape, points in _shapes(annotation):
            name = names[annotation["category_id"]]
            image.add(shape, "" if name == shape == "caliper" else name, points, annotation.get("reader", ""))
    return list(images.values())


def _shapes(annotation: dict[str, Any]) -> Iterator[tuple[str, list]]:
    shape = annotation.get("shape")
    polygons = [np.reshape(polygon, (-1, 2)).tolist() for polygon in annotation.get("segmentation") or []]
    keypoints = [[x, y] for x, y, flag in np.reshape(annotation.get("keypoints") or [], (-1, 3)).tolist() if flag]
    if shape in ("point", "caliper"):
        yield shape, keypoints
    elif shape == "box" and polygons:
        yield shape, polygons[0][::2]
    elif polygons:
        yield from (("polygon", polygon) for polygon in polygons)
    elif keypoints:
        yield from (("point", [point]) for point in keypoints)
    else:
        left, top, width, height = annotation["bbox"]
        yield "box", [[left, top], [left + width, top + height]]
