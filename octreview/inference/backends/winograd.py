"""Winograd's F(4×4, 3×3) convolution needs a quarter of the multiplications, in FP32.

It speeds up training and the layers that may not be rounded. Torch's CPU library has no such kernel for x86.
"""

import math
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
INPUT_TRANSFORM = torch.tensor(
    [
        [4, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ]
).float()
KERNEL_TRANSFORM = torch.tensor(
    [
        [1 / 4, 0, 0],
        [-1 / 6, -1 / 6, -1 / 6],
        [-1 / 6, 1 / 6, -1 / 6],
        [1 / 24, 1 / 12, 1 / 6],
        [1 / 24, -1 / 12, 1 / 6],
        [0, 0, 1],
    ]
)
OUTPUT_TRANSFORM = torch.tensor(
    [
        [1, 1, 1, 1, 1, 0],
        [0, 1, -1, 2, -2, 0],
        [0, 1, 1, 4, 4, 0],
        [0, 1, -1, 8, -8, 1],
    ]
).float()


def _suits_winograd(conv: nn.Module) -> bool:
    return (
        isinstance(conv, nn.Conv2d)
        and (conv.kernel_size, conv.groups, conv.padding_mode) == ((3, 3), 1, "zeros")
        and conv.stride == conv.padding == conv.dilation == (1, 1)
        and min(conv.in_channels, conv.out_channels) >= FEWEST_CHANNELS
    )


class WinogradConv(nn.Module):
    """It stands in for `conv`, whose parameters it shares under their own names."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.weight = conv.weight
        self.bias = conv.bias
        self._fixed_kernels = None if conv.weight.requires_grad else _kernels(conv.weight)

    def forward(self, x: Tensor) -> Tensor:
        kernels = _kernels(self.weight) if self._fixed_kernels is None else self._fixed_kernels
        out = _Convolution.apply(x.permute(0, 2, 3, 1), kernels).permute(0, 3, 1, 2)
        if self.bias is None:
            return out
        bias = self.bias[:, None, None]
        return out + bias if out.requires_grad else out.add_(bias)


def use_winograd(network: nn.Module) -> dict[str, nn.Module]:
    """Replace each convolution that suits it, and return the originals by name."""
    originals = {name: module for name, module in network.named_modules() if _suits_winograd(module)}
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
    """Return the transformed kernels as (36, outputs, inputs)."""
    return _transformed(KERNEL_TRANSFORM, weight.permute(2, 3, 0, 1)).view(-1, *weight.shape[:2])


def _transformed(matrix: Tensor, squares: Tensor) -> Tensor:
    """Apply the matrix along both axes of the squares, which are the first two."""
    after, before = matrix.shape
    along_rows = (matrix @ squares.reshape(before, -1)).view(after, before, -1)
    return torch.bmm(matrix.expand(after, -1, -1), along_rows)


class _Convolution(torch.autograd.Function):
    """It takes (scans, height, width, channels).

    Autograd's own backward pass through `unfold` would cost more than all that the forward pass saves.
    """

    @staticmethod
    def forward(ctx: Any, x: Tensor, kernels: Tensor) -> Tensor:
        scans, height, width, channels = x.shape
        rows, columns = _count_tiles(height, width)
        training = ctx.needs_input_grad[1]
        ctx.chunk_size = 1
        if training:  # Wide layers take more scans at a time, because their kernels are read again for each chunk.
            ctx.chunk_size = max(1, CHUNK_VALUES * (channels // FEWEST_CHANNELS) // x[0].numel())
        out = x.new_empty(scans, rows, TILE, columns, TILE, kernels.shape[1])
        input_spectra = []
        margins = (0, 0, 1, columns * TILE - width + 1, 1, rows * TILE - height + 1)
        for chunk, result in zip(x.split(ctx.chunk_size), out.split(ctx.chunk_size), strict=True):
            patches = F.pad(chunk, margins).unfold(1, SPAN, TILE).unfold(2, SPAN, TILE).permute(4, 5, 0, 1, 2, 3)
            spectra = _transformed(INPUT_TRANSFORM, patches).view(SPAN**2, -1, channels)
            tiles = _transformed(OUTPUT_TRANSFORM, spectra @ kernels.mT)
            result.copy_(tiles.view(TILE, TILE, len(chunk), rows, columns, -1).permute(2, 3, 0, 4, 1, 5))
            if training:
                input_spectra.append(spectra)
        ctx.save_for_backward(kernels, *input_spectra)
        return out.view(scans, rows * TILE, columns * TILE, -1)[:, :height, :width].contiguous()

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor | None]:
        (gradient,) = gradients
        kernels, *input_spectra = ctx.saved_tensors
        scans, height, width, outputs = gradient.shape
        rows, columns = _count_tiles(height, width)
        input_gradient = gradient.new_empty(scans, height, width, kernels.shape[2])
        kernel_gradient = None
        chunks = zip(gradient.split(ctx.chunk_size), input_gradient.split(ctx.chunk_size), strict=True)
        for index, (chunk, result) in enumerate(chunks):
            if height % TILE or width % TILE:
                chunk = F.pad(chunk, (0, 0, 0, columns * TILE - width, 0, rows * TILE - height))
            tiles = chunk.reshape(-1, rows, TILE, columns, TILE, outputs).permute(2, 4, 0, 1, 3, 5)
            spectra = _transformed(OUTPUT_TRANSFORM.T, tiles).view(SPAN**2, -1, outputs)
            if kernel_gradient is not None:
                kernel_gradient.baddbmm_(spectra.mT, input_spectra[index])
            elif input_spectra:
                kernel_gradient = torch.bmm(spectra.mT, input_spectra[index])
            patches = _transformed(INPUT_TRANSFORM.T, spectra @ kernels)
            patches = patches.view(SPAN, SPAN, len(chunk), rows, columns, -1).permute(2, 3, 0, 4, 1, 5)
            result.copy_(_add_overlapping(patches)[:, 1 : height + 1, 1 : width + 1])
        return input_gradient, kernel_gradient


def _count_tiles(height: int, width: int) -> tuple[int, int]:
    return math.ceil(height / TILE), math.ceil(width / TILE)


def _add_overlapping(patches: Tensor) -> Tensor:
    """Add up patches of (scans, rows, 6, columns, 6, channels), each of which reaches two pixels into the next."""
    scans, rows, _, columns, _, channels = patches.shape
    total = patches.new_zeros(scans, rows + 1, TILE, columns + 1, TILE, channels)
    for down, strip in enumerate(patches.split(TILE, 2)):
        for across, part in enumerate(strip.split(TILE, 4)):
            total[:, down : rows + down, : part.shape[2], across : columns + across, : part.shape[4]].add_(part)
    return total.view(scans, (rows + 1) * TILE, (columns + 1) * TILE, channels)
