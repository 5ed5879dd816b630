"""Few outlined scans have fluid under the retina, so training also makes lesions, by lifting a real scan's layers."""

from collections.abc import Mapping
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from octreview.domain.outline import Lesion
from octreview.training.data.augment import Draws
from octreview.training.segmenter.targets import lesion_bit

# Lengths down the scan are shares of the retina's thickness.
HALF_RPE = 0.05
MOST_COMPRESSION = 0.35
SHARES = {"subretinal fluid": 0.35, "detachment": 0.25, "drusen": 0.22, "oedema": 0.18}


class MadeLesion(NamedTuple):
    """All are (scans, 1 or lines, rows or 1, columns), and heights are those of the stored frame."""

    source_rows: Tensor  # where each pixel is now taken from
    lines: Tensor
    fill: Tensor  # from 0 to 1: how far the pixel lies in the lesion
    fill_rows: Tensor  # in the vitreous, which lends the lesion the scan's own noise
    fill_level: Tensor  # what is added to that
    shadow: Tensor  # a factor on the brightness
    bit: Tensor


def make_lesions(
    rows: Tensor, lines: Tensor, chosen: Tensor, draw: Draws, shares: Mapping[str, float] = SHARES
) -> MadeLesion:
    """`rows` is each pixel's height, `chosen` is 1 for the scans that get a lesion, and `shares` says which kinds."""
    ilm, rpe, bm = lines.split(1, 1)
    thickness = (bm - ilm).median(3, keepdim=True).values.clamp(min=8)
    fluid, detachment, drusen, oedema = (kind * chosen for kind in _draw_kinds(draw, shares))
    under_rpe = detachment + drusen

    dome = _dome(draw, 0.06, 0.7)
    gap = fluid * dome * _log_uniform(draw, 0.07, 0.8)
    gap = gap + detachment * _dome(draw, 0.1, 0.7) * _log_uniform(draw, 0.12, 0.9)
    gap = gap + drusen * _drusen(draw)
    gap = gap * thickness
    floor = torch.where(under_rpe > 0, bm - draw.between(0, 1.2), rpe - HALF_RPE * thickness * draw.between(0.6, 1.4))
    depth = (floor - ilm).clamp(min=2)

    # The inner retina rises less than the lesion's roof, and more smoothly.
    swelling = oedema * _smoothed(_smoothed(dome)) * draw.between(0.1, 0.9) * thickness
    rise = _smoothed(gap) * draw.between(0.3, 1.1) * (1 - 0.7 * drusen) + swelling
    rise = rise.maximum(_smoothed(gap - MOST_COMPRESSION * depth))
    roof = floor - gap
    surface = (ilm - rise).minimum(roof - 2)
    stretch = (roof - surface) / depth
    share = ((rows - surface) / (roof - surface)).clamp(0, 1)
    lifted = rows + (ilm - surface).lerp(gap, _outer_weight(share, oedema))
    source_rows = torch.where(rows < floor, lifted.minimum(floor), rows)
    new_rpe = torch.where(under_rpe > 0, roof - (floor - rpe) * stretch, rpe)

    inside = torch.minimum((rows - roof) / draw.between(1, 3), floor - rows)
    fill = (inside + 0.5).clamp(0, 1) * (gap / 2).clamp(max=1)
    fill = fill + oedema * _cysts(draw, share, dome)
    texture = 1 + 0.2 * draw.noise(24, 32, "bicubic") + 0.12 * draw.noise()
    level = (fluid + oedema) * draw.between(0, 1).square() * 0.14
    level = level + detachment * draw.between(0.03, 0.55) + drusen * draw.between(0.25, 0.6)
    darkening = (gap / thickness).clamp(max=0.7) * draw.between(-0.3, 1.2).relu()
    bit = fluid * lesion_bit(Lesion.SRF) + under_rpe * lesion_bit(Lesion.PED) + oedema * lesion_bit(Lesion.IRF)
    return MadeLesion(
        source_rows=source_rows,
        lines=torch.cat([surface, new_rpe, bm], 1),
        fill=fill,
        fill_rows=ilm - 0.1 * thickness - (floor - rows).remainder(0.3 * thickness),
        fill_level=level * texture,
        shadow=1 - darkening * ((rows - roof) / gap.clamp(min=1)).clamp(0, 1),
        bit=bit.to(torch.uint8),
    )


def _draw_kinds(draw: Draws, shares: Mapping[str, float]) -> list[Tensor]:
    """Return a mask over the scans for each of `SHARES`."""
    drawn = draw.between(0, 1)
    kinds = []
    start = 0.0
    for name in SHARES:
        share = shares.get(name, 0)
        kinds.append(((drawn >= start) & (drawn < start + share)).float())
        start += share
    return kinds


def _outer_weight(share: Tensor, oedema: Tensor) -> Tensor:
    """Oedema stretches the middle layers. Over other lesions it is the outer nuclear layer that gives way."""
    middle = ((share - 0.2) / 0.65).clamp(0, 1)
    return share.lerp(middle, oedema)


def _log_uniform(draw: Draws, low: float, high: float) -> Tensor:
    return low * (high / low) ** draw.between(0, 1)


def _dome(draw: Draws, least_radius: float, greatest_radius: float) -> Tensor:
    """Draw one uneven hill of about height 1 along the scan."""
    offset = (draw.across - draw.between(-0.7, 0.7)) / _log_uniform(draw, least_radius, greatest_radius)
    hill = (1 - offset.square()).relu() ** draw.between(0.7, 2)
    unevenness = draw.between(0, 0.3) * draw.noise(1, 14, "bicubic") + draw.between(0, 0.08) * draw.noise(1, 70)
    return hill * (1 + unevenness).relu()


def _drusen(draw: Draws) -> Tensor:
    bumps = draw.noise(1, 28, "bicubic").lerp(draw.noise(1, 56, "bicubic"), draw.chance(0.5))
    heights = (bumps - draw.between(-0.5, 0.7)).relu().tanh()
    return heights * (2 * _dome(draw, 0.3, 1)).clamp(max=1) * draw.between(0.1, 0.35)


def _cysts(draw: Draws, share: Tensor, dome: Tensor) -> Tensor:
    """Cysts stand upright, with thin walls between them. Some swollen retinas get none."""
    cells = draw.noise(7, 44, "bicubic").lerp(draw.noise(11, 72, "bicubic"), draw.chance(0.5)).abs()
    band = (1 - ((share - draw.between(0.45, 0.6)) / draw.between(0.15, 0.3)).square()).relu()
    return ((cells * band * dome - draw.between(0.15, 0.5)) * 8 + 0.5).clamp(0, 1) * draw.chance(0.7)


def _smoothed(profile: Tensor) -> Tensor:
    reach = profile.shape[3] // 24
    return F.avg_pool2d(profile, (1, 2 * reach + 1), 1, (0, reach), count_include_pad=False)
