"""Marks are exported as COCO JSON."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from octreview.domain.scan import Scan
from octreview.review.marks import FINDINGS, Mark, read_mark
from octreview.review.project.record import Work
from octreview.support.storage import check_destination, write_text

LABELLED_AND_VISIBLE = 2  # COCO's flag on a keypoint


def write_coco(path: Path, scans: Iterable[tuple[Scan, Work]]) -> int:
    """Write every reader's marks, and return their number."""
    check_destination(path, [".json"])
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    categories = {name: number for number, name in enumerate(FINDINGS, 1)}
    for scan, work in scans:
        if not work.marks:
            continue
        image_id = len(images) + 1
        width, height = read_mark(work.marks[0].value).size
        images.append({"id": image_id, "file_name": scan.path, "frame": scan.frame, "width": width, "height": height})
        for record in work.marks:
            mark = read_mark(record.value)
            category_id = categories.setdefault(mark.finding or mark.shape, len(categories) + 1)
            annotation = {"id": len(annotations) + 1, "image_id": image_id, "category_id": category_id}
            extras = {"iscrowd": 0, "shape": mark.shape, "reader": record.reader}
            annotations.append(annotation | _geometry(mark, scan) | extras)
    document = {
        "info": {"description": "Marks from octreview"},
        "images": images,
        "annotations": annotations,
        "categories": [{"id": number, "name": name} for name, number in categories.items()],
    }
    write_text(path, json.dumps(document))
    return len(annotations)


def _geometry(mark: Mark, scan: Scan) -> dict[str, Any]:
    x, y = np.array(mark.outline).T
    fields: dict[str, Any] = {"bbox": [x.min(), y.min(), np.ptp(x), np.ptp(y)]}
    if mark.shape in ("box", "polygon"):
        return fields | {"segmentation": [np.ravel(mark.outline).tolist()], "area": mark.area}
    keypoints = [value for point in mark.points for value in (*point, LABELLED_AND_VISIBLE)]
    fields |= {"segmentation": [], "area": 0, "keypoints": keypoints, "num_keypoints": len(x)}
    if mark.shape == "caliper":
        fields["length"], fields["unit"] = mark.length(scan.spacing)
    return fields
