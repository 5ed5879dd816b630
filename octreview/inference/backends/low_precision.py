"""These convolutions run in low precision. Each takes and gives FP32, so the layers around it stay as they are."""

import torch
from torch import Tensor, nn


class HalfConv(nn.Module):
    """It runs a convolution in FP16."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.conv = conv.half()

    def forward(self, x: Tensor) -> Tensor:
        return self.conv(x.half()).float()


class Int8Conv(nn.Module):
    """It runs a convolution in 8-bit integers, for input that is never negative.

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
        return torch.addcmul(self.bias, out, step, out=out)
