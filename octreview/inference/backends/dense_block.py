"""This DenseNet block avoids the copies of the usual one, each of whose layers first joins all earlier maps."""

from typing import Any

import torch
from torch import Tensor, nn


class InPlaceDenseBlock(nn.Module):
    """It replaces timm's `DenseBlock`, once its second normalisations are fused. The layers write into one array."""

    def __init__(self, block: Any) -> None:
        super().__init__()
        self.layers = nn.ModuleList(map(_Layer, block.values()))
        self._channels = sum(layer.conv2.out_channels for layer in block.values())

    def forward(self, x: Tensor) -> Tensor:
        scans, filled, height, width = x.shape
        maps = x.new_empty(scans, height, width, filled + self._channels).permute(0, 3, 1, 2)
        maps[:, :filled] = x
        for layer in self.layers:
            new = layer(maps[:, :filled])
            maps[:, filled : filled + new.shape[1]] = new
            filled += new.shape[1]
        return maps


class _Layer(nn.Module):
    scale: Tensor
    shift: Tensor

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.conv1 = layer.conv1
        self.conv2 = layer.conv2
        norm = layer.norm1
        scale = norm.weight * (norm.running_var + norm.eps).rsqrt()
        self.register_buffer("scale", scale[:, None, None])
        self.register_buffer("shift", (norm.bias - norm.running_mean * scale)[:, None, None])

    def forward(self, maps: Tensor) -> Tensor:
        normalised = torch.addcmul(self.shift, maps, self.scale).relu_()
        return self.conv2(self.conv1(normalised).relu_())
