"""From a decoded picture to what a model sees, and back."""

import math
from typing import Literal, NamedTuple

import numpy as np
from PIL import Image

from octreview.imaging.crop import Box, find_bscan
from octreview.imaging.depth import Pixels
from octreview.imaging.retina import Floats, find_retina

View = Literal["whole", "retina"]
MAP_SIDE = 256


class Framing(NamedTuple):
    """`whole` resizes the picture as it is, as the papers do. `retina` first takes the B-scan out of it."""

    view: View
    height: int
    width: int

    @property
    def size(self) -> tuple[int, int]:
        return self.height, self.width

    def region(self, pixels: Pixels, crop: Box | None) -> Box:
        """`crop` is the user's."""
        return crop or (find_bscan(pixels) if self.view == "retina" else Box.around(pixels))

    def framed(self, pixels: Pixels, crop: Box | None = None) -> Pixels:
        scan = pixels[self.region(pixels, crop).slices]
        if self.view == "retina":
            return find_retina(scan).framed(scan, self.height, self.width)
        return np.asarray(Image.fromarray(scan).resize((self.width, self.height), Image.Resampling.BILINEAR))

    def unframed(self, maps: Floats, pixels: Pixels, crop: Box | None = None) -> Floats:
        """Maps over the frame as coarse maps over the whole of `pixels`."""
        region = self.region(pixels, crop)
        left, top, right, bottom = np.array(region) * MAP_SIDE / np.tile(pixels.shape[::-1], 2)
        place = Box(int(left), int(top), math.ceil(right), math.ceil(bottom))
        retina = find_retina(pixels[region.slices]) if self.view == "retina" else None
        whole = np.zeros((len(maps), MAP_SIDE, MAP_SIDE), np.float32)
        for values, own in zip(maps, whole, strict=True):
            size = own[place.slices].shape[::-1]
            stretched = np.asarray(Image.fromarray(values).resize(size, Image.Resampling.BILINEAR))
            own[place.slices] = retina.unframed(stretched) if retina else stretched
        return whole
