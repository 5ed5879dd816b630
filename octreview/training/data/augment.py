"""Random changes to a batch, drawn for each scan and applied on the batch's own device."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from octreview.training.config.recipe import Augmentation

RIPPLE = 0.06  # the most, where the height is 2


def augment(
    grey: Tensor, recipe: Augmentation, random: torch.Generator | None = None, normal: Tensor | None = None
) -> Tensor:
    """`grey` is (scans, 1, height, width) in [0, 1], and so is the result. `normal` marks the scans without disease."""
    draw = Draws(grey, random)
    grey = _relit(_moved(grey, recipe, draw, normal), recipe, draw)
    return _overlaid(grey, recipe, draw).clamp(0, 1)


class Draws:
    """Random values for each scan of a batch, and coordinates that run from -1 to 1."""

    def __init__(self, grey: Tensor, random: torch.Generator | None) -> None:
        self._grey, self._random = grey, random
        # A seeded generator draws on the CPU, so that every device gets the same changes.
        self._drawn_on = random.device if random else grey.device
        self.down = torch.linspace(-1, 1, grey.shape[2], device=grey.device)[:, None]
        self.across = torch.linspace(-1, 1, grey.shape[3], device=grey.device)

    def between(self, low: float, high: float) -> Tensor:
        values = torch.empty(len(self._grey), 1, 1, 1, device=self._drawn_on)
        return values.uniform_(low, high, generator=self._random).to(self._grey.device)

    def chance(self, probability: float) -> Tensor:
        return (self.between(0, 1) < probability).float()

    def noise(self, rows: int = 0, columns: int = 0, mode: str = "bilinear") -> Tensor:
        """Normal, drawn on a grid of this size and enlarged to the scans' own. A side of 1 is left to broadcast."""
        size = self._grey.shape[2:]
        values = torch.empty(len(self._grey), 1, rows or size[0], columns or size[1], device=self._drawn_on)
        values = values.normal_(generator=self._random).to(self._grey.device)
        enlarged = [1 if drawn == 1 else side for drawn, side in zip((rows, columns), size, strict=True)]
        return F.interpolate(values, enlarged, mode=mode) if rows else values


def _moved(grey: Tensor, recipe: Augmentation, draw: Draws, normal: Tensor | None) -> Tensor:
    zoom = draw.between(*recipe.zoom)
    width = zoom * draw.between(*recipe.horizontal_scale) * (1 - 2 * draw.chance(0.5 * recipe.flip))
    height = zoom * draw.between(*recipe.vertical_scale)
    angle = draw.between(-1, 1) * math.radians(recipe.rotation)
    # The grid maps each output pixel back to its source, in coordinates that span 2 across the image.
    across, down = (draw.between(-2, 2) * recipe.shift for _ in range(2))
    inverse = [angle.cos() / width, angle.sin() / width, across, -angle.sin() / height, angle.cos() / height, down]
    grid = F.affine_grid(torch.cat(inverse, 1).view(-1, 2, 3), list(grey.shape), align_corners=False)
    x, y = grid[:, None].unbind(-1)
    if recipe.bend:
        # The shorter a wave the lower, or it would pass for drusen.
        waves = draw.between(1, 6)
        y = y + (draw.across * waves + draw.between(0, math.tau)).sin() * draw.between(0, 4) * recipe.bend / waves
    if recipe.ripple:
        waves = draw.noise(1, 12, "bicubic").lerp(draw.noise(1, 36, "bicubic") / 2, draw.between(0, 1))
        y = y + waves * draw.between(0, RIPPLE) * draw.chance(recipe.ripple)
    if recipe.off_centre and normal is not None:
        # Published normal scans all cross the fovea, but most slices of a volume do not. Diseased scans are folded too,
        # so that the folds say nothing.
        span = draw.between(0.6, 0.9)
        start = torch.where(normal.view(-1, 1, 1, 1), -1, -span / 2)
        folded = start + ((x + draw.between(0, 4)).remainder(2 * span) - span).abs()
        x = x.lerp(folded * (1 - 2 * draw.chance(0.5)), draw.chance(recipe.off_centre))
    if recipe.mirror:
        x = x.lerp(2 * x.clamp(-1, 1) - x, draw.chance(recipe.mirror))
    border = draw.chance(recipe.white_border)
    return F.grid_sample(grey - border, torch.stack([x, y], -1)[:, 0], align_corners=False) + border


def _relit(grey: Tensor, recipe: Augmentation, draw: Draws) -> Tensor:
    if recipe.blur:
        smooth = F.avg_pool2d(grey, 3, stride=1, padding=1, count_include_pad=False)
        grey = grey.lerp(smooth, draw.chance(recipe.blur) * draw.between(0.3, 1))
    gamma = draw.between(*map(math.log, recipe.gamma)).exp()
    grey = grey.clamp(min=0) ** gamma * draw.between(*recipe.gain)
    if recipe.shading:  # mostly with depth, in which scanners differ
        grey = grey * (recipe.shading * draw.between(0, 1) * (draw.noise(5, 1) + draw.noise(2, 4) / 2)).exp()
    if recipe.speckle:
        coarse = draw.noise(2 * grey.shape[2] // 3, 2 * grey.shape[3] // 3)
        grain = draw.noise().lerp(1.5 * coarse, draw.chance(0.4))
        grey = grey + (grey + draw.between(0, 0.4)) * grain * draw.between(-0.5, 1).relu() * recipe.speckle
    grey = grey + draw.between(-1, 1) * recipe.offset
    if recipe.noise:
        # Squared, so that most scans stay about as clean as those the model will be given.
        grey = grey + draw.noise() * draw.between(0, 1).square() * recipe.noise
    return grey


def _overlaid(grey: Tensor, recipe: Augmentation, draw: Draws) -> Tensor:
    if recipe.cut:
        down = draw.down + draw.between(-0.1, 0.1) * draw.across + draw.between(-0.15, 0.15) * draw.across**2
        outside = (down > draw.between(0.55, 1)) | (down < draw.between(-1, -0.55))
        grey = grey.lerp(draw.between(0, 0.1), outside * draw.chance(recipe.cut))
    if recipe.white_edge:
        outside = (draw.down + draw.between(-0.3, 0.3) * draw.across + draw.between(-0.25, 0.25)).abs() > 1
        grey = grey.maximum(outside * draw.chance(recipe.white_edge))
    if recipe.icon:
        side, size = 1 - 2 * draw.chance(0.5), draw.between(0.05, 0.2)
        inside = (draw.across * side > 1 - size * 1.3) & ((draw.down - draw.between(-1, 1)).abs() < 1.5 * size)
        pattern = draw.noise(32, 56, "nearest") > draw.between(-0.5, 1.5)
        grey = grey.lerp(pattern.float().lerp(draw.between(0, 1), 0.2), inside * draw.chance(recipe.icon))
    return grey
