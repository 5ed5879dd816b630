"""A segmenter sees the retina flattened. This carries lines and masks between that frame and the picture."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from octreview.domain.outline import Lines
from octreview.imaging.crop import Box
from octreview.imaging.depth import Pixels
from octreview.imaging.frames.retina import Retina, find_retina

# A classifier's frame may cut off the top of a swelling, but a line must lie inside this one.
WIDER_ABOVE, WIDER_BELOW = 1.12, 1.1
TALLER_MARGIN = 0.3  # above and below, as a share of the height


@dataclass(frozen=True)
class FlatRetina:
    """Heights in the frame and in the picture are both counted from the top edge of the first row."""

    retina: Retina
    box: Box  # the B-scan within the picture
    picture_size: tuple[int, int]
    height: int
    width: int

    @classmethod
    def find(cls, pixels: Pixels, box: Box, height: int, width: int) -> Self:
        retina = find_retina(pixels[box.slices])
        wider = replace(
            retina,
            above=WIDER_ABOVE * retina.above,
            below=WIDER_BELOW * retina.below,
            padding=_at_top_or_bottom(retina.padding),
        )
        return cls(wider, box, (pixels.shape[0], pixels.shape[1]), height, width)

    def with_margin(self, rows: int) -> Self:
        """Return a frame of the same scale that has so many more rows above and below."""
        reach = rows / self.height * (self.retina.above + self.retina.below)
        retina = replace(self.retina, above=self.retina.above + reach, below=self.retina.below + reach)
        return replace(self, retina=retina, height=self.height + 2 * rows)

    def taller(self) -> Self:
        """Return a frame of the same size that reaches further, for a retina that a large lesion has pushed out."""
        margin = round(TALLER_MARGIN * self.height)
        return replace(self.with_margin(margin), height=self.height)

    def framed(self, pixels: Pixels) -> Pixels:
        return self.retina.framed(pixels[self.box.slices], self.height, self.width)

    def lines_in_picture(self, lines: NDArray, present: NDArray[np.bool_]) -> Lines:
        """Take lines in the frame, with any number of columns, and which of those columns hold retina."""
        across = self._across(self._box_width)
        heights = np.array([np.interp(across, self._across(len(line)), line) for line in lines])
        heights = (heights + self._tops(across)) / self._scale
        is_present = present[(across * len(present)).astype(int)]
        # A line that has left the B-scan is a guess.
        heights[~is_present | (heights < 0) | (heights > self._box_height)] = np.nan
        whole = np.full((len(lines), self.picture_size[1]), np.nan, np.float32)
        whole[:, self.box.left : self.box.right] = heights + self.box.top
        return whole

    def lines_in_frame(self, lines: Lines) -> NDArray[np.float32]:
        """A column stays NaN where the line is unknown beside it."""
        across = self._across(self.width)
        in_box = lines[:, self.box.left : self.box.right]
        heights = np.array([np.interp(across, self._across(self._box_width), line) for line in in_box])
        return ((heights - self.box.top) * self._scale - self._tops(across)).astype(np.float32)

    def columns_in_frame(self, values: NDArray) -> NDArray:
        """Take one value for each of the picture's columns."""
        return values[self.box.left + (self._across(self.width) * self._box_width).astype(int)]

    def mask_in_picture(self, mask: NDArray[np.uint8]) -> NDArray[np.uint8]:
        whole = np.zeros(self.picture_size, np.uint8)
        across = self._across(self._box_width)
        frame_columns = (across * self.width).astype(int)
        # Most columns of most scans have no lesion.
        columns = np.flatnonzero(mask.max(axis=0)[frame_columns])
        heights = (np.arange(self._box_height)[:, None] + 0.5) * self._scale - self._tops(across[columns])
        whole[self.box.slices][:, columns] = _values_at(mask, heights, frame_columns[columns])
        return whole

    def mask_in_frame(self, mask: NDArray[np.uint8]) -> NDArray[np.uint8]:
        across = self._across(self.width)
        heights = (np.arange(self.height)[:, None] + 0.5 + self._tops(across)) / self._scale
        return _values_at(mask[self.box.slices], heights, (across * self._box_width).astype(int))

    @property
    def _box_width(self) -> int:
        return self.box.right - self.box.left

    @property
    def _box_height(self) -> int:
        return self.box.bottom - self.box.top

    @property
    def _scale(self) -> float:
        """This is how many of the frame's rows one of the picture's takes."""
        return self.retina.scaled_height(self.height) / self._box_height

    def _tops(self, across: NDArray) -> NDArray:
        edges, tops = self.retina.frame_tops(self.height, self.width)
        return np.interp(across, edges / self.width, tops)

    @staticmethod
    def _across(columns: int) -> NDArray:
        """Return the middle of each column, as a share of the width."""
        return (np.arange(columns) + 0.5) / columns


def _at_top_or_bottom(padding: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Padding is blackened. Any that lies within the scan is an overexposed outer retina, and would pass for fluid."""
    return np.logical_and.accumulate(padding) | np.logical_and.accumulate(padding[::-1])[::-1]


def _values_at(mask: NDArray[np.uint8], heights: NDArray, columns: NDArray) -> NDArray[np.uint8]:
    """What lies above or below the mask is 0."""
    inside = (heights >= 0) & (heights < len(mask))
    rows = heights.astype(int).clip(0, len(mask) - 1)
    return np.where(inside, mask[rows, columns], 0).astype(np.uint8)
