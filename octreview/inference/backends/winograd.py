"""Winograd's F(4×4, 3×3) convolution: a quarter of the multiplications, in FP32.

It speeds up training and the layers that may not be rounded. Torch's CPU library has no such kernel for x86.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

TILE, SPAN = 4, 6  # each 6×6 patch of input gives a 4×4 tile of output
FEWEST_CHANNELS = 64  # with fewer it is all transform
CHUNK_VALUES = 2**18  # of the input; so many at a time stay in the processor's cache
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


INTO, OF_KERNEL, OUT_OF = (torch.tensor(rows).float() for rows in (INPUT, KERNEL, OUTPUT))


def suits(conv: nn.Module) -> bool:
    return (
        isinstance(conv, nn.Conv2d)
        and (conv.kernel_size, conv.groups, conv.padding_mode) == ((3, 3), 1, "zeros")
        and conv.stride == conv.padding == conv.dilation == (1, 1)
        and min(conv.in_channels, conv.out_channels) >= FEWEST_CHANNELS
    )


class WinogradConv(nn.Module):
    """In place of `conv`, whose parameters it shares under their own names."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.weight, self.bias = conv.weight, conv.bias
        self._fixed_kernels = None if conv.weight.requires_grad else _kernels(conv.weight)

    def forward(self, x: Tensor) -> Tensor:
        kernels = _kernels(self.weight) if self._fixed_kernels is None else self._fixed_kernels
        out = _Convolution.apply(x.permute(0, 2, 3, 1), kernels).permute(0, 3, 1, 2)
        if self.bias is None:
            return out
        return out + self.bias[:, None, None] if out.requires_grad else out.add_(self.bias[:, None, None])


def use_winograd(network: nn.Module) -> dict[str, nn.Module]:
    """Replace each convolution that suits it, and return the originals by name."""
    originals = {name: module for name, module in network.named_modules() if suits(module)}
    for name, conv in originals.items():
        network.set_submodule(name, WinogradConv(conv))
    return originals


@contextmanager
def with_winograd(network: nn.Module) -> Iterator[None]:
    originals = use_winograd(network)
    try:
        yield
    finally:
        for name, conv in originals.items():
            network.set_submodule(name, conv)


def _kernels(weight: Tensor) -> Tensor:
    """(36, outputs, inputs)"""
    return _transformed(OF_KERNEL, weight.permute(2, 3, 0, 1)).view(-1, *weight.shape[:2])


def _transformed(matrix: Tensor, squares: Tensor) -> Tensor:
    """Along both axes of the squares, which come first."""
    after, before = matrix.shape
    return torch.bmm(matrix.expand(after, -1, -1), (matrix @ squares.reshape(before, -1)).view(after, before, -1))


class _Convolution(torch.autograd.Function):
    """On (scans, height, width, channels). Autograd's own backward pass through `unfold` would cost more than all that
    the forward pass saves."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, kernels: Tensor) -> Tensor:
        scans, height, width, channels = x.shape
        rows, columns = -(-height // TILE), -(-width // TILE)
        # In training, wide layers take more at a time, because their kernels are read again for each chunk.
        ctx.chunk = (
            max(1, CHUNK_VALUES * (channels // FEWEST_CHANNELS) // x[0].numel()) if ctx.needs_input_grad[1] else 1
        )
        out, kept = x.new_empty(scans, rows, TILE, columns, TILE, kernels.shape[1]), []
        margins = (0, 0, 1, columns * TILE - width + 1, 1, rows * TILE - height + 1)
        for part, result in zip(x.split(ctx.chunk), out.split(ctx.chunk), strict=True):
            patches = F.pad(part, margins).unfold(1, SPAN, TILE).unfold(2, SPAN, TILE).permute(4, 5, 0, 1, 2, 3)
            spectra = _transformed(INTO, patches).view(SPAN**2, -1, channels)
            tiles = _transformed(OUT_OF, spectra @ kernels.mT).view(TILE, TILE, len(part), rows, columns, -1)
            result.copy_(tiles.permute(2, 3, 0, 4, 1, 5))
            if ctx.needs_input_grad[1]:
                kept.append(spectra)
        ctx.save_for_backward(kernels, *kept)
        return out.view(scans, rows * TILE, columns * TILE, -1)[:, :height, :width].contiguous()

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor | None]:
        (gradient,), (kernels, *kept) = gradients, ctx.saved_tensors
        scans, height, width, outputs = gradient.shape
        rows, columns = -(-height // TILE), -(-width // TILE)
        to_input, to_kernels = gradient.new_empty(scans, height, width, kernels.shape[2]), None
        for index, (part, result) in enumerate(zip(gradient.split(ctx.chunk), to_input.split(ctx.chunk), strict=True)):
            if height % TILE or width % TILE:
                part = F.pad(part, (0, 0, 0, -width % TILE, 0, -height % TILE))
            tiles = part.reshape(-1, rows, TILE, columns, TILE, outputs).permute(2, 4, 0, 1, 3, 5)
            products = _transformed(OUT_OF.T, tiles).view(SPAN**2, -1, outputs)
            if kept:
                pair = products.mT, kept[index]
                to_kernels = torch.bmm(*pair) if to_kernels is None else to_kernels.baddbmm_(*pair)
            patches = _transformed(INTO.T, products @ kernels).view(SPAN, SPAN, len(part), rows, columns, -1)
            result.copy_(_overlapped(patches.permute(2, 3, 0, 4, 1, 5))[:, 1 : height + 1, 1 : width + 1])
        return to_input, to_kernels


def _overlapped(patches: Tensor) -> Tensor:
    """The sum of (scans, rows, 6, columns, 6, channels), each patch reaching two pixels into the next."""
    scans, rows, _, columns, _, channels = patches.shape
    total = patches.new_zeros(scans, rows + 1, TILE, columns + 1, TILE, channels)
    for down, strip in enumerate(patches.split(TILE, 2)):
        for across, part in enumerate(strip.split(TILE, 4)):
            total[:, down : rows + down, : part.shape[2], across : columns + across, : part.shape[4]].add_(part)
    return total.view(scans, (rows + 1) * TILE, (columns + 1) * TILE, channels)
