"""Augmentation draws random changes for each scan of a batch, and applies them on the batch's own device."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from octreview.training.config.recipe import Augmentation

LARGEST_RIPPLE = 0.06  # where the scan's height is 2


def augment(
    grey: Tensor, recipe: Augmentation, random: torch.Generator | None = None, normal: Tensor | None = None
) -> Tensor:
    """`grey` is (scans, 1, height, width) in [0, 1], and so is the result. `normal` marks the scans without disease."""
    draw = Draws(grey, random)
    grey = _warp(grey, recipe, draw, normal)
    grey = change_intensities(grey, recipe, draw)
    return add_artefacts(grey, recipe, draw).clamp(0, 1)


class Draws:
    """This draws one random value for each scan of a batch. Its coordinates run from -1 to 1."""

    def __init__(self, grey: Tensor, random: torch.Generator | None) -> None:
        self._grey = grey
        self._random = random
        # A seeded generator draws on the CPU, so that every device gets the same changes.
        self._drawn_on = random.device if random else grey.device
        self.down = torch.linspace(-1, 1, grey.shape[2], device=grey.device)[:, None]
        self.across = torch.linspace(-1, 1, grey.shape[3], device=grey.device)

    def between(self, low: float, high: float) -> Tensor:
        values = torch.empty(len(self._grey), 1, 1, 1, device=self._drawn_on)
        return values.uniform_(low, high, generator=self._random).to(self._grey.device)

    def chance(self, probability: float) -> Tensor:
        """Return 1 with this probability, and otherwise 0. Scans of one batch differ, so it serves as a mask."""
        return (self.between(0, 1) < probability).float()

    def sign(self, probability_of_minus: float = 0.5) -> Tensor:
        return 1 - 2 * self.chance(probability_of_minus)

    def noise(self, rows: int = 0, columns: int = 0, mode: str = "bilinear") -> Tensor:
        """Draw Gaussian noise on a grid of this size, and enlarge it to the scans'. A side of 1 is not enlarged."""
        size = self._grey.shape[2:]
        values = torch.empty(len(self._grey), 1, rows or size[0], columns or size[1], device=self._drawn_on)
        values = values.normal_(generator=self._random).to(self._grey.device)
        if not rows:
            return values
        enlarged = [1 if drawn == 1 else side for drawn, side in zip((rows, columns), size, strict=True)]
        return F.interpolate(values, enlarged, mode=mode)


def _warp(grey: Tensor, recipe: Augmentation, draw: Draws, normal: Tensor | None) -> Tensor:
    x, y = _affine_grid(grey, recipe, draw)
    y = waves(recipe, draw, y)
    if recipe.off_centre and normal is not None:
        # Published normal scans all cross the fovea, but most slices of a volume do not. So part of the width is
        # mirrored back and forth to fill the frame. Diseased scans get the same, so that the seams say nothing.
        span = draw.between(0.6, 0.9)
        start = torch.where(normal.view(-1, 1, 1, 1), -1, -span / 2)
        mirrored = start + ((x + draw.between(0, 4)).remainder(2 * span) - span).abs()
        x = x.lerp(mirrored * draw.sign(), draw.chance(recipe.off_centre))
    if recipe.mirror:
        x = x.lerp(2 * x.clamp(-1, 1) - x, draw.chance(recipe.mirror))
    border = draw.chance(recipe.white_border)
    return F.grid_sample(grey - border, torch.stack([x, y], -1)[:, 0], align_corners=False) + border


def waves(recipe: Augmentation, draw: Draws, y: Tensor) -> Tensor:
    """Move the coordinates `y` up and down along the scan."""
    if recipe.bend:
        # The shorter a wave the lower, or it would pass for drusen.
        frequency = draw.between(1, 6)
        wave = (draw.across * frequency + draw.between(0, math.tau)).sin()
        y = y + wave * draw.between(0, 4) * recipe.bend / frequency
    if recipe.ripple:
        ripples = draw.noise(1, 12, "bicubic").lerp(draw.noise(1, 36, "bicubic") / 2, draw.between(0, 1))
        y = y + ripples * draw.between(0, LARGEST_RIPPLE) * draw.chance(recipe.ripple)
    return y


def _affine_grid(grey: Tensor, recipe: Augmentation, draw: Draws) -> tuple[Tensor, ...]:
    """Return the x and y that each output pixel comes from, in coordinates that span 2 across the image."""
    zoom = draw.between(*recipe.zoom)
    width = zoom * draw.between(*recipe.horizontal_scale) * draw.sign(0.5 if recipe.flip else 0)
    height = zoom * draw.between(*recipe.vertical_scale)
    angle = draw.between(-1, 1) * math.radians(recipe.rotation)
    across = draw.between(-2, 2) * recipe.shift
    down = draw.between(-2, 2) * recipe.shift
    inverse = [angle.cos() / width, angle.sin() / width, across, -angle.sin() / height, angle.cos() / height, down]
    grid = F.affine_grid(torch.cat(inverse, 1).view(-1, 2, 3), list(grey.shape), align_corners=False)
    return grid[:, None].unbind(-1)


def change_intensities(grey: Tensor, recipe: Augmentation, draw: Draws) -> Tensor:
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


def add_artefacts(grey: Tensor, recipe: Augmentation, draw: Draws) -> Tensor:
    if recipe.cut:
        down = draw.down + draw.between(-0.1, 0.1) * draw.across + draw.between(-0.15, 0.15) * draw.across**2
        outside = (down > draw.between(0.55, 1)) | (down < draw.between(-1, -0.55))
        grey = grey.lerp(draw.between(0, 0.1), outside * draw.chance(recipe.cut))
    if recipe.white_edge:
        outside = (draw.down + draw.between(-0.3, 0.3) * draw.across + draw.between(-0.25, 0.25)).abs() > 1
        grey = grey.maximum(outside * draw.chance(recipe.white_edge))
    if recipe.icon:
        side = draw.sign()
        size = draw.between(0.05, 0.2)
        inside = (draw.across * side > 1 - size * 1.3) & ((draw.down - draw.between(-1, 1)).abs() < 1.5 * size)
        pattern = draw.noise(32, 56, "nearest") > draw.between(-0.5, 1.5)
        grey = grey.lerp(pattern.float().lerp(draw.between(0, 1), 0.2), inside * draw.chance(recipe.icon))
    return grey
