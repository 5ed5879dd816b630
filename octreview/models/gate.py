"""The gate: a small network that says whether a frame shows an upright B-scan like those a model learned from."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from octreview.models.network import Placed

SIZE = (64, 112)
CHANNELS = (1, 16, 32, 48, 64, 96)


class Gate(Placed):
    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, outputs in pairwise(CHANNELS):
            size, stride = 5 if inputs == 1 else 3, 1 if outputs == CHANNELS[3] else 2
            layers += [
                nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False),
                nn.BatchNorm2d(outputs),
                nn.ReLU(),
            ]
        self.layers, self.score = nn.Sequential(*layers), nn.Linear(2 * CHANNELS[-1], 1)

    def forward(self, grey: Tensor) -> Tensor:
        """The log-odds that each is familiar."""
        features = self.layers(shrunk(grey) - 0.3)
        return self.score(torch.cat([features.mean((2, 3)), features.amax((2, 3))], 1))[:, 0]


def shrunk(grey: Tensor) -> Tensor:
    return grey if grey.shape[2:] == SIZE else F.interpolate(grey, SIZE, mode="bilinear", antialias=True)
