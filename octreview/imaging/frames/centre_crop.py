"""A centre crop resizes and cuts a picture to the very pixels that timm's transform for evaluation gives."""

import math
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from octreview.imaging.depth import Pixels

# The shorter side fills the frame, both sides do, or the longer side does and the rest is padded.
CropMode = Literal["center", "squash", "border"]
Interpolation = Literal["nearest", "bilinear", "bicubic", "box", "hamming", "lanczos"]
Size = tuple[int, int]  # height and width


class CentreCrop(NamedTuple):
    """timm's own transform needs torch, which the threads and processes that decode scans do without."""

    share: float  # timm's crop_pct: the frame's side as a share of the resized picture's
    mode: CropMode
    interpolation: Interpolation
    padding: int  # the grey of a border

    def framed(self, scan: Pixels, frame: Size) -> Pixels:
        height, width = self._resized(scan.shape[:2], frame)
        resized = Image.fromarray(scan).resize((width, height), Image.Resampling[self.interpolation.upper()])
        canvas = Image.new("L", frame[::-1], self.padding)
        canvas.paste(resized, (-_offset(width, frame[1]), -_offset(height, frame[0])))
        return np.asarray(canvas)

    def unframed(self, frame_map: NDArray[np.float32], scan: Size, frame: Size) -> NDArray[np.float32]:
        """Turn a map over the frame into one over the scan, which is zero where the scan was cut off."""
        height, width = self._resized(scan, frame)
        over_frame = Image.fromarray(frame_map).resize(frame[::-1], Image.Resampling.BILINEAR)
        canvas = Image.new("F", (width, height))
        canvas.paste(over_frame, (_offset(width, frame[1]), _offset(height, frame[0])))
        return np.asarray(canvas)

    def _resized(self, scan: Size, frame: Size) -> Size:
        height, width = scan
        target_height, target_width = (math.floor(side / self.share) for side in frame)
        if self.mode == "squash":
            return target_height, target_width
        if self.mode == "center" and target_height == target_width:  # here timm rounds down
            shorter = min(scan)
            return int(target_height * height / shorter), int(target_width * width / shorter)
        ratios = (height / target_height, width / target_width)
        ratio = max(ratios) if self.mode == "border" else min(ratios)
        return max(1, round(height / ratio)), max(1, round(width / ratio))


def _offset(side: int, frame_side: int) -> int:
    """Return where the frame begins along one side of the resized picture. It is negative where that is padded."""
    if side < frame_side:
        return -((frame_side - side) // 2)
    return round((side - frame_side) / 2)
