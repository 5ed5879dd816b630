"""Augmentation for a segmenter keeps every column upright, so that the lines can follow it exactly."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from octreview.domain.outline import BM, ILM
from octreview.training.config.recipe import Augmentation
from octreview.training.data.augment import Draws, add_artefacts, change_intensities, waves
from octreview.training.segmenter.lesions import make_lesions
from octreview.training.segmenter.targets import Targets

KNOWN_SHARE = 0.85  # of a scan's lines must be known for it to get a made lesion
BLANK_SIDE_CHANCE = 0.15
SHADOW_CHANCE = 0.4


def augment_outlined(stored: Tensor, targets: Targets, height: int, recipe: Augmentation) -> tuple[Tensor, Targets]:
    """Take stored frames (scans, 1, rows, columns) in [0, 1], and return frames of this height with their targets."""
    draw = Draws(stored[:, :, :height], None)
    across = _source_columns(recipe, draw)
    lines, weights, presence = (
        _sample(part, across, torch.zeros_like(across))
        for part in (targets.lines[:, :, None], targets.line_weights[:, :, None], targets.presence[:, None, None])
    )
    scale, tops = _vertical_change(recipe, draw, height, stored.shape[2])
    rows = (torch.arange(height, device=stored.device)[:, None] + 0.5) / scale + tops

    is_known = (weights > 0).float().mean((1, 2, 3), keepdim=True) > KNOWN_SHARE
    lesion = make_lesions(rows, lines, draw.chance(recipe.made_lesions) * is_known, draw)
    down = 2 * lesion.source_rows / stored.shape[2] - 1
    filling = _sample(stored, across, 2 * lesion.fill_rows / stored.shape[2] - 1)
    grey = _sample(stored, across, down).lerp(filling + lesion.fill_level, lesion.fill) * lesion.shadow
    flags = _sample(targets.flags[:, None].float(), across, down, "nearest").to(torch.uint8)
    flags = torch.where(lesion.fill > 0.5, lesion.bit, flags)
    lines = (lesion.lines - tops) * scale
    weights = weights * ((lines > 0) & (lines < height))

    grey = change_intensities(grey * _vessel_shadows(draw, rows, lesion.lines), recipe, draw)
    grey = _with_artefacts(grey, lines, recipe, draw)
    blank = _blank_side(draw)
    grey = grey.lerp(draw.between(0, 0.08).lerp(draw.between(0, 1), draw.chance(0.3)), blank)
    kept = 1 - blank
    flags = flags * kept.to(torch.uint8)
    return grey.clamp(0, 1), Targets(flags[:, 0], lines[:, :, 0], (weights * kept)[:, :, 0], (presence * kept)[:, 0, 0])


def _source_columns(recipe: Augmentation, draw: Draws) -> Tensor:
    scale = draw.between(*map(math.log, recipe.horizontal_scale)).exp()
    flip = draw.sign(0.5 if recipe.flip else 0)
    return draw.across * flip / scale + draw.between(-2, 2) * recipe.shift


def _vertical_change(recipe: Augmentation, draw: Draws, height: int, stored_height: int) -> tuple[Tensor, Tensor]:
    """Return how much the frame is stretched, and the stored height at which each of its columns now begins."""
    scale = draw.between(*map(math.log, recipe.vertical_scale)).exp()
    slope = draw.between(-2, 2) * math.tan(math.radians(recipe.rotation))
    offsets = waves(recipe, draw, draw.between(-2, 2) * recipe.shift + slope * draw.across)
    return scale, stored_height / 2 + (offsets - 1) * height / 2 / scale


def _sample(values: Tensor, across: Tensor, down: Tensor, mode: str = "bilinear") -> Tensor:
    """Beyond its sides a scan is mirrored, and beyond its top and bottom its last row goes on."""
    grid = torch.stack(torch.broadcast_tensors(across, down.clamp(-1, 1)), -1)[:, 0]
    return F.grid_sample(values, grid, mode, padding_mode="reflection", align_corners=False)


def _vessel_shadows(draw: Draws, rows: Tensor, lines: Tensor) -> Tensor:
    """A shadow is dark and upright like a cyst, but goes on through the outer retina."""
    strength = (draw.noise(1, 64, "bicubic") - 1.2).clamp(0, 0.7) * draw.chance(SHADOW_CHANCE)
    start = lines[:, ILM, None].lerp(lines[:, BM, None], draw.between(0.1, 0.6))
    return 1 - strength * ((rows - start) / 6).clamp(0, 1)


def _with_artefacts(grey: Tensor, lines: Tensor, recipe: Augmentation, draw: Draws) -> Tensor:
    """The retina itself is spared, or its targets would be wrong."""
    rows = torch.arange(grey.shape[2], device=grey.device)[:, None] + 0.5
    in_retina = (rows > lines[:, ILM, None] - 3) & (rows < lines[:, BM, None] + 5)
    return torch.where(in_retina, grey, add_artefacts(grey, recipe, draw))


def _blank_side(draw: Draws) -> Tensor:
    """Return 1 for the columns of an even strip at one side, such as an export's padding."""
    return (draw.across * draw.sign() > draw.between(0.6, 1)) * draw.chance(BLANK_SIDE_CHANCE)
