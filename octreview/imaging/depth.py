"""Converts pixels of any bit depth and colour to the 8-bit grey that models see."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
# Odd depths are left out, or a dim 16-bit scan would pass for a bright 15-bit one.
DEPTHS = (8, 10, 12, 14, 16, 20, 24, 32, 66)
OUTLIER_SHARE = 2e-4  # of the values at either end are ignored, or one hot pixel would darken a whole scan
LUMA = np.array([19595, 38470, 7471]) / 2**16  # Pillow's, so that every format gives the same grey


class Extent(NamedTuple):
    """The range of a picture's values."""

    low: float
    high: float
    integral: bool  # no value has a fraction

    @classmethod
    def of(cls, values: NDArray, outlier_share: float = OUTLIER_SHARE) -> "Extent":
        integral = values.dtype.kind != "f" or bool((values == np.rint(values)).all())
        outliers = int(outlier_share * values.size)
        ends = [outliers, -1 - outliers]
        low, high = np.partition(values, ends, axis=None)[ends]
        return cls(float(low), float(high), integral)

    def including(self, other: "Extent") -> "Extent":
        return Extent(min(self.low, other.low), max(self.high, other.high), self.integral and other.integral)

    def levels(self, bits: int = 0) -> tuple[float, float]:
        """Returns the values of black and white. `bits` is the depth that the file states, if it states one.

        Most files do not say how many of their bits they use, so the values must.
        """
        if not self.integral:
            if self.low >= 0 and self.high <= 1:
                return 0, 1
            least_white = self.low + max(1e-30, 1e-12 * abs(self.low))  # a blank picture has no range of its own
            return self.low, max(self.high, least_white)

        black = 0
        if self.low < 0:
            black = -(2 ** (-int(self.low) - 1).bit_length())
        needed_bits = (int(self.high) - black).bit_length()
        if bits < max(needed_bits, 8):
            bits = next((depth for depth in DEPTHS if depth >= needed_bits), needed_bits)
        return black, black + 2**bits - 1


def grey(values: NDArray) -> NDArray:
    """Returns one channel from (height, width) or (height, width, channels).

    Alpha is dropped, and a missing value becomes as dark as any.
    """
    if values.ndim == 3:
        values = _luma(values[..., :3])
    if values.dtype.kind == "f":
        finite = np.isfinite(values)
        if not finite.all():
            values = np.where(finite, values, values.min(where=finite, initial=0))
    return np.ascontiguousarray(values, values.dtype.newbyteorder("="))


def _luma(channels: NDArray) -> NDArray:
    if channels.shape[2] < 3 or (channels == channels[..., :1]).all():
        return channels[..., 0]
    if channels.dtype.kind == "f":
        return channels @ LUMA
    return (channels @ LUMA + 0.5).astype(channels.dtype)


def inverted(values: NDArray, bits: int = 0) -> NDArray:
    """Swaps black and white, for files in which 0 is white."""
    black, white = Extent.of(values, outlier_share=0).levels(bits)
    return (black + white - values.astype(np.float64)).astype(values.dtype)


def to_bytes(values: NDArray, extent: Extent, bits: int = 0) -> Pixels:
    """Scales values so that the extent's black is 0 and its white is 255."""
    black, white = extent.levels(bits)
    shifted = values.astype(np.float64) - black
    if not extent.integral:
        return np.rint(shifted * (255 / (white - black))).clip(0, 255).astype(np.uint8)
    # Keeping the top 8 bits undoes both ways of widening a byte: a shift, and scaling to the full range.
    return (shifted * (256 / (white - black + 1))).clip(0, 255).astype(np.uint8)
