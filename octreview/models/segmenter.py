"""The segmenter finds three layer lines and three kinds of lesion in a flattened retina."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn

from octreview.domain.outline import LINES, Lesion
from octreview.models.card import SegmenterSpec
from octreview.models.network import Network
from octreview.models.resnet import ResNet18

STRIDE = 2  # of the maps against the frame, except down the lines' columns
ENCODER_CHANNELS = (64, 64, 128, 256)  # at strides 2, 4, 8 and 16
DECODER_CHANNELS = (24, 48, 64, 96)
CONTEXT_BLOCKS = 3
LESION_PRIOR = -4.0  # nearly every pixel is no lesion


class Maps(NamedTuple):
    """All three are logits."""

    lines: Tensor  # (scans, lines, rows, columns / STRIDE), for a softmax down each column
    lesions: Tensor  # (scans, lesions, rows / STRIDE, columns / STRIDE), each for a sigmoid of its own
    presence: Tensor  # (scans, columns / STRIDE): whether the column shows a retina

    @property
    def logits(self) -> Tensor:
        return torch.cat([part.flatten(1) for part in self], 1)

    def probabilities(self) -> tuple[NDArray, NDArray, NDArray]:
        """Return the maps as arrays on the CPU. The lines' probabilities stay logarithms."""
        lines, lesions, presence = self.lines.log_softmax(2), self.lesions.sigmoid(), self.presence.sigmoid()
        return lines.cpu().numpy(), lesions.cpu().numpy(), presence.cpu().numpy()


class Segmenter(Network):
    """It is the first half of a ResNet18 under a small feature pyramid."""

    def __init__(self, spec: SegmenterSpec) -> None:
        super().__init__(ResNet18(), [spec.framing.size])
        self.laterals = nn.ModuleList(
            _conv_norm(inputs, outputs, (1, 1))
            for inputs, outputs in zip(ENCODER_CHANNELS, DECODER_CHANNELS, strict=True)
        )
        self.context = nn.Sequential(*(ContextBlock(DECODER_CHANNELS[-1]) for _ in range(CONTEXT_BLOCKS)))
        finer, coarser = DECODER_CHANNELS[:-1], DECODER_CHANNELS[1:]
        self.narrowings = nn.ModuleList(
            nn.Conv2d(inputs, outputs, 1) for inputs, outputs in zip(coarser, finer, strict=True)
        )
        self.blends = nn.ModuleList(_conv_norm(channels, channels, (3, 3)) for channels in finer)
        self.head = nn.Conv2d(DECODER_CHANNELS[0], STRIDE * len(LINES) + len(Lesion), (3, 1), padding=(1, 0))
        self.presence = nn.Linear(DECODER_CHANNELS[1], 1)

    def forward(self, grey: Tensor) -> Maps:
        encoded = self._encode(grey)
        features = self.context(self.laterals[-1](encoded[-1]))
        for level in reversed(range(len(self.blends))):
            coarser = features
            enlarged = F.interpolate(self.narrowings[level](coarser), scale_factor=2)
            features = F.relu(self.blends[level](F.relu(self.laterals[level](encoded[level]) + enlarged)))
        maps = self.head(features).float()
        lines, lesions = maps.split([STRIDE * len(LINES), len(Lesion)], 1)
        # Each row of the maps speaks for two of the frame's.
        lines = lines.unflatten(1, (len(LINES), STRIDE)).transpose(2, 3).flatten(2, 3)
        presence = self.presence(coarser.amax(2).transpose(1, 2)).float()[:, :, 0]
        return Maps(lines, lesions + LESION_PRIOR, presence.repeat_interleave(2, 1))

    def _encode(self, grey: Tensor) -> list[Tensor]:
        backbone = self.backbone
        stem = backbone.bn1(backbone.conv1(self.to_rgb(grey))).relu_()
        first = backbone.layer1(backbone.maxpool(stem))
        second = backbone.layer2(first)
        return [stem, first, second, backbone.layer3(second)]

    def low_precision_layers(self) -> list[nn.Module]:
        """The first stage places the lines, which its rounding would move by a tenth of a row."""
        return [self.backbone.layer2, self.backbone.layer3]


class ContextBlock(nn.Module):
    """It looks far along and across the retina, since Bruch's membrane is often unseen under a detachment."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.across = _conv_norm(channels, channels, (1, 9))
        self.down = _conv_norm(channels, channels, (5, 1))

    def forward(self, features: Tensor) -> Tensor:
        return features + self.down(F.relu(self.across(features)))


def _conv_norm(inputs: int, outputs: int, size: tuple[int, int]) -> nn.Sequential:
    height, width = size
    conv = nn.Conv2d(inputs, outputs, size, padding=(height // 2, width // 2), bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs))
