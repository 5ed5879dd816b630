"""Converts pixels of any bit depth and colour to the 8-bit grey that models see."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
# Odd depths are left out, or a dim 16-bit scan would pass for a bright 15-bit one.
DEPTHS = (8, 10, 12, 14, 16, 20, 24, 32, 66)
OUTLIER_SHARE = 2e-4  # of the values at either end are ignored, or one hot pixel would darken a whole scan
FILL = 1e30  # scanners mark what lies outside the scanned field with the largest float
# As shares of the brightest value. Displayed scans lie well above both, and linear ones well below the first.
LINEAR_85TH_PERCENTILE = 0.08
LINEAR_TISSUE = 0.15
LINEAR_BRIGHTEST = (0.02, 2)  # as shares of full scale; outside these, the file has a scale of its own
LUMA = np.array([19595, 38470, 7471]) / 2**16  # Pillow's, so that every format gives the same grey


class Extent(NamedTuple):
    """The range of a picture's values."""

    low: float
    high: float
    integral: bool  # no value has a fraction
    linear_votes: int = 0  # how many more of its pictures look linear than do not

    @classmethod
    def of(cls, values: NDArray, outlier_share: float = OUTLIER_SHARE) -> "Extent":
        integral = values.dtype.kind != "f" or bool((values == np.rint(values)).all())
        outliers = int(outlier_share * values.size)
        ends = [outliers, -1 - outliers]
        low, high = np.partition(values, ends, axis=None)[ends]
        return cls(float(low), float(high), integral, _linear_vote(values, float(low), float(high)))

    @property
    def is_linear(self) -> bool:
        """Tell whether the values are raw intensities, of which a scanner displays the logarithm."""
        return self.linear_votes > 0

    def including(self, other: "Extent") -> "Extent":
        return Extent(
            min(self.low, other.low),
            max(self.high, other.high),
            self.integral and other.integral,
            self.linear_votes + other.linear_votes,
        )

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


def _linear_vote(values: NDArray, low: float, high: float) -> int:
    """Return 1 if all but a few glints are nearly black, even within the tissue, -1 if not, and 0 for a blank."""
    sample = values.ravel()[::7]
    lit = sample[sample > low]  # black padding says nothing about the tissue
    if high <= low or not lit.size:
        return 0
    if low < -high / 1000:  # no intensity is negative, but for rounding
        return -1
    if np.percentile(sample, 85) >= LINEAR_85TH_PERCENTILE * high:
        return -1
    tissue = lit[lit > lit.mean(dtype=np.float64)]
    return 1 if tissue.size and np.median(tissue) < LINEAR_TISSUE * high else -1


def without_fill(values: NDArray) -> NDArray:
    if values.dtype.kind == "f" and float(values.max()) >= FILL:
        return np.where(values < FILL, values, 0)
    return values


def as_displayed(values: NDArray, extent: Extent, bits: int = 0) -> Pixels:
    """Turns linear intensities into the grey levels of the curve with which a `.vol` file is shown."""
    from eyepy.core.utils import from_vol_intensity

    full_scale = 1.0
    if extent.integral:
        full_scale = 2 ** (bits or 16) - 1
    least, most = LINEAR_BRIGHTEST
    if not least <= extent.high / full_scale <= most:
        full_scale = extent.high
    return from_vol_intensity((values / full_scale).clip(0, 1).astype(np.float32))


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
