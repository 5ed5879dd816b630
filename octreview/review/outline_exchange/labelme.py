"""A scan's marks are exported as a labelme file, and imported from one."""

import base64
import io
import json
import os
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

from PIL import Image

from octreview.review.marks import Mark, MarkedImage
from octreview.scans.folder import Reading
from octreview.support.storage import write_text

VERSION = "5.0.0"  # of labelme, whose format this is
SHAPE_TYPES = {"box": "rectangle", "polygon": "polygon", "point": "point", "caliper": "line"}
SHAPES = {shape_type: shape for shape, shape_type in SHAPE_TYPES.items()}


def write_labelme(path: Path, reading: Reading, marks: Sequence[Mark], reader: str) -> None:
    """The file holds the B-scan too, since labelme cannot open a slice of a volume, and the scans may be moved."""
    assert reading.pixels is not None
    picture = io.BytesIO()
    Image.fromarray(reading.pixels).save(picture, "PNG", compress_level=1)
    height, width = reading.pixels.shape
    document = {
        "version": VERSION,
        "flags": {},
        "shapes": [_shape(mark) for mark in marks],
        "imagePath": Path(reading.scan.path).name,
        "imageData": base64.b64encode(picture.getvalue()).decode(),
        "imageHeight": height,
        "imageWidth": width,
        "scan": {"path": reading.scan.path, "frame": reading.scan.frame, "reader": reader},  # labelme keeps this
    }
    write_text(path, json.dumps(document, indent=1))


def _shape(mark: Mark) -> dict[str, Any]:
    return {
        "label": mark.finding or mark.shape,
        "points": mark.points,
        "group_id": None,
        "description": "",
        "shape_type": SHAPE_TYPES[mark.shape],
        "flags": {},
    }


def marks_in_labelme(document: dict[str, Any], folder: str) -> MarkedImage:
    """`folder` is the file's own, within what is imported. A bad document raises KeyError, TypeError or ValueError."""
    beside = os.path.normpath(Path(folder, PureWindowsPath(document["imagePath"]).as_posix()))
    scan = document.get("scan") or {"path": beside}
    image = MarkedImage(scan["path"], scan.get("frame"), (document["imageWidth"], document["imageHeight"]))
    for shape in document["shapes"]:
        shape_type = shape.get("shape_type") or "polygon"
        if shape_type in SHAPES:
            finding = "" if (shape_type, shape["label"]) == ("line", "caliper") else shape["label"]
            image.add(SHAPES[shape_type], finding, shape["points"], scan.get("reader", ""))
        else:
            image.left_out.append(str(shape_type))
    return image
