"""Pixels of any depth and colour to the 8-bit grey that models see."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
# Odd depths are left out, or a dim 16-bit scan would pass for a bright 15-bit one.
DEPTHS = (8, 10, 12, 14, 16, 20, 24, 32, 66)
STRAYS = 2e-4  # this share at either end is not believed, or one hot pixel would darken a whole scan
LUMA = np.array([19595, 38470, 7471]) / 2**16  # Pillow's, so that every format gives the same grey


class Extent(NamedTuple):
    low: float
    high: float
    whole: bool  # no value has a fraction

    @classmethod
    def of(cls, values: NDArray, strays: float = STRAYS) -> "Extent":
        whole = values.dtype.kind != "f" or bool((values == np.rint(values)).all())
        ends = [int(strays * values.size), -1 - int(strays * values.size)]
        low, high = np.partition(values, ends, axis=None)[ends]
        return cls(float(low), float(high), whole)

    def including(self, other: "Extent") -> "Extent":
        return Extent(min(self.low, other.low), max(self.high, other.high), self.whole and other.whole)

    def levels(self, bits: int = 0) -> tuple[float, float]:
        """Black and white. Most files do not say how many of their bits they use, so the values must."""
        if not self.whole:
            least_white = self.low + max(1e-30, 1e-12 * abs(self.low))  # a blank picture has no range of its own
            return (0, 1) if self.low >= 0 and self.high <= 1 else (self.low, max(self.high, least_white))
        black = -(2 ** (-int(self.low) - 1).bit_length()) if self.low < 0 else 0
        needed = (int(self.high) - black).bit_length()
        depth = bits if bits >= max(needed, 8) else next((each for each in DEPTHS if each >= needed), needed)
        return black, black + 2**depth - 1


def grey(values: NDArray) -> NDArray:
    """From (height, width) or (height, width, channels). Alpha is dropped, and a missing value is as dark as any."""
    if values.ndim == 3:
        colour = values[..., :3]
        if colour.shape[2] < 3 or (colour == colour[..., :1]).all():
            values = values[..., 0]
        else:
            values = colour @ LUMA if values.dtype.kind == "f" else (colour @ LUMA + 0.5).astype(values.dtype)
    if values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
        values = np.where(finite, values, values.min(where=finite, initial=0))
    return np.ascontiguousarray(values, values.dtype.newbyteorder("="))


def inverted(values: NDArray, bits: int = 0) -> NDArray:
    """For files in which 0 is white."""
    black, white = Extent.of(values, strays=0).levels(bits)
    return (black + white - values.astype(np.float64)).astype(values.dtype)


def to_bytes(values: NDArray, extent: Extent, bits: int = 0) -> Pixels:
    black, white = extent.levels(bits)
    shifted = values.astype(np.float64) - black
    # Keeping the top 8 bits undoes both ways of widening a byte: a shift, and scaling to the full range.
    scaled = shifted * (256 / (white - black + 1)) if extent.whole else np.rint(shifted * (255 / (white - black)))
    return scaled.clip(0, 255).astype(np.uint8)
