"""Fusing the layers of a trained ResNet or DenseNet changes its answers only by FP32 rounding."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from octreview.inference.backends.dense_block import InPlaceDenseBlock
from octreview.models.network import Network


def fuse_layers(network: Network) -> None:
    _fuse_batch_norms(network)
    if network.backbone.pretrained_cfg["architecture"].startswith("densenet"):
        _rewrite_dense_blocks(network.backbone)
    _read_one_channel(network)


def _fuse_batch_norms(network: Network) -> None:
    """In these architectures, a normalisation that is listed right after a convolution also runs right after it."""
    for parent in list(network.modules()):
        for (conv_name, conv), (norm_name, norm) in pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(parent, conv_name, fuse_conv_bn_eval(conv, norm))
                setattr(parent, norm_name, getattr(norm, "act", nn.Identity()))  # timm joins some norms with a ReLU


def _rewrite_dense_blocks(backbone: nn.Module) -> None:
    from timm.models.densenet import DenseBlock, DenseTransition

    for name, block in list(backbone.named_modules()):
        if isinstance(block, DenseBlock):
            backbone.set_submodule(name, InPlaceDenseBlock(block))
        elif isinstance(block, DenseTransition):
            # Averaging first leaves the convolution a quarter of the positions.
            norm, pool, conv = (block.get_submodule(part) for part in ("norm", "pool", "conv"))
            backbone.set_submodule(name, nn.Sequential(norm, pool, conv))


def _read_one_channel(network: Network) -> None:
    name = network.backbone.pretrained_cfg["first_conv"]
    network.backbone.set_submodule(name, GreyConv(network.backbone.get_submodule(name), network.to_rgb))
    network.to_rgb = nn.Identity()


class GreyConv(nn.Module):
    """This is a backbone's first convolution, on one grey channel instead of three normalised copies of it."""

    weight: Tensor

    def __init__(self, conv: nn.Conv2d, to_rgb: nn.Module) -> None:
        super().__init__()
        self.conv = conv
        self.to_rgb = to_rgb
        self._stride = conv.stride
        self._padding = conv.padding
        black = to_rgb(conv.weight.new_zeros(1, 1, 1, 1))
        white = to_rgb(conv.weight.new_ones(1, 1, 1, 1))
        self.register_buffer("weight", (conv.weight * (white - black)).sum(1, keepdim=True))
        self._black_responses: dict[torch.Size, Tensor] = {}

    def forward(self, grey: Tensor) -> Tensor:
        # The response to black is a map, not one bias, because the padding is zero only after normalisation.
        size = grey.shape[2:]
        if size not in self._black_responses:
            self._black_responses[size] = self.conv(self.to_rgb(torch.zeros_like(grey[:1])))
        # One channel fits either layout; these strides ask for a channels-last result.
        grey = grey.squeeze(1).unsqueeze(3).permute(0, 3, 1, 2)
        return F.conv2d(grey, self.weight, None, self._stride, self._padding).add_(self._black_responses[size])
