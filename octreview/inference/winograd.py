"""Winograd's F(4×4, 3×3) convolution: a quarter of the multiplications, in FP32.

It speeds up the layers that may not be rounded. Torch's CPU library has no such kernel for x86.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

TILE, SPAN = 4, 6  # each 6×6 patch of input gives a 4×4 tile of output
# Larger layers' transformed weights no longer fit the cache, and smaller ones are all transform.
CHANNELS = range(64, 129)
# The transforms for the points 0, ±1, ±2 and infinity, along one axis.
INPUT = [
    [4, 0, -5, 0, 1, 0],
    [0, -4, -4, 1, 1, 0],
    [0, 4, -4, -1, 1, 0],
    [0, -2, -1, 2, 1, 0],
    [0, 2, -1, -2, 1, 0],
    [0, 4, 0, -5, 0, 1],
]
KERNEL = [
    [1 / 4, 0, 0],
    [-1 / 6, -1 / 6, -1 / 6],
    [-1 / 6, 1 / 6, -1 / 6],
    [1 / 24, 1 / 12, 1 / 6],
    [1 / 24, -1 / 12, 1 / 6],
    [0, 0, 1],
]
OUTPUT = [[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]]


def _on_both_axes(rows: list) -> Tensor:
    matrix = torch.tensor(rows, dtype=torch.float64)
    return torch.kron(matrix, matrix)


class WinogradConv(nn.Module):
    @staticmethod
    def suits(conv: nn.Conv2d) -> bool:
        return (
            (conv.kernel_size, conv.groups, conv.padding_mode) == ((3, 3), 1, "zeros")
            and conv.stride == conv.padding == conv.dilation == (1, 1)
            and conv.in_channels in CHANNELS
            and conv.out_channels in CHANNELS
        )

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        kernels = conv.weight.double().permute(2, 3, 1, 0).flatten(0, 1)
        self.kernels = torch.tensordot(_on_both_axes(KERNEL), kernels, 1).float().contiguous()
        self.bias = torch.zeros(1) if conv.bias is None else conv.bias
        self.into, self.out_of = _on_both_axes(INPUT).float(), _on_both_axes(OUTPUT).float()

    def forward(self, x: Tensor) -> Tensor:
        scans, channels, height, width = x.shape
        rows, columns = -(-height // TILE), -(-width // TILE)
        out = x.new_empty(scans, rows, TILE, columns, TILE, self.kernels.shape[2])
        margins = (0, 0, 1, columns * TILE - width + 1, 1, rows * TILE - height + 1)
        for scan, result in zip(x.permute(0, 2, 3, 1), out, strict=True):  # one at a time stays in the cache
            patches = F.pad(scan, margins).unfold(0, SPAN, TILE).unfold(1, SPAN, TILE).permute(3, 4, 0, 1, 2)
            products = (self.into @ patches.reshape(SPAN**2, -1)).view(SPAN**2, -1, channels) @ self.kernels
            tiles = (self.out_of @ products.flatten(1)).view(TILE, TILE, rows, columns, -1)
            torch.add(tiles.permute(2, 0, 3, 1, 4), self.bias, out=result)
        return out.view(scans, rows * TILE, columns * TILE, -1)[:, :height, :width].permute(0, 3, 1, 2)
