"""A framing turns a decoded picture into what a model sees, and the model's maps back onto the picture."""

import math
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
from PIL import Image

from octreview.imaging.crop import Box, find_bscan
from octreview.imaging.depth import Pixels
from octreview.imaging.frames.centre_crop import CentreCrop
from octreview.imaging.frames.retina import Floats, Retina, find_retina
from octreview.imaging.frames.steady_crop import find_whole_bscan
from octreview.imaging.frames.steady_retina import SteadyRetina, find_steady_retina

View = Literal["whole", "retina"]
MAP_SIDE = 256


class Finders(NamedTuple):
    """One version's ways to find the B-scan in a picture, and the retina in a B-scan."""

    bscan: Callable[[Pixels], Box]
    retina: Callable[[Pixels], Retina | SteadyRetina]


# A saved model names the version that it learned with, so the pixels of a version never change. A better crop or
# flattening is a new version, which `Framing` chooses by its `version` and the shipped recipes then name.
FIRST_VERSION = 1
FINDERS = {FIRST_VERSION: Finders(find_bscan, find_retina), 2: Finders(find_whole_bscan, find_steady_retina)}
VERSIONS = tuple(FINDERS)


class Framing(NamedTuple):
    """The view `whole` resizes the picture as it is, as the papers do. `retina` first takes the B-scan out of it."""

    view: View
    height: int
    width: int
    version: int = FIRST_VERSION
    centre_crop: CentreCrop | None = None  # an imported network's, in place of plain resizing

    @property
    def size(self) -> tuple[int, int]:
        return self.height, self.width

    def region(self, pixels: Pixels, crop: Box | None) -> Box:
        """Return the part of the picture that the model is given. A user's `crop` always wins."""
        if crop:
            return crop
        return FINDERS[self.version].bscan(pixels) if self.view == "retina" else Box.around(pixels)

    def framed(self, pixels: Pixels, crop: Box | None = None) -> Pixels:
        scan = pixels[self.region(pixels, crop).slices]
        if self.view == "retina":
            return FINDERS[self.version].retina(scan).framed(scan, self.height, self.width)
        if self.centre_crop:
            return self.centre_crop.framed(scan, self.size)
        return np.asarray(Image.fromarray(scan).resize((self.width, self.height), Image.Resampling.BILINEAR))

    def unframed(self, maps: Floats, pixels: Pixels, crop: Box | None = None) -> Floats:
        """Turn maps over the frame into coarse maps over the whole picture."""
        region = self.region(pixels, crop)
        height, width = pixels.shape
        left, top, right, bottom = np.array(region) * MAP_SIDE / (width, height, width, height)
        target = Box(int(left), int(top), math.ceil(right), math.ceil(bottom))
        retina = FINDERS[self.version].retina(pixels[region.slices]) if self.view == "retina" else None
        whole_maps = np.zeros((len(maps), MAP_SIDE, MAP_SIDE), np.float32)
        for frame_map, whole_map in zip(maps, whole_maps, strict=True):
            if self.centre_crop:
                frame_map = self.centre_crop.unframed(frame_map, (region.height, region.width), self.size)
            rows, columns = whole_map[target.slices].shape
            stretched = np.asarray(Image.fromarray(frame_map).resize((columns, rows), Image.Resampling.BILINEAR))
            whole_map[target.slices] = retina.unframed(stretched) if retina else stretched
        return whole_maps
