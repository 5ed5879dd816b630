"""A segmenter's loss has a term for the lines, one for the lesions, and one for where there is retina."""

import torch
import torch.nn.functional as F
from torch import Tensor

from octreview.domain.outline import Lesion
from octreview.models.segmenter import STRIDE, Maps
from octreview.training.segmenter.targets import Targets, lesion_bit, unknown_bit

LINE_SPREAD = 0.8  # rows
DISTANCE_WEIGHT = 0.15
PIXEL_WEIGHT = 25  # lesions fill about a hundredth of a frame
DICE_WEIGHT = 1.5
DICE_SMOOTHING = 30  # pixels


def outline_loss(maps: Maps, targets: Targets) -> Tensor:
    return _line_loss(maps.lines, targets) + _lesion_loss(maps.lesions, targets.flags) + _presence_loss(maps, targets)


def _line_loss(logits: Tensor, targets: Targets) -> Tensor:
    heights = F.avg_pool1d(targets.lines, STRIDE)
    weights = -F.max_pool1d(-targets.line_weights, STRIDE)
    rows = torch.arange(logits.shape[2], device=logits.device)[:, None] + 0.5
    offsets = rows - heights[:, :, None]
    wanted = (-0.5 * (offsets / LINE_SPREAD).square()).clamp(min=-40).softmax(2)
    log_found = logits.log_softmax(2)
    cross_entropy = -(wanted * log_found).sum(2)
    distance = (log_found.clamp(min=-40).exp() * offsets).sum(2).abs()
    return ((cross_entropy + DISTANCE_WEIGHT * distance) * weights).sum() / weights.sum().clamp(min=1)


def _lesion_loss(logits: Tensor, flags: Tensor) -> Tensor:
    """Dice is taken over the whole batch, so that a scan without lesions counts too."""
    wanted = _shares(flags, [lesion_bit(lesion) for lesion in Lesion])
    known = 1 - _shares(flags, [unknown_bit(lesion) for lesion in Lesion])
    by_pixel = F.binary_cross_entropy_with_logits(logits, wanted, weight=known)
    found = logits.sigmoid() * known
    overlap = (found * wanted).sum((0, 2, 3))
    total = (found + wanted * known).sum((0, 2, 3))
    dice = (2 * overlap + DICE_SMOOTHING) / (total + DICE_SMOOTHING)
    return PIXEL_WEIGHT * by_pixel + DICE_WEIGHT * (1 - dice).mean()


def _shares(flags: Tensor, bits: list[int]) -> Tensor:
    """Return how much of each of the maps' cells has each bit."""
    planes = torch.stack([(flags & bit) > 0 for bit in bits], 1)
    return F.avg_pool2d(planes.float(), STRIDE)


def _presence_loss(maps: Maps, targets: Targets) -> Tensor:
    wanted = F.avg_pool1d(targets.presence, STRIDE)
    known = (2 * wanted - 1).abs()
    return F.binary_cross_entropy_with_logits(maps.presence, wanted.round(), weight=known)
