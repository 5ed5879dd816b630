"""Two small networks look at a picture: one says whether it is a lone B-scan, and one maps the panels of any other.

`scripts/train_panel_detector.py` trains both.
"""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from octreview.imaging.convolution import Features, load_convolutions

WEIGHTS = Path(__file__).with_name("panel_detector.safetensors")
GLANCE_SIDE = 64
GLANCE_CHANNELS = (12, 16, 24, 32, 32)  # each of these layers halves the picture
# The map's network halves the picture at each level, and then goes back up to the second.
LEVEL_CHANNELS = (12, 24, 32, 40, 40)
LEVEL_DEPTHS = (0, 0, 1, 1, 2)  # further layers at each level
RISING_CHANNELS = {3: 40, 2: 24, 1: 12}  # by level
CELL = 4  # the side of the square of pixels that one score stands for
STRIDE = 32  # of all levels together
AREA = 110_000  # pixels, to about which every picture is resized
LONGEST_SIDE = 1024
INSET = 5  # pixels that a panel's core leaves free on each side, so that panels which touch stay apart


class PanelMaps(NamedTuple):
    """Log-odds for each cell of a picture."""

    bscan: Features  # that it lies in the core of a B-scan's panel
    retina: Features
    fundus: Features  # that it lies in the core of a fundus image
    turns: Features  # with a channel for each number of quarter turns, anticlockwise, that would set its B-scan upright


def network_input(colours: NDArray[np.uint8]) -> Features:
    """Returns RGB levels on the scale that the networks were trained on. The root tells a dim panel from black."""
    return np.subtract(np.sqrt(colours, dtype=np.float32) / 4, 2, dtype=np.float32)


def glance_at(picture: Image.Image) -> NDArray[np.uint8]:
    return _resized(picture, (GLANCE_SIDE, GLANCE_SIDE))


def lone_scan_logit(picture: Image.Image) -> float:
    """Returns the log-odds that one B-scan fills the picture."""
    network = load_convolutions(WEIGHTS)
    features = network_input(glance_at(picture))
    for index in range(len(GLANCE_CHANNELS)):
        features = network.rectified(f"glance.{index}", features, stride=2)
    return float(network.linear("glance.output", features).mean())


def mapped_size(width: int, height: int, area: int = AREA) -> tuple[int, int]:
    """Returns the size at which a picture is mapped."""
    scale = math.sqrt(area / (width * height))
    columns, rows = (min(LONGEST_SIDE, STRIDE * max(1, round(side * scale / STRIDE))) for side in (width, height))
    return columns, rows


def panel_maps(picture: Image.Image, area: int = AREA) -> PanelMaps:
    network = load_convolutions(WEIGHTS)
    features = network_input(_resized(picture, mapped_size(*picture.size, area)))
    levels = []
    for level, depth in enumerate(LEVEL_DEPTHS):
        features = network.rectified(f"down.{level}.0", features, stride=2)
        for layer in range(1, depth + 1):
            features = network.rectified(f"down.{level}.{layer}", features)
        levels.append(features)
    for level in RISING_CHANNELS:
        from_below = network.linear(f"lift.{level}", features).repeat(2, axis=0).repeat(2, axis=1)
        features = network.rectified(f"up.{level}", levels[level] + from_below)
    logits = network.linear("output", features)
    return PanelMaps(logits[..., 0], logits[..., 1], logits[..., 2], logits[..., 3:])


def _resized(picture: Image.Image, size: tuple[int, int]) -> NDArray[np.uint8]:
    return np.asarray(picture.resize(size, Image.Resampling.BOX, reducing_gap=1.5).convert("RGB"))
