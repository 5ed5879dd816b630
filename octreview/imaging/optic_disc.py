"""A small convolutional network tells whether a B-scan crosses the optic disc.

`scripts/train_disc_detector.py` trains it.
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from octreview.imaging.convolution import load_convolutions
from octreview.imaging.depth import Pixels
from octreview.imaging.frames.framing import Framing
from octreview.imaging.text_detector import Layer, network_input

WEIGHTS = Path(__file__).with_name("optic_disc.safetensors")
HEIGHT, WIDTH = 64, 97
DISC_FRAMING = Framing("retina", HEIGHT, WIDTH)  # for a caller who has no frame of the retina yet
STRIDE = 8  # there is a score for the first column, and for every eighth after it
FRAME_LAYERS = (Layer(5, 16, 2), Layer(3, 24, 2), Layer(3, 32, 2), Layer(3, 48, 1), Layer(3, 48, 1))
ROW_LAYER = Layer(3, 32, 1)  # it works on one row, which holds each column's strongest features
# A wide scan of the macula often ends in the disc, so the outer sixth on either side does not count.
INNER_SCORES = slice(2, -2)
LEAST_LOGIT = 2  # above even odds, since a false alarm keeps a diseased macula from its class


def crosses_optic_disc(frame: Pixels) -> bool:
    """Tells from the retina's frame, at any size, whether the disc lies within the scan and not just at its edge."""
    return bool(disc_logits(frame)[INNER_SCORES].max() > LEAST_LOGIT)


def disc_logits(frame: Pixels) -> NDArray[np.float32]:
    """Returns the log-odds of the disc's middle, at even steps from the frame's left edge to its right."""
    network = load_convolutions(WEIGHTS)
    features = network_input(shrunk(frame))[..., None]
    for index, layer in enumerate(FRAME_LAYERS):
        features = network.rectified(str(index), features, layer.stride)
    row = network.rectified(str(len(FRAME_LAYERS)), features.max(axis=0, keepdims=True))
    return network.linear("output", row).ravel()


def shrunk(frame: Pixels) -> Pixels:
    """Returns the frame at the network's size."""
    return np.asarray(Image.fromarray(frame).resize((WIDTH, HEIGHT), Image.Resampling.BOX, reducing_gap=1))
