"""These functions draw the fundus for the printed page and for follow-up: a localizer with slices, and the maps."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

from octreview.anatomy.etdrs import RADII_MM, SECTORS, Grid, Orientation
from octreview.anatomy.thickness_map import ThicknessMap
from octreview.domain.geometry import Point
from octreview.reports.eye.amounts import amount
from octreview.reports.eye.map_colours import ColourScale, opacities
from octreview.review.measuring.front_view import FrontView

SIDE = 600  # pixels, of a map and of a localizer
SCALE_HEIGHT = 72  # below a map
MAP_REACH_MM = 3.25  # from the grid's centre to the picture's edge
GROUND = (96, 100, 108)  # where the scan does not reach
SHARE_IN_DOUBT = 0.55  # of the map's colour; the rest is the ground's
FONT_SIZE = 38
DIRECTIONS = {"right": 1, "up": -1j, "left": -1, "down": 1j}
SLICE_COLOUR, CHOSEN_COLOUR = (80, 220, 120, 70), (255, 220, 60, 255)


@dataclass(frozen=True)
class MapPicture:
    """Its top is a square around a point of the fundus, and below that is the colour scale."""

    image: Image.Image
    centre: Point

    def pixel_of(self, point: Point) -> Point:
        x, y = (np.subtract(point, self.centre) / MAP_REACH_MM + 1) * SIDE / 2
        return float(x), float(y)

    def point_at(self, pixel: Point) -> Point:
        x, y = (np.divide(pixel, SIDE / 2) - 1) * MAP_REACH_MM + self.centre
        return float(x), float(y)


def draw_map(
    thickness: ThicknessMap,
    grid: Grid,
    orientation: Orientation,
    scale: ColourScale,
    paper: str = "white",
    ink: str = "black",
) -> MapPicture:
    """Draw the map around its grid, with the mean of each zone. It is faint where the lines are in doubt."""
    colours = scale.colours(thickness.microns)
    shares = opacities(thickness, 1, SHARE_IN_DOUBT)
    cells = Image.fromarray((shares[..., None] * colours + (1 - shares[..., None]) * GROUND).astype(np.uint8))
    left, top = (np.subtract(grid.centre, thickness.corner) - MAP_REACH_MM) / thickness.cell_mm
    reach = 2 * MAP_REACH_MM / thickness.cell_mm
    extent = (left, top, left + reach, top + reach)
    image = Image.new("RGB", (SIDE, SIDE + SCALE_HEIGHT), paper)
    image.paste(
        cells.transform((SIDE, SIDE), Image.Transform.EXTENT, extent, Image.Resampling.BILINEAR, fillcolor=GROUND)
    )
    draw = ImageDraw.Draw(image)
    _draw_grid(draw, grid, scale.is_signed)
    _draw_side_letters(draw, orientation)
    _draw_scale(image, scale, ink)
    return MapPicture(image, grid.centre)


def draw_front_view(view: FrontView, chosen: Collection[int]) -> Image.Image:
    """Draw a localizer or an en-face view with every slice's line, and the chosen ones with their numbers."""
    assert view.pixels is not None
    origin, top_right, bottom_left = np.array(view.corners)
    axes = np.column_stack([top_right - origin, bottom_left - origin])
    lengths = np.linalg.norm(axes, axis=0)
    width, height = np.maximum(np.round(SIDE * lengths / lengths.max()), 1).astype(int).tolist()
    image = Image.fromarray(view.pixels).resize((width, height), Image.Resampling.BILINEAR).convert("RGB")
    draw = ImageDraw.Draw(image, "RGBA")
    to_pixels = np.linalg.pinv(axes).T * (width, height)
    for number in sorted(range(len(view.slices)), key=lambda number: number in chosen):
        start, end = map(tuple, ((np.array(view.slices[number]) - origin) @ to_pixels).tolist())
        if number in chosen:
            draw.line([start, end], CHOSEN_COLOUR, 4)
            _write(draw, complex(max(start[0], FONT_SIZE), start[1]), str(number + 1))
        else:
            draw.line([start, end], SLICE_COLOUR, 2)
    return image


def _draw_grid(draw: ImageDraw.ImageDraw, grid: Grid, is_signed: bool) -> None:
    middle = complex(SIDE / 2, SIDE / 2)
    radii = [radius / MAP_REACH_MM * SIDE / 2 for radius in RADII_MM]
    for radius in radii:
        draw.circle((middle.real, middle.imag), radius, outline="black", width=2)
    for direction in DIRECTIONS.values():
        ends = [middle + radius * direction * (1 + 1j) / math.sqrt(2) for radius in (radii[0], radii[-1])]
        draw.line([(end.real, end.imag) for end in ends], "black", 2)
    for sector in SECTORS:
        place = middle
        if sector != "centre":
            ring = int(sector[-1])
            place += DIRECTIONS[sector[:-1]] * (radii[ring - 1] + radii[ring]) / 2
        if mean := grid.sectors.get(sector):
            _write(draw, place, amount(mean, signed=is_signed))


def _draw_side_letters(draw: ImageDraw.ImageDraw, orientation: Orientation) -> None:
    """They stand in the corners beside their sides, where the grid leaves room."""
    corners = {"left1": FONT_SIZE, "right1": SIDE - FONT_SIZE}
    for sector, x in corners.items():
        if zone := orientation.zone_of(sector):
            _write(draw, complex(x, SIDE - FONT_SIZE), zone[0].upper())


def _draw_scale(image: Image.Image, scale: ColourScale, ink: str) -> None:
    image.paste(Image.fromarray(scale.bar(SIDE).repeat(SCALE_HEIGHT // 4, axis=0)), (0, SIDE + 6))
    left, middle, right = scale.labels()
    for x, anchor, text in ((6, "ld", left), (SIDE / 2, "md", middle), (SIDE - 6, "rd", right)):
        ImageDraw.Draw(image).text((x, image.height - 2), text, ink, anchor=anchor, font_size=FONT_SIZE - 4)


def _write(draw: ImageDraw.ImageDraw, place: complex, text: str) -> None:
    point = place.real, place.imag
    draw.text(point, text, "black", anchor="mm", font_size=FONT_SIZE, stroke_width=3, stroke_fill="white")
