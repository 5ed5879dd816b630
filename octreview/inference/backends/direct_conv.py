"""This FP32 convolution calls oneDNN directly, on a CPU.

Torch hands 1×1 convolutions and single scans to other kernels, which run at under half of oneDNN's speed on an AMD
processor.
"""

import torch
from torch import Tensor, nn


class DirectConv(nn.Module):
    """It stands in for `conv`, and gives a channels-last result."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        # The weights are not packed ahead. A packing suits one shape of input, and is very slow for any other.
        self._weight = conv.weight.detach().contiguous(memory_format=torch.channels_last)
        self._bias = None if conv.bias is None else conv.bias.detach()
        self._geometry = (conv.padding, conv.stride, conv.dilation, conv.groups)

    def forward(self, x: Tensor) -> Tensor:
        return torch.ops.mkldnn._convolution_pointwise(x, self._weight, self._bias, *self._geometry, "none", [], "")


def call_onednn_directly(network: nn.Module) -> None:
    for name, conv in list(network.named_modules()):
        if isinstance(conv, nn.Conv2d) and conv.padding_mode == "zeros":
            network.set_submodule(name, DirectConv(conv))
