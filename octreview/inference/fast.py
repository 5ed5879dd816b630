"""Rewriting a trained network so that it gives the same answers sooner."""

import copy
from itertools import pairwise
from typing import TypeVar

import torch
import torch.nn.functional as F
from timm.models.densenet import DenseBlock, DenseTransition
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from octreview.inference.dense import QuickDenseBlock
from octreview.inference.winograd import WinogradConv, suits
from octreview.models.network import Network

AnyNetwork = TypeVar("AnyNetwork", bound=Network)


def folded(network: AnyNetwork) -> AnyNetwork:
    """A copy with normalisations folded into the convolutions before them. Only rounding differs."""
    network = copy.deepcopy(network).requires_grad_(False)
    for parent in list(network.backbone.modules()):
        for (conv_name, conv), (norm_name, norm) in pairwise(list(parent.named_children())):
            if type(conv) is nn.Conv2d and isinstance(norm, nn.BatchNorm2d):
                setattr(parent, conv_name, fuse_conv_bn_eval(conv, norm))
                setattr(parent, norm_name, getattr(norm, "act", nn.Identity()))  # timm joins some norms with a ReLU
    for name, block in list(network.backbone.named_modules()):
        if isinstance(block, DenseBlock):
            network.backbone.set_submodule(name, QuickDenseBlock(block))
        elif isinstance(block, DenseTransition):  # averaging first leaves the convolution a quarter of the positions
            network.backbone.set_submodule(name, nn.Sequential(*map(block.get_submodule, ("norm", "pool", "conv"))))
    name, first = next((name, conv) for name, conv in network.backbone.named_modules() if isinstance(conv, nn.Conv2d))
    network.backbone.set_submodule(name, GreyConv(first, network.to_rgb))
    network.to_rgb = nn.Identity()
    return network


def lowered(network: Network, device: torch.device) -> Network | None:
    """A copy whose tolerant convolutions run in low precision, or None where that would be no faster."""
    lower: type[HalfConv | Int8Conv]
    if device.type != "cpu":
        lower = HalfConv
    elif torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        lower = Int8Conv
    else:
        return None
    if not network.tolerant_layers():
        return None
    network = copy.deepcopy(network)
    tolerant = {module for layer in network.tolerant_layers() for module in layer.modules()}
    for name, module in list(network.named_modules()):
        if not isinstance(module, nn.Conv2d):
            continue
        if module in tolerant:
            network.set_submodule(name, lower(module))
        elif lower is Int8Conv and suits(module):
            network.set_submodule(name, WinogradConv(module))
    return network


class GreyConv(nn.Module):
    """A backbone's first convolution, on one grey channel instead of three normalised copies of it."""

    weight: Tensor

    def __init__(self, conv: nn.Conv2d, to_rgb: nn.Module) -> None:
        super().__init__()
        self.conv, self.to_rgb = conv, to_rgb
        black, white = (to_rgb(torch.full((1, 1, 1, 1), level)) for level in (0.0, 1.0))
        self.register_buffer("weight", (conv.weight * (white - black)).sum(1, keepdim=True))
        self._black_responses: dict[torch.Size, Tensor] = {}

    def forward(self, grey: Tensor) -> Tensor:
        # The response to black is a map, not one bias, because the padding is zero only after normalisation.
        if (size := grey.shape[2:]) not in self._black_responses:
            self._black_responses[size] = self.conv(self.to_rgb(torch.zeros_like(grey[:1])))
        # One channel fits either layout; these strides ask for a channels-last result.
        grey = grey.squeeze(1).unsqueeze(3).permute(0, 3, 1, 2)
        return F.conv2d(grey, self.weight, None, self.conv.stride, self.conv.padding).add_(self._black_responses[size])


class HalfConv(nn.Module):
    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.conv = conv.half()

    def forward(self, x: Tensor) -> Tensor:
        return self.conv(x.half()).float()


class Int8Conv(nn.Module):
    """A convolution in 8-bit integers, for input that is never negative.

    Each scan is scaled by its own maximum. That needs no calibration, clips nothing on an unusual scan, and makes
    a scan's result independent of the rest of its batch.
    """

    LEVELS = 127  # of the input too: without VNNI two products are summed in 16 bits, which 255 × 127 would overflow

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.scales = conv.weight.abs().amax((1, 2, 3)).clamp(min=1e-12) / self.LEVELS
        self.zero_points = torch.zeros(conv.out_channels, dtype=torch.long)
        self.levels = (conv.weight / self.scales[:, None, None, None]).round().to(torch.int8).contiguous()
        self.bias = torch.zeros(1, 1, 1) if conv.bias is None else conv.bias[:, None, None]
        self.geometry = (conv.stride, conv.padding, conv.dilation, conv.groups)
        self._packed: Tensor | None = None

    def forward(self, x: Tensor) -> Tensor:
        if self._packed is None:  # the best weight layout depends on the input's shape
            self._packed = torch.ops.onednn.qconv_prepack(self.levels, self.scales, 1.0, 0, *self.geometry, x.shape)
        step = x.amax((1, 2, 3), keepdim=True).clamp_(min=1e-12) / self.LEVELS
        levels = (x * (1 / step)).round_().to(torch.int8).view(torch.uint8)  # a direct cast is five times slower
        weight = (self._packed, self.scales, self.zero_points)
        out = torch.ops.onednn.qconv_pointwise(
            levels, 1.0, 0, *weight, None, *self.geometry, 1.0, 0, torch.float32, "none", [], ""
        )
        return out.mul_(step).add_(self.bias)
