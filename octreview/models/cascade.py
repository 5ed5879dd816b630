"""The multi-scale cascade: a resizer, one pretrained backbone at three scales, and heads on the fused features."""

from collections.abc import Sequence
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from octreview.models.card import CascadeSpec
from octreview.models.heads import Scaler, Stages, new_head
from octreview.models.network import Network, Output, average
from octreview.models.resizer import SCALES, Autoencoder, PlainResizer, scale_sizes

SMALLEST_SIDE = 32
SMALLEST_SIDES = {"inception_v3": 75}
# On a CPU a few scans at a time keep DenseNet's many copies of its feature maps within the cache.
CPU_CHUNK = 8
EXTRACTOR = ("resizer.", "backbone.")  # the tensors that decide the features


class Cascade(Network):
    def __init__(self, spec: CascadeSpec, classes: Sequence[str]) -> None:
        smallest_side = SMALLEST_SIDES.get(spec.architecture, SMALLEST_SIDE)
        sizes = [
            (max(height, smallest_side), max(width, smallest_side)) for height, width in scale_sizes(*spec.framing.size)
        ]
        super().__init__(spec.backbone, sizes, num_classes=0)
        self.spec = spec
        if hasattr(self.backbone, "pre_logits"):
            self.backbone.pre_logits = nn.Identity()  # VGG's 120 million fully connected weights go unused
        self._tuned = (f"features.denseblock{spec.tuned_block}.",) if spec.tuned_block else ()
        for name, parameter in self.backbone.named_parameters():
            parameter.requires_grad_(name.startswith(self._tuned))
        self._smallest_side = smallest_side
        self.width = SCALES * self.backbone.num_features
        self.resizer: nn.Module = Autoencoder() if spec.resizer == "autoencoder" else PlainResizer()
        self.scaler = Scaler(self.width)
        self.heads: nn.Module
        if spec.staged:
            one, two = (new_head(spec.head, self.width, count) for count in (2, len(classes) - 1))
            self.heads = Stages(one, two, classes)
        else:
            self.heads = new_head(spec.head, self.width, len(classes))

    def is_borrowed(self, name: str) -> bool:
        return name.startswith("backbone.") and not name.removeprefix("backbone.").startswith(self._tuned)

    def train(self, mode: bool = True) -> Self:
        """The backbone keeps ImageNet's statistics: three scales would otherwise fight over one running mean."""
        super().train(mode)
        self.backbone.eval()
        return self

    def features(self, grey: Tensor) -> Tensor:
        parts = grey.split(CPU_CHUNK) if grey.device.type == "cpu" else (grey,)
        return torch.cat([torch.cat([average(each) for each in self.feature_maps(part)], 1) for part in parts])

    def feature_maps(self, grey: Tensor) -> list[Tensor]:
        least = self._smallest_side
        pictures = (
            F.interpolate(each, [max(side, least) for side in each.shape[2:]], mode="bilinear")
            if min(each.shape[2:]) < least
            else each
            for each in self.resizer(grey)
        )
        return [self.channels_first(self.backbone.forward_features(self.to_rgb(picture))) for picture in pictures]

    def low_precision_layers(self) -> list[nn.Module]:
        return [each for name, each in self.backbone.features.named_children() if name.startswith("denseblock")]

    def classify(self, pooled: Tensor) -> Tensor:
        return self.heads(self.scaler(pooled))

    def forward(self, grey: Tensor) -> Output:
        scaled = self.scaler(self.features(grey))
        return Output(self.heads(scaled), None, scaled)
