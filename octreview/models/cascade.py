"""The multi-scale cascade is a resizer, one pretrained backbone at three scales, and heads on the fused features."""

from collections.abc import Sequence
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from octreview.models.card import CascadeSpec
from octreview.models.heads import Scaler, Stages, new_head
from octreview.models.network import Network, Output, average, timm_backbone
from octreview.models.resizer import SCALES, Autoencoder, PlainResizer, scale_sizes

SMALLEST_SIDE = 32  # of a picture that a backbone can read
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
        super().__init__(timm_backbone(spec.backbone, num_classes=0), sizes)
        self.spec = spec
        if hasattr(self.backbone, "pre_logits"):
            self.backbone.pre_logits = nn.Identity()  # VGG's 120 million fully connected weights go unused
        self._tuned_prefixes = (f"features.denseblock{spec.tuned_block}.",) if spec.tuned_block else ()
        for name, parameter in self.backbone.named_parameters():
            parameter.requires_grad_(name.startswith(self._tuned_prefixes))
        self._smallest_side = smallest_side
        self.width = SCALES * self.backbone.num_features  # of the fused features
        self.resizer: nn.Module = Autoencoder() if spec.resizer == "autoencoder" else PlainResizer()
        self.scaler = Scaler(self.width)
        self.heads: nn.Module
        if spec.staged:
            stage_one = new_head(spec.head, self.width, 2)
            stage_two = new_head(spec.head, self.width, len(classes) - 1)
            self.heads = Stages(stage_one, stage_two, classes)
        else:
            self.heads = new_head(spec.head, self.width, len(classes))

    def is_borrowed(self, name: str) -> bool:
        return name.startswith("backbone.") and not name.removeprefix("backbone.").startswith(self._tuned_prefixes)

    def train(self, mode: bool = True) -> Self:
        """The backbone keeps ImageNet's statistics: three scales would otherwise fight over one running mean."""
        super().train(mode)
        self.backbone.eval()
        return self

    def features(self, grey: Tensor) -> Tensor:
        """Return the pooled features of the three scales side by side."""
        in_chunks = grey.device.type == "cpu" and not torch.compiler.is_exporting()  # which would fix the batch's size
        chunks = grey.split(CPU_CHUNK) if in_chunks else (grey,)
        fused = []
        for chunk in chunks:
            fused.append(torch.cat([average(feature_map) for feature_map in self.feature_maps(chunk)], 1))
        return torch.cat(fused)

    def feature_maps(self, grey: Tensor) -> list[Tensor]:
        maps = []
        for picture in self.resizer(grey):
            size = picture.shape[2:]
            if min(size) < self._smallest_side:
                picture = F.interpolate(picture, [max(side, self._smallest_side) for side in size], mode="bilinear")
            maps.append(self.channels_first(self.backbone.forward_features(self.to_rgb(picture))))
        return maps

    def low_precision_layers(self) -> list[nn.Module]:
        return [layer for name, layer in self.backbone.features.named_children() if name.startswith("denseblock")]

    def classify(self, pooled: Tensor) -> Tensor:
        return self.heads(self.scaler(pooled))

    def forward(self, grey: Tensor) -> Output:
        scaled = self.scaler(self.features(grey))
        return Output(self.heads(scaled), None, scaled)
