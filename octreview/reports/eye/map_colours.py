"""Every map has the same colours for the same microns, in the window and on paper, so that any two can be compared."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import ImageColor

from octreview.anatomy.thickness_map import ThicknessMap


@dataclass(frozen=True)
class ColourScale:
    lowest_um: int
    highest_um: int
    stops: str  # evenly spaced colours, with spaces between them

    @property
    def is_signed(self) -> bool:
        return self.lowest_um < 0

    def bar(self, width: int) -> NDArray[np.uint8]:
        """Return one row of pixels that runs through the whole scale."""
        return self.colours(np.linspace(self.lowest_um, self.highest_um, width)[None])

    def labels(self) -> tuple[str, str, str]:
        """Return the numbers that stand at the bar's left end, middle and right end."""
        sign = "+" if self.is_signed else ""
        return f"{self.lowest_um}", f"{(self.lowest_um + self.highest_um) // 2}", f"{sign}{self.highest_um}"

    def colours(self, microns: NDArray) -> NDArray[np.uint8]:
        """Return red, green and blue along a further axis. What lies beyond the scale takes the colour of its end."""
        stops = np.array([ImageColor.getrgb(f"#{stop}") for stop in self.stops.split()])
        places = np.linspace(self.lowest_um, self.highest_um, len(stops))
        channels = [np.interp(np.nan_to_num(microns), places, channel) for channel in stops.T]
        return np.stack(channels, axis=-1).round().astype(np.uint8)


def opacities(thickness: ThicknessMap, sure: float, in_doubt: float) -> NDArray:
    """A map is clear where the scan does not reach, and faint where the lines are in doubt."""
    return np.where(thickness.in_doubt, in_doubt, sure) * np.isfinite(thickness.microns)


# Turbo runs from blue through green to red, as scanners' own maps do.
THICKNESS = ColourScale(
    100,
    600,
    "30123b 3f3fa1 466ae2 4293fe 28bbeb 18dcc2 30f199 6bfd63 a2fc3c cbec34 ecd03a fdad34 fb8021 eb520e d13005 ab1601 "
    "7a0403",
)
# ColorBrewer's blue to red is safe for colour-blind readers. Red is thicker.
CHANGE = ColourScale(-150, 150, "2166ac 4393c3 92c5de d1e5f0 f7f7f7 fddbc7 f4a582 d6604d b2182b")
