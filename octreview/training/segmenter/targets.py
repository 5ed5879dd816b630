"""Targets are what a segmenter should answer for a batch of frames. Any part of them may be unknown."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from octreview.domain.outline import Lesion

MARGIN_SHARE = 0.25  # a stored frame has this much more height above and below, for augmentation to move into
MAYBE_PED_BIT = 1 << 2 * len(Lesion)


def lesion_bit(lesion: Lesion) -> int:
    """A pixel's flags have one bit for each lesion that it belongs to."""
    return 1 << (lesion - 1)


def unknown_bit(lesion: Lesion) -> int:
    """They have another for each lesion of which nothing is known there."""
    return lesion_bit(lesion) << len(Lesion)


def flags_of(mask: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Turn an outline's mask into flags."""
    return np.array([0, *map(lesion_bit, Lesion)], np.uint8)[mask]


class Targets(NamedTuple):
    flags: Tensor  # (scans, rows, columns) of bytes
    lines: Tensor  # (scans, lines, columns), with a value even where the weight is 0
    line_weights: Tensor  # likewise
    presence: Tensor  # (scans, columns): 1 where there is retina, 0 where there is none, and 0.5 where that is unknown

    def to(self, device: torch.device) -> "Targets":
        return Targets(*(part.to(device) for part in self))
