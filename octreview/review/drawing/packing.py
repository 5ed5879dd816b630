"""A mask or a set of lines is stored as a line of JSON, and then its arrays compressed."""

import json
import zlib

import numpy as np

from octreview.domain.outline import LINES, FindingMask, LayerLines, Lesion, MaskClass, Part
from octreview.errors import UserError

STEPS_A_PIXEL = 100  # as in a table of lines, which so reads back unchanged
NOT_DRAWN, NO_RETINA = -1, -2
MOST_PIXELS = 2**26


def pack(part: Part) -> bytes:
    """Leave out whose it is, so that the same mask is stored once."""
    header: dict[str, object] = {"size": part.shape}
    if isinstance(part, FindingMask):
        header["legend"] = part.legend
        content = part.labels.tobytes()
    else:
        steps = np.nan_to_num((part.heights.astype(float).clip(0, part.rows) * STEPS_A_PIXEL).round(), nan=NOT_DRAWN)
        steps[:, part.without_retina] = NO_RETINA
        content = np.diff(steps, axis=1, prepend=0).astype("<i4").tobytes()
    return json.dumps(header).encode() + b"\n" + zlib.compress(content, level=4)


def unpack(stored: bytes) -> Part:
    """What is stored may have come in another reader's file, so none of it is taken on trust."""
    try:
        line, _, compressed = stored.partition(b"\n")
        header = json.loads(line)
        height, width = map(int, header["size"])
        if min(height, width) < 1 or height * width > MOST_PIXELS:
            raise ValueError("its size is impossible")
        stream = zlib.decompressobj()
        content = stream.decompress(compressed, max(height, 4 * len(LINES)) * width + 1)
        if not stream.eof:
            raise ValueError("it is cut short, or larger than it says")
        if "legend" in header:
            return _mask(content, header["legend"], height, width)
        steps = np.frombuffer(content, "<i4").reshape(len(LINES), width).cumsum(axis=1)
        heights = np.where(steps < 0, np.nan, steps / STEPS_A_PIXEL).astype(np.float32)
        return LayerLines(heights, (steps == NO_RETINA).all(axis=0), height)
    except (ValueError, KeyError, TypeError, OverflowError, zlib.error) as error:
        raise UserError("A mask or a line in the project is damaged.") from error


def _mask(content: bytes, legend: list, height: int, width: int) -> FindingMask:
    labels = np.frombuffer(content, np.uint8).reshape(height, width)
    if labels.max() > len(legend):
        raise ValueError("a label has no finding")
    return FindingMask(labels, tuple(MaskClass(str(name), Lesion(code) if code else None) for name, code in legend))
