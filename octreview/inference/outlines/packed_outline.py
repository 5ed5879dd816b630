"""The cache holds an outline in about two kilobytes: a line of JSON, then its lines and mask compressed."""

import json
import zlib

import numpy as np

from octreview.domain.outline import LINES, Outline

STEPS_A_PIXEL = 16
NO_LINE = -1


def pack(result: Outline | str) -> bytes:
    """Take an outline, or the reason why there is none."""
    if isinstance(result, str):
        return json.dumps({"declined": result}).encode() + b"\n"
    rows = np.flatnonzero(result.mask.any(axis=1))
    top, bottom = (int(rows[0]), int(rows[-1]) + 1) if len(rows) else (0, 0)
    header = {
        "size": result.mask.shape,
        "top": top,
        "columns": result.columns,
        "rows": result.rows or (0, len(result.mask)),
        "in_doubt": result.in_doubt,
    }
    steps = np.nan_to_num(result.lines * STEPS_A_PIXEL, nan=NO_LINE).round().astype("<i4")
    differences = np.diff(steps, axis=1, prepend=np.int32(0)).astype("<i4")
    content = differences.tobytes() + result.mask[top:bottom].tobytes()
    return json.dumps(header).encode() + b"\n" + zlib.compress(content, level=3)


def unpack(stored: bytes) -> Outline | str:
    line, _, compressed = stored.partition(b"\n")
    header = json.loads(line)
    if "declined" in header:
        return header["declined"]
    height, width = header["size"]
    content = zlib.decompress(compressed)
    differences = np.frombuffer(content, "<i4", len(LINES) * width)
    steps = differences.reshape(-1, width).cumsum(axis=1)
    lines = np.where(steps == NO_LINE, np.nan, steps / STEPS_A_PIXEL).astype(np.float32)
    rows = np.frombuffer(content, np.uint8, offset=differences.nbytes).reshape(-1, width)
    mask = np.zeros((height, width), np.uint8)
    mask[header["top"] : header["top"] + len(rows)] = rows
    return Outline(lines, mask, tuple(header["columns"]), header["in_doubt"], tuple(header["rows"]))
