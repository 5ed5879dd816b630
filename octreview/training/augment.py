"""Random changes to a batch, drawn for each scan and applied on the batch's own device."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from octreview.training.recipe import Augmentation


def augment(grey: Tensor, recipe: Augmentation, random: torch.Generator | None = None) -> Tensor:
    """`grey` is (scans, 1, height, width) in [0, 1], and so is the result."""

    def between(low: float, high: float) -> Tensor:
        return torch.empty(len(grey), 1, 1, 1, device=grey.device).uniform_(low, high, generator=random)

    def chance(probability: float) -> Tensor:
        return (between(0, 1) < probability).float()

    zoom = between(*recipe.zoom)
    width = zoom * between(*recipe.horizontal_scale) * (1 - 2 * chance(0.5 * recipe.flip))
    height = zoom * between(*recipe.vertical_scale)
    angle = between(-1, 1) * math.radians(recipe.rotation)
    # The grid maps each output pixel back to its source, in coordinates that span 2 across the image.
    across, down = (between(-2, 2) * recipe.shift for _ in range(2))
    inverse = [angle.cos() / width, angle.sin() / width, across, -angle.sin() / height, angle.cos() / height, down]
    grid = F.affine_grid(torch.cat(inverse, 1).view(-1, 2, 3), list(grey.shape), align_corners=False)
    border = chance(recipe.white_border)
    grey = F.grid_sample(grey - border, grid, align_corners=False) + border

    if recipe.blur:
        smooth = F.avg_pool2d(grey, 3, stride=1, padding=1, count_include_pad=False)
        grey = grey.lerp(smooth, chance(recipe.blur) * between(0.3, 1))
    gamma = between(*map(math.log, recipe.gamma)).exp()
    grey = grey.clamp(min=0) ** gamma * between(*recipe.gain) + between(-1, 1) * recipe.offset
    if recipe.noise:
        # Squared, so that most scans stay about as clean as those the model will be given.
        grey = grey + torch.empty_like(grey).normal_(generator=random) * between(0, 1).square() * recipe.noise
    return grey.clamp(0, 1)
