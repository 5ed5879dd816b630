"""A small convolutional network that scores each part of a picture for lying within a line of text.

It runs in NumPy, so that showing a scan does not have to load torch. `scripts/train_text_detector.py` trains it.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from octreview.imaging.convolution import load_convolutions
from octreview.imaging.depth import Pixels


class Layer(NamedTuple):
    """The shape of one convolution."""

    kernel: int
    channels: int
    stride: int


WEIGHTS = Path(__file__).with_name("text_detector.safetensors")
HIDDEN_LAYERS = (
    Layer(5, 16, 2),
    Layer(3, 32, 2),
    Layer(3, 32, 1),
    Layer(3, 48, 2),
    Layer(3, 48, 1),
    Layer(3, 48, 1),
    Layer(3, 48, 1),
)
OUTPUT_LAYER = Layer(1, 4, 1)  # its channels are the 2 × 2 cells that each of its positions covers
CELL = 4  # the side of the square of pixels that one score stands for
STRIDE = 8  # of all layers together
REACH = 48  # pixels, beyond which nothing changes a score; a multiple of the stride
BAND_PIXELS = 2**20  # scored at a time, so that a huge picture takes little memory


def network_input(pixels: Pixels) -> NDArray[np.float32]:
    """Returns grey levels on the scale that the network was trained on."""
    return np.divide(pixels, 64, dtype=np.float32) - 1


def text_logits(pixels: Pixels) -> NDArray[np.float32]:
    """Returns the log-odds of text for each cell. The cells cover the picture, and may reach a little past it."""
    height, width = pixels.shape
    # The network has only seen edges that fall between its strides, and takes others for text.
    pixels = np.pad(pixels, ((0, -height % STRIDE), (0, -width % STRIDE)), "symmetric")
    band_rows = max(4 * REACH, BAND_PIXELS // width // REACH * REACH)
    bands = []
    for top in range(0, height, band_rows):
        overlap = min(top, REACH)
        logits = _run_network(pixels[top - overlap : top + band_rows + REACH])
        bands.append(logits[overlap // CELL : (overlap + band_rows) // CELL])
    return np.vstack(bands)


def _run_network(pixels: Pixels) -> NDArray[np.float32]:
    network = load_convolutions(WEIGHTS)
    features = network_input(pixels)[..., None]
    for index, layer in enumerate(HIDDEN_LAYERS):
        features = network.rectified(str(index), features, layer.stride)
    logits = network.linear("output", features)
    rows, columns, _ = logits.shape
    return logits.reshape(rows, columns, 2, 2).swapaxes(1, 2).reshape(2 * rows, 2 * columns)
