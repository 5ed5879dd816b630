"""The gate is a small network that says whether a frame shows an upright B-scan like a model's training scans."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from octreview.models.network import PlaceableModule

SIZE = (64, 112)
CHANNELS = (1, 16, 32, 48, 64, 96)
TYPICAL_BRIGHTNESS = 0.3


class Gate(PlaceableModule):
    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, outputs in pairwise(CHANNELS):
            size = 5 if inputs == 1 else 3
            stride = 1 if outputs == CHANNELS[3] else 2
            layers += [
                nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False),
                nn.BatchNorm2d(outputs),
                nn.ReLU(),
            ]
        self.layers = nn.Sequential(*layers)
        self.score = nn.Linear(2 * CHANNELS[-1], 1)

    def forward(self, grey: Tensor) -> Tensor:
        """Return the log-odds that each scan is familiar."""
        features = self.layers(shrunk(grey) - TYPICAL_BRIGHTNESS)
        return self.score(torch.cat([features.mean((2, 3)), features.amax((2, 3))], 1))[:, 0]


def shrunk(grey: Tensor) -> Tensor:
    """Resize scans to the size that the gate reads."""
    if grey.shape[2:] == SIZE:
        return grey
    return F.interpolate(grey, SIZE, mode="bilinear", antialias=True)
